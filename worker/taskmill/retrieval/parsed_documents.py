"""This module stores what was read from each file, by whichever worker needed it first."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import wait
from functools import partial

from taskmill.blobs.errors import MissingBlob
from taskmill.documents import kinds, ocr, page_pictures
from taskmill.documents.extract import Extract, PagePicture
from taskmill.documents.readers import read_files
from taskmill.documents.table import Table
from taskmill.local.threads import in_a_thread
from taskmill.store.documents import Documents
from taskmill_config.settings import PageImages

Report = Callable[[str], None]  # is told of progress, and may raise to interrupt the work

_REPORT_SECONDS = 2
_FILES_AT_ONCE = 50
_BYTES_AT_ONCE = 2_000_000
# Each parser is a process, and the many rows of a table may all need one at once.
_PARSERS = threading.Semaphore(2 * (os.cpu_count() or 1))


class ParsedDocuments:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents

    def parse(self, digests: Sequence[str], report: Report) -> None:
        """Parse the files that no worker has parsed yet.

        If `report` interrupts this, the current group of files is still parsed in the background.
        """
        marks = self.are_parsed(digests)
        self._parse_anew([d for d, mark in zip(digests, marks, strict=True) if not mark], report)

    def are_parsed(self, digests: Sequence[str]) -> list[bool]:
        marks = self._documents.have(digests, [field_of(d, ":problems") for d in digests])
        if not ocr.is_installed():
            return marks
        lacking = self._get(digests, ":lacks OCR")
        return [mark and not lacks for mark, lacks in zip(marks, lacking, strict=True)]

    def extract(self, digest: str, report: Report) -> Extract:
        """Return a file's passages, parsing it first if need be."""
        self.parse([digest], report)
        return self.passages(digest)

    def passages(self, digest: str) -> Extract:
        return Extract.model_validate_json(self._part(digest, "") or "{}")

    def tables(self, digest: str) -> tuple[Table, ...]:
        return Extract.model_validate_json(self._part(digest, ":tables") or "{}").tables

    def parquet(self, table: Table) -> bytes | None:
        return self._part(table.document, f":parquet:{table.part}")

    def problems(self, digests: Sequence[str], page_images: PageImages) -> list[str]:
        """Return what is left unread of each file, given which pages the model is shown."""
        stored = zip(self._get(digests, ":problems"), self.pictures(digests), strict=True)
        return [
            page_pictures.problems_left((problems or b"").decode(), pictures, page_images)
            for problems, pictures in stored
        ]

    def pictures(self, digests: Sequence[str]) -> list[tuple[PagePicture, ...]]:
        stored = self._get(digests, ":pictures")
        return [Extract.model_validate_json(found).pictures if found else () for found in stored]

    def assumptions(self, digests: Sequence[str]) -> list[str]:
        return [(stored or b"").decode() for stored in self._get(digests, ":assumptions")]

    def _part(self, digest: str, part: str) -> bytes | None:
        """Return something that was read from a file. If its blob was lost, it is read again."""
        try:
            return self._documents.field(digest, field_of(digest, part))
        except MissingBlob:
            self._parse_anew([digest], lambda _: None)
            return self._documents.field(digest, field_of(digest, part))

    def _parse_anew(self, digests: Iterable[str], report: Report) -> None:
        for group in self._groups(dict.fromkeys(digests)):
            outcome = in_a_thread(partial(self._parse, group))
            while wait([outcome], _REPORT_SECONDS).not_done:
                report("opening")
            outcome.result()
            report("opening")

    def _groups(self, digests: Iterable[str]) -> Iterator[dict[str, kinds.File]]:
        group: dict[str, kinds.File] = {}
        for digest in digests:
            if (data := self._documents.field(digest, "data")) is None:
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
            kept = {"passages", "pages", "unread_pages", "lacks_ocr", "pictures"}
            noted = page_pictures.with_notes_on_charts(extract)
            passages = noted.model_dump_json(include=kept, exclude_defaults=True)
            texts = {
                "": passages,
                ":tables": extract.model_dump_json(include={"tables"}),
                ":assumptions": "; ".join(extract.assumptions),
                ":lacks OCR": "yes" if extract.lacks_ocr else "",
                ":problems": "; ".join(extract.problems),  # stored even if empty, to mark it parsed
            }
            if extract.pictures:
                texts[":pictures"] = extract.model_dump_json(include={"pictures"})
            parts = {part: text.encode() for part, text in texts.items()}
            parts |= {f":parquet:{number}": data for number, data in enumerate(extract.parquet)}
            self._documents.put(digest, {field_of(digest, part): v for part, v in parts.items()})

    def _get(self, digests: Sequence[str], part: str) -> Iterator[bytes | None]:
        return self._documents.get(digests, [field_of(digest, part) for digest in digests])


def field_of(digest: str, part: str) -> str:
    return f"passages:{kinds.parsed(digest).version}{part}"
