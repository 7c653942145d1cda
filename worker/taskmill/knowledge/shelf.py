"""Search in a collection's passages, following the names that the best hits mention."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from statistics import mode
from typing import NamedTuple

from taskmill.knowledge.embedding import Vectors
from taskmill.knowledge.index import Index
from taskmill_planner.language import language_of, script_of
from taskmill_planner.text import names, sentences, term_set
from taskmill_planner.values import Limits, Link, Observation, Passage, Quote

_HITS_FOLLOWED = 5
_NAMES_A_HIT = 12
_TARGETS_A_NAME = 3


class _Chain(NamedTuple):
    cover: float
    about_the_name: bool
    link: Link


def _searchable(passage: Passage) -> str:
    """A passage without a heading is known by its file's name."""
    return f"{passage.heading or PurePosixPath(passage.source).stem}\n{passage.text}"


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
        self._index.add([_searchable(passage) for passage in passages], vectors)

    def search(self, query: str, vector: Vectors | None, limits: Limits) -> Observation:
        asked = term_set(query)
        hits = [self.passages[position] for position in self._index.search(query, vector)]
        link = self._best_link(asked, hits[:_HITS_FOLLOWED])
        chain = [link.quote.passage, link.target] if link else []
        found = list(dict.fromkeys([*chain, *hits[: limits.passages]]))[: limits.passages]
        if limits.compact and not limits.gathering:
            found = self._focused(asked, found, len(chain) or 1)
        unknown = [
            name
            for name in names(query)
            if script_of(name) == "latin" and not self._cover(term_set(name))
        ]
        return Observation(
            passages=tuple(found),
            links=(link,) if link else (),
            unknown_names=tuple(unknown),
        )

    def _cover(self, terms: set[str]) -> float:
        return sum(self._index.weight(term) for term in sorted(terms))

    def _focused(self, asked: set[str], found: list[Passage], sure: int) -> list[Passage]:
        """Extra passages distract a small model: keep those that add something or match as well."""
        matched = [asked & term_set(_searchable(passage)) for passage in found]
        covered = set().union(*matched[:sure])
        best = self._cover(covered)
        kept = found[:sure]
        for passage, terms in zip(found[sure:], matched[sure:], strict=True):
            if terms - covered or self._cover(terms) >= best:
                kept.append(passage)
                covered |= terms
        return kept

    def _best_link(self, asked: set[str], hits: list[Passage]) -> Link | None:
        """A sentence and the passage it leads to, if they cover more of the query than any hit."""
        alone = max((self._cover(asked & term_set(_searchable(hit))) for hit in hits), default=0)
        chains = [chain for hit in hits for chain in self._chains(asked, hit)]
        best = max(chains, key=lambda chain: chain[:2], default=None)
        return best.link if best and best.cover > alone + 1e-9 else None

    def _chains(self, asked: set[str], hit: Passage) -> Iterator[_Chain]:
        heading = term_set(hit.heading)
        mentions = [
            (sentence, named, asked & (heading | term_set(sentence)))
            for sentence in sentences(hit.text)
            for named in map(term_set, names(sentence) + names(f"of {sentence}"))
            if named - asked - heading
        ]
        mentions.sort(key=lambda mention: -self._cover(mention[2]))
        for sentence, named, matched in mentions[:_NAMES_A_HIT]:
            for position in self._index.having(named, asked - matched, _TARGETS_A_NAME + 1):
                target = self.passages[position]
                if target != hit and matched:
                    about = named <= term_set(target.heading or target.source)
                    added = self._added_cover(asked - matched, named, target, about)
                    link = Link(quote=Quote(passage=hit, text=sentence), target=target)
                    yield _Chain(self._cover(matched) + added, about, link)

    def _added_cover(
        self, wanted: set[str], named: set[str], target: Passage, about: bool
    ) -> float:
        """A passage about the name counts whole; of any other, only the sentence with it."""
        if about:
            return self._cover(wanted & term_set(_searchable(target)))
        mentioning = (found for s in sentences(target.text) if named <= (found := term_set(s)))
        return max((self._cover(wanted & found) for found in mentioning), default=0)
