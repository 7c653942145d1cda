"""Collections as workers hold them: parsed and embedded once, resumably, then cached in memory."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from taskmill.documents.readers import KINDS, TABLE_READERS, File, read_files
from taskmill.documents.readers.extract import Extract
from taskmill.documents.table import Table, named
from taskmill.local.threads import in_a_thread
from taskmill.retrieval.collection import Collection
from taskmill.retrieval.embedding import Embedder, Vectors
from taskmill.store.documents import Documents
from taskmill.store.records import Manifest
from taskmill_planner.types import Passage, Quote

Report = Callable[[str], None]

_PARSED = "passages:2"  # a new way of reading gets a new name, and with it new vectors
_PROBLEMS, _TABLES, _PARQUET = (f"{_PARSED}:{part}" for part in ("problems", "tables", "parquet"))
_BATCH = 64  # vectors are stored in blocks of this many, so a change needs a new _PARSED
_REPORT_SECONDS = 3
_FILES_AT_ONCE = 50
_BYTES_AT_ONCE = 2_000_000
_MOST_COLLECTIONS = 16
_MOST_PASSAGES = 200_000


class _Opened(NamedTuple):
    searchable: Collection
    tabular: list[tuple[str, str]]  # kept, so that a step doesn't go through every file's name


class Library:
    def __init__(self, documents: Documents, embedder: Embedder) -> None:
        self._documents, self._embedder = documents, embedder
        self._opened: OrderedDict[str, _Opened] = OrderedDict()
        self._guard = threading.Lock()
        self._building = [threading.Lock() for _ in range(16)]
        self._reading = [threading.Lock() for _ in range(16)]

    def open(self, collection: str, report: Report) -> Collection:
        """`report` hears of each piece of new work that is stored, and may raise to interrupt."""
        with self._building[hash(collection) % len(self._building)]:
            opened = self._opened.get(collection) or self._build(collection, report)
            with self._guard:
                self._opened[collection] = opened
                self._opened.move_to_end(collection)
                while len(self._opened) > 1 and self._too_large():
                    self._opened.popitem(last=False)
        return opened.searchable

    def holds(self, quote: Quote) -> bool:
        """Whether the quote stands in the text of the uploaded file, or in the tool's output."""
        if not quote.passage.document:
            return quote.text in quote.passage.text
        return any(quote.text in found.text for found in self.passages(quote.passage.document))

    def passages(self, document: str) -> tuple[Passage, ...]:
        """All that was read from the file with this digest, in order and without a source."""
        self._read([document], _unheard)
        (stored,) = self._documents.get([document], _PARSED)
        return Extract.model_validate_json(stored).passages if stored else ()

    def tables(self, collection: str, report: Report | None = None) -> list[Table]:
        """The collection's tables, each under a name of its own. Nothing is embedded for this."""
        opened = self._opened.get(collection)
        documents = opened.tabular if opened else _tabular(self._documents.manifest(collection))
        digests = [digest for _, digest in documents]
        self._read(digests, report or _unheard)
        listed = zip(documents, self._documents.get(digests, _TABLES), strict=True)
        return named(
            table.model_copy(update={"source": name, "document": digest, "part": part})
            for (name, digest), stored in listed
            for part, table in enumerate(Extract.model_validate_json(stored or "{}").tables)
        )

    def table_data(self, table: Table) -> bytes:
        """The table's rows, as a Parquet file."""
        (data,) = self._documents.get([table.document], f"{_PARQUET}:{table.part}")
        if data is None:
            raise LookupError(f"{table.source} is no longer stored.")
        return data

    def unread(self, collection: str) -> list[str]:
        manifest = self._documents.manifest(collection)
        problems = self._documents.get([digest for _, digest in manifest.documents], _PROBLEMS)
        listed = zip(manifest.documents, problems, strict=True)
        return [*manifest.unread, *(f"{name}: {why.decode()}" for (name, _), why in listed if why)]

    def _too_large(self) -> bool:
        held = sum(len(searchable.passages) for searchable, _ in self._opened.values())
        return len(self._opened) > _MOST_COLLECTIONS or held > _MOST_PASSAGES

    def _build(self, collection: str, report: Report) -> _Opened:
        manifest = self._documents.manifest(collection)
        digests, retrieved = [digest for _, digest in manifest.documents], dict(manifest.retrieved)
        self._read(digests, report)
        searchable = Collection(self._embedder.width)
        parsed = zip(manifest.documents, self._documents.get(digests, _PARSED), strict=True)
        for number, ((name, digest), stored) in enumerate(parsed, 1):
            origin = {"source": name, "document": digest, "retrieved": retrieved.get(name, "")}
            extract = Extract.model_validate_json(stored or "{}")
            found = [passage.model_copy(update=origin) for passage in extract.passages]
            done = 0
            for batch, vectors, is_new in self._embedded(digest, found):
                searchable.add(batch, vectors)
                done += len(batch)
                if is_new:
                    share = f" ({done / len(found):.0%})" if done < len(found) else ""
                    report(f"reading file {number:,} of {len(digests):,}{share}")
        return _Opened(searchable, _tabular(manifest))

    def _read(self, digests: list[str], report: Report) -> None:
        """Parse the files that no worker has parsed yet."""
        if not self._unparsed(digests):
            return
        with self._reading[hash(tuple(digests)) % len(self._reading)]:
            waiting = self._unparsed(digests)
            done = len(digests) - len(waiting)
            for group in self._groups(waiting):
                done += len(group)
                doing = f"opening file {done:,} of {len(digests):,}"
                _reporting(partial(self._parse, group), doing, report)

    def _parse(self, group: dict[str, File]) -> None:
        for digest, extract in zip(group, read_files(list(group.values())), strict=True):
            self._store(digest, extract)

    def _unparsed(self, digests: list[str]) -> list[str]:
        marks = zip(digests, self._documents.get(digests, _PROBLEMS), strict=True)
        return list(dict.fromkeys(digest for digest, mark in marks if mark is None))

    def _groups(self, digests: list[str]) -> Iterator[dict[str, File]]:
        group: dict[str, File] = {}
        for digest in digests:
            (data,) = self._documents.get([digest], "data")
            if data is None:
                continue  # it has been freed
            size = len(data) + sum(len(held) for held, _ in group.values())
            if group and (len(group) == _FILES_AT_ONCE or size > _BYTES_AT_ONCE):
                yield group
                group = {}
            group[digest] = data, _suffix(digest)
        if group:
            yield group

    def _store(self, digest: str, extract: Extract) -> None:
        put = self._documents.put
        for part, data in enumerate(extract.parquet):
            put(digest, f"{_PARQUET}:{part}", data)
        if extract.tables:
            put(digest, _TABLES, extract.model_dump_json(include={"tables"}).encode())
        passages = extract.model_dump_json(include={"passages"}, exclude_defaults=True)
        put(digest, _PARSED, passages.encode())
        # Written last, and even when empty: it marks the file as parsed.
        put(digest, _PROBLEMS, "; ".join(extract.problems).encode())

    def _embedded(
        self, digest: str, found: list[Passage]
    ) -> Iterator[tuple[list[Passage], Vectors, bool]]:
        for start in range(0, len(found), _BATCH):
            batch = found[start : start + _BATCH]
            field = f"{_PARSED}:{self._embedder.identity}:{start}"
            (stored,) = self._documents.get([digest], field)
            if stored:
                yield batch, np.frombuffer(stored, "<f4").reshape(len(batch), -1), False
                continue
            # The file's name is left out: the same bytes may be uploaded under several.
            vectors = self._embedder.embed([f"{p.heading}\n{p.text}" for p in batch])
            self._documents.put(digest, field, vectors.astype("<f4").tobytes())
            yield batch, vectors, True


def _reporting(work: Callable[[], None], doing: str, report: Report) -> None:
    """Work that is interrupted goes on unseen, so that a large file isn't parsed twice."""
    started, outcome = time.monotonic(), in_a_thread(work)
    while wait([outcome], _REPORT_SECONDS).not_done:
        report(f"{doing} ({time.monotonic() - started:.0f} s)")
    outcome.result()
    report(doing)


def _tabular(manifest: Manifest) -> list[tuple[str, str]]:
    """The name and digest of each file that may hold tables."""
    return [
        (name, digest)
        for name, digest in manifest.documents
        if (kind := KINDS.get(_suffix(digest))) and kind.reader in TABLE_READERS
    ]


def _suffix(digest: str) -> str:
    return PurePosixPath(digest).suffix


def _unheard(_: str) -> None:
    """For callers that show no progress."""
