"""This module finds the passages that answer a query together.

They are either two that the query names, or one that leads to another.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from pathlib import PurePosixPath
from typing import NamedTuple

from taskmill.retrieval.index import Index
from taskmill_planner.text.sentences import sentences
from taskmill_planner.text.words import names, term_set
from taskmill_planner.types import Link, Passage, Quote

_HITS_FOLLOWED = 5
_NAMES_A_HIT = 12
_TARGETS_A_NAME = 4
# A choice scores the rarity of the query's terms that it covers, plus the amounts below. Their unit
# is the weight of the rarest possible term.
_LEADS_TO_SUBJECT = 1.8
_FIRST_HIT = 0.6  # the second hit gets half of this, the third a third
_EACH_PASSAGE = -0.9
_EACH_OTHER_TITLE_TERM = -0.02  # so that "Leeds" comes before "Leeds archive"


class Choice(NamedTuple):
    passages: tuple[Passage, ...]
    matched: frozenset[str]
    link: Link | None = None


def title(passage: Passage) -> str:
    """Return the passage's heading, or its file's name if it has no heading."""
    return passage.heading or PurePosixPath(passage.source).stem


@lru_cache(maxsize=2048)
def _terms(passage: Passage) -> frozenset[str]:
    return frozenset(term_set(title(passage), passage.text))


@lru_cache(maxsize=256)
def _sentence_terms(passage: Passage) -> list[tuple[str, set[str]]]:
    heading = term_set(passage.heading)
    return [(said, heading | term_set(said)) for said in sentences(passage.text)]


def _subject(passage: Passage) -> set[str]:
    """Return the terms of the title before any bracket: "Leeds" for "Leeds (head office)"."""
    return term_set(title(passage).partition("(")[0])


class Matcher:
    """This class chooses the passages that best answer one query together."""

    def __init__(
        self, index: Index, passages: Sequence[Passage], query: str, hits: Sequence[Passage]
    ) -> None:
        self._index, self._passages, self._hits = index, passages, hits
        self.asked = frozenset(term_set(query))
        self._names = [term_set(name) for name in names(query)[:_NAMES_A_HIT]]
        self._ranks = {hit: rank for rank, hit in enumerate(hits[:10], start=1)}

    def best(self) -> Choice:
        starts = list(dict.fromkeys([*self._hits[:_HITS_FOLLOWED], *self._named()]))
        singles = [Choice((start,), self.matched(start)) for start in starts]
        pairs = [
            Choice(one.passages + other.passages, one.matched | other.matched)
            for one, other in combinations(singles, 2)
            if all(map(self.on_subject, one.passages + other.passages))
        ]
        # If one sentence has every term, no lead is followed: a second passage would only offer a
        # rival answer.
        settled = any(said == self.asked for start in starts for _, said in self._matches(start))
        chains = [] if settled else [chain for start in starts for chain in self._chains(start)]
        return max([*singles, *chains, *pairs], key=self._score, default=Choice((), frozenset()))

    def matched(self, passage: Passage) -> frozenset[str]:
        return self.asked & _terms(passage)

    def on_subject(self, passage: Passage) -> bool:
        """Return whether the passage mentions something that the query names, if it names
        anything."""
        matched = self.matched(passage)
        return not self._names or any(len(name & matched) * 2 > len(name) for name in self._names)

    def cover(self, terms: set[str] | frozenset[str]) -> float:
        return sum(self._index.weight(term) for term in sorted(terms))

    def _score(self, choice: Choice) -> float:
        """Return the choice's score. Terms count twice if they spell out a passage's subject."""
        subjects = [_subject(passage) for passage in choice.passages]
        named = {term for subject in subjects if subject <= self.asked for term in subject}
        extras = sum(
            _EACH_PASSAGE
            + _FIRST_HIT / self._ranks.get(passage, math.inf)
            + _EACH_OTHER_TITLE_TERM * len(term_set(title(passage)) - self.asked)
            for passage in choice.passages
        )
        if choice.link and subjects[1] - self.asked - subjects[0]:
            said = term_set(choice.link.quote.text)
            fit = self.cover(said & self.asked) / (self.cover(self.asked) or 1)
            extras += _LEADS_TO_SUBJECT * len(subjects[1] & said) / len(subjects[1]) * (0.5 + fit)
        return self.cover(choice.matched) + self.cover(named) + extras * self._index.rarest

    def _named(self) -> Iterator[Passage]:
        for name in self._names:
            for at in self._index.having(name, self.asked, _TARGETS_A_NAME):
                if set() < _subject(self._passages[at]) <= self.asked:
                    yield self._passages[at]

    def _matches(self, hit: Passage) -> list[tuple[str, frozenset[str]]]:
        """Return each sentence of the hit, with the query's terms that it or its heading has."""
        return [(said, self.asked & terms) for said, terms in _sentence_terms(hit)]

    def _chains(self, hit: Passage) -> Iterator[Choice]:
        asked, heading = self.asked, term_set(hit.heading)
        # A query that names the hit and one of the names in it has said which one it means.
        known = heading if any(name <= heading for name in self._names) else heading | asked
        mentions = [
            (sentence, named, matched)
            for sentence, matched in self._matches(hit)
            if matched
            for named in map(
                term_set, dict.fromkeys(names(sentence) + names(sentence, first_word=True))
            )
            if named - known
        ]
        mentions.sort(key=lambda mention: -self.cover(mention[2]))
        for sentence, named, matched in mentions[:_NAMES_A_HIT]:
            yield from self._leads(Quote(passage=hit, text=sentence), named, matched)

    def _leads(self, quote: Quote, named: set[str], matched: frozenset[str]) -> Iterator[Choice]:
        """Yield the choices that follow one name in the quoted sentence to another passage.

        `matched` holds the query's terms that the sentence has already matched.
        """
        hit, said, wanted = quote.passage, term_set(quote.text), self.asked - matched
        for at in self._index.having(named, wanted, _TARGETS_A_NAME):
            if (target := self._passages[at]) == hit:
                continue
            if named <= self.asked and not named < _subject(target):
                continue  # the query finds such a passage without being led
            adds = {term for term in wanted if self._index.has(at, term)}
            covers: list[frozenset[str]] = []
            if named <= term_set(title(target)) or set() < _subject(target) <= said:
                if adds or self.asked - self.matched(hit):
                    covers = [self.matched(hit) | adds]
            elif adds:  # if the passage is about something else, only one sentence counts
                each = map(term_set, sentences(target.text))
                covers = [matched | adds & one for one in each if named <= one and adds & one]
            for cover in covers:
                yield Choice((hit, target), cover, Link(quote=quote, target=target))
