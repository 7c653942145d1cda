"""This module searches a collection's passages."""

from functools import cached_property
from statistics import mode

from taskmill.retrieval.embedding import Vectors
from taskmill.retrieval.index import Index
from taskmill.retrieval.matching import Matcher, title
from taskmill_planner.text.language import language_of
from taskmill_planner.types import Observation, Passage


class Collection:
    def __init__(self, width: int) -> None:
        self.passages: list[Passage] = []
        self.files: dict[str, list[int]] = {}  # the positions of each file's passages
        self._index = Index(width)

    @cached_property
    def language(self) -> str:
        """Return the most common language in a sample of the passages, as of the first call."""
        sample = self.passages[:: len(self.passages) // 20 + 1]
        return mode([language_of(passage.text[:500]) for passage in sample] or ["en"])

    def add(self, passages: list[Passage], vectors: Vectors) -> None:
        for position, passage in enumerate(passages, len(self.passages)):
            self.files.setdefault(passage.source, []).append(position)
        self.passages += passages
        self._index.add([f"{title(passage)}\n{passage.text}" for passage in passages], vectors)

    def search(self, query: str, vector: Vectors | None, most: int) -> Observation:
        """Return the passages that answer the query together, followed by the other hits."""
        hits = [self.passages[position] for position in self._index.search(query, vector)]
        best = Matcher(self._index, self.passages, query, hits).best()
        others = [hit for hit in hits[:most] if hit not in best.passages]
        links = (best.link,) if best.link else ()
        return Observation(passages=(*best.passages, *others)[:most], links=links)

    def search_file(self, name: str, query: str, vector: Vectors | None, most: int) -> Observation:
        hits = self._index.search_among(self.files[name], query, vector)[:most]
        return Observation(passages=tuple(self.passages[position] for position in hits))

    def fit(self, query: str, vector: Vectors | None) -> float:
        return self._index.fit(query, vector)
