"""Search in a collection's passages."""

from collections.abc import Sequence
from functools import cached_property
from statistics import mode

from taskmill.retrieval.embedding import Vectors
from taskmill.retrieval.focus import focused
from taskmill.retrieval.index import Index
from taskmill.retrieval.matching import Matcher, title
from taskmill_planner.text.language import language_of, script_of
from taskmill_planner.text.words import name_forms, names, sure_names, terms
from taskmill_planner.types import Limits, Observation, Passage


class Collection:
    def __init__(self, width: int) -> None:
        self.passages: list[Passage] = []
        self._index = Index(width)

    @cached_property
    def language(self) -> str:
        """That of most of a sample of the passages, when it is first asked for."""
        sample = self.passages[:: len(self.passages) // 20 + 1]
        return mode([language_of(passage.text[:500]) for passage in sample] or ["en"])

    def add(self, passages: list[Passage], vectors: Vectors) -> None:
        self.passages += passages
        self._index.add([f"{title(passage)}\n{passage.text}" for passage in passages], vectors)

    def search(self, query: str, vector: Vectors | None, limits: Limits) -> Observation:
        hits = [self.passages[position] for position in self._index.search(query, vector)]
        matcher = Matcher(self._index, self.passages, query, hits)
        best = matcher.best()
        others = [hit for hit in hits[: limits.passages] if hit not in best.passages]
        found, link = (*best.passages, *others)[: limits.passages], best.link
        if limits.compact and not limits.gathering:
            found, link = focused(matcher, best, others)
        return Observation(
            passages=found,
            links=(link,) if link else (),
            unknown_names=self._unknown_names(query, found),
        )

    def fit(self, query: str, vector: Vectors | None) -> float:
        return self._index.fit(query, vector)

    def _unknown_names(self, query: str, found: Sequence[Passage]) -> tuple[str, ...]:
        unknown = [n for n in names(query) if script_of(n) == "latin" and not self._knows(n, query)]
        sure = sure_names(query, " ".join(passage.text for passage in found)) if unknown else []
        return tuple(name for name in unknown if name in sure)

    def _knows(self, name: str, query: str) -> bool:
        """In German, any two nouns look like a name, so only English names must stand whole."""
        whole = language_of(query) == "en"
        forms = name_forms(name, query) if whole else [{term} for term in terms(name)]
        return any(self._index.having(form, (), 1) for form in forms)
