"""Collections as a worker holds them in memory, ready to be searched."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from taskmill.documents.progress import reading_progress
from taskmill.documents.table import Table, named
from taskmill.retrieval.collection import Collection
from taskmill.retrieval.embedding import Embedder
from taskmill.retrieval.parsed_documents import ParsedDocuments, Report
from taskmill.store.documents import Documents
from taskmill.store.records import Manifest
from taskmill_planner.types import Passage, Quote

_MOST_COLLECTIONS = 16
_MOST_PASSAGES = 200_000
_PATIENCE_S = 1


class Busy(Exception):
    """Another thread is opening the collection, and will be for a while."""


class _Opened(NamedTuple):
    searchable: Collection
    tables: list[Table]


class Library:
    def __init__(self, documents: Documents, embedder: Embedder) -> None:
        self.parsed = ParsedDocuments(documents, embedder)
        self._documents, self._embedder = documents, embedder
        self._opened: OrderedDict[str, _Opened] = OrderedDict()
        self._guard = threading.Lock()
        self._opening: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()

    def open(self, collection: str, report: Report) -> Collection:
        """Open a collection, reading what is unread. Raises `Busy`, and what `report` raises."""
        with self._alone_with(collection):
            opened = self._opened.get(collection) or self._build(collection, report)
            with self._guard:
                self._opened[collection] = opened
                self._opened.move_to_end(collection)
                while len(self._opened) > 1 and self._too_large():
                    self._opened.popitem(last=False)
        return opened.searchable

    def holds(self, quote: Quote) -> bool:
        """Return whether the quote stands in its uploaded file, or in the tool's output."""
        if not quote.passage.document:
            return quote.text in quote.passage.text
        return any(quote.text in found.text for found in self.passages(quote.passage.document))

    def passages(self, document: str) -> tuple[Passage, ...]:
        """Return the passages of the file with this digest, in order and without a source."""
        return next(self.parsed.passages([document])).passages

    def tables(self, collection: str) -> list[Table]:
        """Return the collection's tables, each under a name of its own. Nothing is embedded."""
        if opened := self._opened.get(collection):
            return opened.tables
        manifest = self._documents.manifest(collection)
        self.parsed.parse(manifest.digests, lambda _: None)
        return self._tables(manifest)

    def table_data(self, table: Table) -> bytes:
        """Return the table's rows, as a Parquet file."""
        if (data := self.parsed.parquet(table)) is None:
            raise LookupError(f"{table.source} is no longer stored.")
        return data

    def unread(self, collection: str) -> list[str]:
        manifest = self._documents.manifest(collection)
        problems = _named(manifest, self.parsed.problems(manifest.digests))
        return [*map(str, manifest.unread), *problems]

    def assumptions(self, collection: str) -> list[str]:
        manifest = self._documents.manifest(collection)
        return _named(manifest, self.parsed.assumptions(manifest.digests))

    @contextmanager
    def _alone_with(self, collection: str) -> Iterator[None]:
        with self._guard:
            lock = self._opening.setdefault(collection, threading.Semaphore())
        if not lock.acquire(timeout=_PATIENCE_S):
            raise Busy
        try:
            yield
        finally:
            lock.release()

    def _too_large(self) -> bool:
        held = sum(len(searchable.passages) for searchable, _ in self._opened.values())
        return len(self._opened) > _MOST_COLLECTIONS or held > _MOST_PASSAGES

    def _build(self, collection: str, report: Report) -> _Opened:
        def say(number: int, _: str) -> None:
            report(reading_progress(number, len(manifest.documents)))

        manifest = self._documents.manifest(collection)
        self.parsed.parse(manifest.digests, partial(say, 0))
        searchable, retrieved = Collection(self._embedder.width), dict(manifest.retrieved)
        parsed = zip(manifest.documents, self.parsed.passages(manifest.digests), strict=True)
        for number, ((name, digest), extract) in enumerate(parsed):
            origin = {"source": name, "document": digest, "retrieved": retrieved.get(name, "")}
            if blocks := self.parsed.vectors(digest, extract, partial(say, number)):
                passages = [passage.model_copy(update=origin) for passage in extract.passages]
                searchable.add(passages, np.vstack(blocks))
        return _Opened(searchable, self._tables(manifest))

    def _tables(self, manifest: Manifest) -> list[Table]:
        listed = zip(manifest.documents, self.parsed.tables(manifest.digests), strict=True)
        return named(
            table.model_copy(update={"source": name, "document": digest, "part": part})
            for (name, digest), tables in listed
            for part, table in enumerate(tables)
        )


def _named(manifest: Manifest, remarks: list[str]) -> list[str]:
    listed = zip(manifest.documents, remarks, strict=True)
    return [f"{name}: {remark}" for (name, _), remark in listed if remark]
