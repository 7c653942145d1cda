"""This module searches a collection's passages, to which more may be added meanwhile."""

import threading
from collections import Counter

from taskmill.retrieval.embedding import Vectors
from taskmill.retrieval.index import Index
from taskmill.retrieval.matching import Matcher, title
from taskmill_planner.text.language import language_of
from taskmill_planner.types import Observation, Passage

_SAMPLE_PASSAGES = 20
_LEAST_SHARE_OF_A_LANGUAGE = 0.2


class Collection:
    def __init__(self) -> None:
        self.passages: list[Passage] = []
        self.files: dict[str, list[int]] = {}  # the positions of each file's passages
        self.unread: set[str] = set()  # the names of the files that have yet to be added
        self.lacks_vectors = False  # some are still to come
        self._index = Index()
        self._lock = threading.Lock()

    @property
    def languages(self) -> list[str]:
        """The languages of a sample of the passages, the commonest first."""
        sample = self.passages[:: len(self.passages) // _SAMPLE_PASSAGES + 1]
        counts = Counter(language_of(passage.text) for passage in sample).most_common()
        least = _LEAST_SHARE_OF_A_LANGUAGE * len(sample)
        return [code for at, (code, count) in enumerate(counts) if not at or count >= least]

    def add(self, passages: list[Passage], vectors: Vectors | None = None) -> None:
        with self._lock:
            start = len(self.passages)
            self._index.add([f"{title(passage)}\n{passage.text}" for passage in passages], vectors)
            self.passages += passages
            for position, passage in enumerate(passages, start):
                self.files.setdefault(passage.source, []).append(position)

    def add_vectors(self, start: int, vectors: Vectors) -> None:
        with self._lock:
            self._index.add_vectors(start, vectors)

    def search(self, query: str, vector: Vectors | None, most: int) -> Observation:
        """Return the passages that answer the query together, followed by the other hits."""
        with self._lock:
            hits = [self.passages[position] for position in self._index.search(query, vector)]
            best = Matcher(self._index, self.passages, query, hits).best()
        others = [hit for hit in hits[:most] if hit not in best.passages]
        links = (best.link,) if best.link else ()
        return Observation(passages=(*best.passages, *others)[:most], links=links)

    def search_file(self, name: str, query: str, vector: Vectors | None, most: int) -> Observation:
        with self._lock:
            hits = self._index.search_among(self.files[name], query, vector)[:most]
        return Observation(passages=tuple(self.passages[position] for position in hits))

    def fit(self, query: str, vector: Vectors | None) -> float:
        with self._lock:
            return self._index.fit(query, vector)
