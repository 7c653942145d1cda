"""Collections as workers hold them: parsed and embedded once, resumably, then cached in memory."""

import json
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator

import numpy as np

from taskmill.knowledge import passages
from taskmill.knowledge.decoding import Unreadable, decode
from taskmill.knowledge.embedding import Embedder, Vectors
from taskmill.knowledge.shelf import Shelf
from taskmill.store.documents import Documents
from taskmill_planner.values import Passage, Quote

Report = Callable[[str], None]

_PARSED = "passages:1"  # a new way of cutting gets a new name, and with it new vectors
_BATCH = 64
_MOST_SHELVES = 16
_MOST_PASSAGES = 200_000


class Library:
    def __init__(self, documents: Documents, embedder: Embedder) -> None:
        self._documents, self._embedder = documents, embedder
        self._shelves: OrderedDict[str, Shelf] = OrderedDict()
        self._guard = threading.Lock()
        self._building = [threading.Lock() for _ in range(16)]

    def open(self, collection: str, report: Report) -> Shelf:
        """`report` hears of each piece of new work that is stored, and may raise to interrupt."""
        with self._building[hash(collection) % len(self._building)]:
            shelf = self._shelves.get(collection) or self._build(collection, report)
        with self._guard:
            self._shelves[collection] = shelf
            self._shelves.move_to_end(collection)
            while len(self._shelves) > 1 and self._too_large():
                self._shelves.popitem(last=False)
        return shelf

    def holds(self, quote: Quote) -> bool:
        """Whether the quote stands in the uploaded file itself, or in the tool's output."""
        if not quote.passage.document:
            return quote.text in quote.passage.text
        (data,) = self._documents.get([quote.passage.document], "data")
        return data is not None and quote.text in decode(data)

    def unread(self, collection: str) -> list[str]:
        manifest = self._documents.manifest(collection)
        problems = self._documents.get([digest for _, digest in manifest.documents], "problem")
        named = zip(manifest.documents, problems, strict=True)
        return [*manifest.unread, *(f"{name}: {why.decode()}" for (name, _), why in named if why)]

    def _too_large(self) -> bool:
        held = sum(len(shelf.passages) for shelf in self._shelves.values())
        return len(self._shelves) > _MOST_SHELVES or held > _MOST_PASSAGES

    def _build(self, collection: str, report: Report) -> Shelf:
        documents = self._documents.manifest(collection).documents
        shelf = Shelf(self._embedder.width)
        parsed = self._documents.get([digest for _, digest in documents], _PARSED)
        for number, ((name, digest), stored) in enumerate(zip(documents, parsed, strict=True), 1):
            found = [
                Passage(source=name, text=text, heading=heading, document=digest)
                for heading, text in (json.loads(stored) if stored else self._parse(digest))
            ]
            for batch, vectors, is_new in self._embedded(digest, found):
                shelf.add(batch, vectors)
                if is_new:
                    report(f"reading file {number:,} of {len(documents):,}")
        return shelf

    def _parse(self, digest: str) -> list[tuple[str, str]]:
        (data,) = self._documents.get([digest], "data")
        try:
            found = passages.split(decode(data or b""))
        except Unreadable as problem:
            self._documents.put(digest, "problem", str(problem).encode())
            found = []
        self._documents.put(digest, _PARSED, json.dumps(found, ensure_ascii=False).encode())
        return found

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
