"""This module stores what was read from each file, and its vectors.

Each is made once, by whichever worker needs it first.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from functools import partial

import numpy as np

from taskmill.documents import kinds, ocr
from taskmill.documents.extract import Extract
from taskmill.documents.readers import read_files
from taskmill.documents.table import Table
from taskmill.local.threads import in_a_thread
from taskmill.retrieval.embedding import Embedder, Vectors
from taskmill.store.documents import Documents

Report = Callable[[str], None]  # is told of progress, and may raise to interrupt the work

_BLOCK = 64  # vectors are stored in blocks of this many, so a change needs a new READER_VERSION
_REPORT_SECONDS = 2
_FILES_AT_ONCE = 50
_BYTES_AT_ONCE = 2_000_000
# Each parser is a process, and the many rows of a table may all need one at once.
_PARSERS = threading.Semaphore(2 * (os.cpu_count() or 1))


class ParsedDocuments:
    def __init__(self, documents: Documents, embedder: Embedder) -> None:
        self._documents, self._embedder = documents, embedder

    def prepare(self, digests: Sequence[str], report: Report) -> None:
        """Parse and embed the files."""
        self.parse(digests, report)
        for digest, extract in zip(digests, self.passages(digests), strict=True):
            self.vectors(digest, extract, report)

    def parse(self, digests: Sequence[str], report: Report) -> None:
        """Parse the files that no worker has parsed yet.

        If `report` interrupts this, the current group of files is still parsed in the background.
        """
        for group in self._groups(self._unparsed(digests)):
            outcome = in_a_thread(partial(self._parse, group))
            while wait([outcome], _REPORT_SECONDS).not_done:
                report("opening")
            outcome.result()
            report("opening")

    def passages(self, digests: Sequence[str]) -> Iterator[Extract]:
        return self._extracts(digests, "")

    def tables(self, digests: Sequence[str]) -> list[tuple[Table, ...]]:
        return [extract.tables for extract in self._extracts(digests, ":tables")]

    def parquet(self, table: Table) -> bytes | None:
        return self._get([table.document], f":parquet:{table.part}")[0]

    def problems(self, digests: Sequence[str]) -> list[str]:
        return [(stored or b"").decode() for stored in self._get(digests, ":problems")]

    def assumptions(self, digests: Sequence[str]) -> list[str]:
        return [(stored or b"").decode() for stored in self._get(digests, ":assumptions")]

    def vectors(self, digest: str, extract: Extract, report: Report) -> list[Vectors]:
        """Return one array of vectors for each block of the file's passages, embedding any
        missing."""
        found, passages = [], extract.passages
        model = self._embedder.identity + (":without OCR" if extract.lacks_ocr else "")
        for start in range(0, len(passages), _BLOCK):
            block = passages[start : start + _BLOCK]
            (stored,) = self._get([digest], f":{model}:{start}")
            if stored is None:
                # The file's name is left out: the same bytes may be uploaded under several.
                vectors = self._embedder.embed([f"{p.heading}\n{p.text}" for p in block])
                self._put(digest, f":{model}:{start}", stored := vectors.astype("<f4").tobytes())
                report(f"{(start + len(block)) / len(passages):.0%}")
            found.append(np.frombuffer(stored, "<f4").reshape(len(block), -1))
        return found

    def _unparsed(self, digests: Sequence[str]) -> list[str]:
        marks = self._get(digests, ":problems")
        lacking = self._get(digests, ":lacks OCR") if ocr.is_installed() else [b""] * len(digests)
        listed = zip(digests, marks, lacking, strict=True)
        return list(
            dict.fromkeys(digest for digest, mark, lacks in listed if mark is None or lacks)
        )

    def _groups(self, digests: list[str]) -> Iterator[dict[str, kinds.File]]:
        group: dict[str, kinds.File] = {}
        for digest in digests:
            (data,) = self._documents.get([digest], ["data"])
            if data is None:
                continue  # the file has been deleted
            size = len(data) + sum(len(file.data) for file in group.values())
            if group and (len(group) == _FILES_AT_ONCE or size > _BYTES_AT_ONCE):
                yield group
                group = {}
            stored = kinds.parsed(digest)
            group[digest] = kinds.File(data, stored.suffix, stored.encoding)
        if group:
            yield group

    def _parse(self, group: dict[str, kinds.File]) -> None:
        with _PARSERS:
            extracts = read_files(list(group.values()))
        for digest, extract in zip(group, extracts, strict=True):
            for part, data in enumerate(extract.parquet):
                self._put(digest, f":parquet:{part}", data)
            passages = extract.model_dump_json(
                include={"passages", "lacks_ocr"}, exclude_defaults=True
            )
            parts = {
                "": passages,
                ":tables": extract.model_dump_json(include={"tables"}),
                ":assumptions": "; ".join(extract.assumptions),
                ":lacks OCR": "yes" if extract.lacks_ocr else "",
                ":problems": "; ".join(extract.problems),  # stored even if empty, to mark it parsed
            }
            self._documents.put(digest, {_field(digest, k): v.encode() for k, v in parts.items()})

    def _extracts(self, digests: Sequence[str], part: str) -> Iterator[Extract]:
        return (Extract.model_validate_json(stored or "{}") for stored in self._get(digests, part))

    def _get(self, digests: Sequence[str], part: str) -> list[bytes | None]:
        return self._documents.get(digests, [_field(digest, part) for digest in digests])

    def _put(self, digest: str, part: str, data: bytes) -> None:
        self._documents.put(digest, {_field(digest, part): data})


def _field(digest: str, part: str) -> str:
    return f"passages:{kinds.parsed(digest).version}{part}"
