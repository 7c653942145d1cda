"""This module holds collections in a worker's memory, ready to be searched."""

import math
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import compress
from weakref import WeakValueDictionary

from taskmill.documents.extract import Extract
from taskmill.documents.progress import reading_progress
from taskmill.documents.table import Table, named
from taskmill.retrieval.collection import Collection
from taskmill.retrieval.document_vectors import Block, DocumentVectors
from taskmill.retrieval.drawn_pages import DrawnPages
from taskmill.retrieval.embedding import Embedder
from taskmill.retrieval.parsed_documents import ParsedDocuments, Report
from taskmill.store.documents import Documents
from taskmill.store.manifest import Manifest, Unread
from taskmill_config.settings import PageImages
from taskmill_planner.types import Passage, Quote

_MOST_COLLECTIONS = 16
_MOST_PASSAGES = 200_000
_PATIENCE_S = 1
_CATCHING_UP_S = 3
_REPORT_EVERY_S = 1
_FILES_KEPT = 16


class Busy(Exception):
    """Another thread is opening the collection, and will be for a while."""


class _Opened:
    """A collection that is in memory as far as it has been read."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest, self.retrieved = manifest, dict(manifest.retrieved)
        self.searchable = Collection()
        self.searchable.unread = {name for name, _ in manifest.documents}
        self.tables: dict[str, tuple[Table, ...]] = {}  # by digest
        self.unembedded: dict[int, Block] = {}  # by the position of its first passage

    @property
    def unread(self) -> list[tuple[str, str]]:
        names = self.searchable.unread
        return [pair for pair in self.manifest.documents if pair[0] in names] if names else []


class Library:
    def __init__(self, documents: Documents, embedder: Embedder) -> None:
        self.parsed, self.vectors = ParsedDocuments(documents), DocumentVectors(documents, embedder)
        self.pages, self._documents = DrawnPages(documents), documents
        self._opened: OrderedDict[str, _Opened] = OrderedDict()
        self._guard = threading.Lock()
        self._opening: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._extracts = lru_cache(_FILES_KEPT)(self.parsed.passages)

    def open(self, collection: str, report: Report) -> Collection:
        """Open a collection, reading what is unread. Raises `Busy`, and what `report` raises."""
        with self._alone_with(collection) as opened:
            progress = _progress(opened, report)
            self.parsed.parse([digest for _, digest in opened.unread], progress)
            self._add_files(opened, opened.unread, progress, math.inf)
            self._add_vectors(opened, list(opened.unembedded), progress, math.inf)
        return opened.searchable

    def open_so_far(self, collection: str, report: Report) -> Collection:
        """Open a collection with what others have read of it, catching up for a few seconds."""
        with suppress(Busy), self._alone_with(collection) as opened:
            progress, deadline = _progress(opened, report), time.monotonic() + _CATCHING_UP_S
            unread = opened.unread
            marks = self.parsed.are_parsed([digest for _, digest in unread])
            self._add_files(opened, list(compress(unread, marks)), progress, deadline)
            marks = self.vectors.stored(list(opened.unembedded.values()))
            self._add_vectors(opened, list(compress(opened.unembedded, marks)), progress, deadline)
        return self._entry(collection).searchable

    def keep_up(self, collection: Collection) -> None:
        """Add to an open collection what has been read of it since."""
        if collection.unread or collection.lacks_vectors:
            for digest, opened in list(self._opened.items()):
                if opened.searchable is collection:
                    self.open_so_far(digest, lambda _: None)

    def holds(self, quote: Quote) -> bool:
        """Return whether the quote stands in its uploaded file, or in the tool's output."""
        if not quote.passage.document or quote.passage.is_picture:
            return quote.text in quote.passage.text
        return any(quote.text in found.text for found in self.passages(quote.passage.document))

    def passages(self, document: str) -> tuple[Passage, ...]:
        """Return the passages of the file with this digest, in order and without a source."""
        return self.extract(document).passages

    def extract(self, document: str) -> Extract:
        kept = self._extracts(document)
        return kept if kept.passages else self.parsed.passages(document)

    def tables(self, collection: str) -> list[Table]:
        """Return the collection's tables, each under a name of its own. Nothing is embedded."""
        if opened := self._opened.get(collection):
            return _tables(opened.manifest, opened.tables)
        manifest = self._documents.manifest(collection)
        self.parsed.parse(manifest.digests, lambda _: None)
        return _tables(
            manifest, {digest: self.parsed.tables(digest) for digest in manifest.digests}
        )

    def table_data(self, table: Table) -> bytes:
        """Return the table's rows, as a Parquet file."""
        if (data := self.parsed.parquet(table)) is None:
            raise LookupError(f"{table.source} is no longer stored.")
        return data

    def unread(self, collection: str, page_images: PageImages) -> list[Unread]:
        """Return the files that were left out, or of which a part couldn't be read."""
        manifest = self._documents.manifest(collection)
        problems = self.parsed.problems(manifest.digests, page_images)
        named = zip(manifest.documents, problems, strict=True)
        return [
            *manifest.unread,
            *(Unread(name=name, reason=why) for (name, _), why in named if why),
        ]

    def late(self, collection: str) -> list[str]:
        """Name the files that have yet to be parsed."""
        manifest = self._documents.manifest(collection)
        said, marks = "the work ended before it was read", self.parsed.are_parsed(manifest.digests)
        return _named(manifest, [said * (not mark) for mark in marks])

    def unsearchable(self, collection: str) -> list[str]:
        """Name the files with scans that have no text, and so are read only as pictures."""
        manifest = self._documents.manifest(collection)
        said = "its scans can't be searched without OCR, and were read only if a task opened them"
        found = self.parsed.pictures(manifest.digests)
        return _named(manifest, [said * any(p.problem for p in pictures) for pictures in found])

    def assumptions(self, collection: str) -> list[str]:
        manifest = self._documents.manifest(collection)
        return _named(manifest, self.parsed.assumptions(manifest.digests))

    def _entry(self, collection: str) -> _Opened:
        with self._guard:
            if collection not in self._opened:
                self._opened[collection] = _Opened(self._documents.manifest(collection))
            self._opened.move_to_end(collection)
            while len(self._opened) > 1 and self._too_large():
                self._opened.popitem(last=False)
            return self._opened[collection]

    @contextmanager
    def _alone_with(self, collection: str) -> Iterator[_Opened]:
        with self._guard:
            lock = self._opening.setdefault(collection, threading.Semaphore())
        if not lock.acquire(timeout=_PATIENCE_S):
            raise Busy
        try:
            yield self._entry(collection)
        finally:
            lock.release()

    def _too_large(self) -> bool:
        held = sum(len(opened.searchable.passages) for opened in self._opened.values())
        return len(self._opened) > _MOST_COLLECTIONS or held > _MOST_PASSAGES

    def _add_files(
        self, opened: _Opened, files: list[tuple[str, str]], report: Report, deadline: float
    ) -> None:
        searchable = opened.searchable
        for name, digest in files:
            extract, tables = self.parsed.passages(digest), self.parsed.tables(digest)
            origin = {
                "source": name,
                "document": digest,
                "retrieved": opened.retrieved.get(name, ""),
            }
            passages = [passage.model_copy(update=origin) for passage in extract.passages]
            start = len(searchable.passages)
            for block in self.vectors.blocks(
                digest, extract.model_copy(update={"passages": passages})
            ):
                opened.unembedded[start + block.start], searchable.lacks_vectors = block, True
            searchable.add(passages)
            opened.tables |= {digest: tables} if tables else {}
            searchable.unread.remove(name)
            report("")
            if time.monotonic() > deadline:
                return

    def _add_vectors(
        self, opened: _Opened, starts: list[int], report: Report, deadline: float
    ) -> None:
        for start in starts:
            if time.monotonic() > deadline:
                return
            opened.searchable.add_vectors(start, self.vectors.vectors(opened.unembedded[start]))
            del opened.unembedded[start]
            opened.searchable.lacks_vectors = bool(opened.unembedded)
            report("")


def _progress(opened: _Opened, report: Report) -> Report:
    """Return a function that reports how many files are open, but no more than once a second."""
    total, said_at = len(opened.manifest.documents), -math.inf

    def say(_: str) -> None:
        nonlocal said_at
        if time.monotonic() - said_at >= _REPORT_EVERY_S:
            said_at = time.monotonic()
            report(reading_progress(total - len(opened.searchable.unread), total))

    return say


def _tables(manifest: Manifest, by_digest: dict[str, tuple[Table, ...]]) -> list[Table]:
    return named(
        table.model_copy(update={"source": name, "document": digest, "part": part})
        for name, digest in manifest.documents
        for part, table in enumerate(by_digest.get(digest, ()))
    )


def _named(manifest: Manifest, remarks: list[str]) -> list[str]:
    listed = zip(manifest.documents, remarks, strict=True)
    return [f"{name}: {remark}" for (name, _), remark in listed if remark]
