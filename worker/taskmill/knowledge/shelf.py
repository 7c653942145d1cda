"""Search in a collection's passages."""

import re
from statistics import mode

from taskmill.knowledge.embedding import Vectors
from taskmill.knowledge.index import Index
from taskmill.knowledge.matching import Choice, Matcher, title
from taskmill_planner.language import language_of, script_of
from taskmill_planner.text import names, sentences, terms
from taskmill_planner.values import Limits, Observation, Passage

_COURTESY = re.compile(r"^(?:Mrs?|Ms|Dr|Prof|Sir)\b|\b(?:Ltd|Inc|LLC|PLC|GmbH|Corp|Co|Office)$")


class Shelf:
    def __init__(self, width: int) -> None:
        self.passages: list[Passage] = []
        self._index = Index(width)

    @property
    def language(self) -> str:
        """That of most of a sample of the passages."""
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
        if limits.compact and not limits.gathering:
            others = _as_good(matcher, best, others)[: 2 - len(best.passages)]
        latin = [name for name in names(query) if script_of(name) == "latin"]
        return Observation(
            passages=(*best.passages, *others)[: limits.passages],
            links=(best.link,) if best.link else (),
            unknown_names=tuple(name for name in latin if not self._knows(name, query)),
        )

    def _knows(self, name: str, query: str) -> bool:
        """Whether one passage has the name, but for a title, a suffix or one word of many."""
        whole = terms(_COURTESY.sub("", name))
        parts = [whole[:at] + whole[at + 1 :] for at in range(len(whole))] * (len(whole) > 3)
        opens = any(sentence.startswith(name) for sentence in sentences(query))
        forms = [whole, *parts, *[terms(name.partition(" ")[2])] * opens]
        if language_of(query) != "en":  # in German, any two nouns look like a name
            forms += [[term] for term in whole]
        return not whole or any(self._index.having(form, (), 1) for form in forms if form)


def _as_good(matcher: Matcher, best: Choice, others: list[Passage]) -> list[Passage]:
    """Extra passages distract a small model: keep those that add something or match as well."""
    matches = [(p, matcher.matched(p)) for p in others if matcher.on_subject(p)]
    least = matcher.cover(best.matched)
    return [p for p, terms in matches if terms - best.matched or matcher.cover(terms) >= least]
