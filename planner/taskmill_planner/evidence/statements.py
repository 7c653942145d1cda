"""One claim beside its quotes: what code can tell of it, and what it makes of a judge's word."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache

from taskmill_planner.briefs import Situation
from taskmill_planner.evidence.derivation import Arithmetic
from taskmill_planner.evidence.figures import (
    Facts,
    Figure,
    facts_in,
    figures,
    scales_in,
    spelled_counts,
    urls,
    without_file_names,
)
from taskmill_planner.evidence.numbering import neighbours
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Quote, Verdict

_NUMBERING = re.compile(  # the numbers that organize a report are not claims
    r"\b(?:top|option|step|phase|part|table|figure|task|priority)\s\d{1,2}\b(?![,.]\d)"
    r"|(?:§+ ?|\b(?:sections?|clauses?|articles?) )\d[\w.()]*(?:(?:, | and |–)\d+\.[\w.()]+)*"
    r"|`[^`]*[\[(][^`]*`|\w\[0\]|\]\((?!http)[^)]*\)",  # nor is code, or a link to an output
    re.IGNORECASE,
)
_DRESS = re.compile(r"^(?:[-*+•]|\d{1,3}[.)]) |^・|[\\*_`\"“”]|[.。]+[*_\"”]*$")


class Ruling(StrEnum):
    """What a judge may say."""

    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    UNSUPPORTED = "unsupported"
    ABSENCE = "absence"
    NO_CLAIM = "no_claim"


@dataclass(frozen=True)
class Statement:
    text: str
    quotes: tuple[Quote, ...]
    verdict: Verdict | None  # None: it claims nothing about the world
    reason: str = ""
    context: str = ""
    unstated: tuple[Figure, ...] = ()  # those of its figures that the quotes don't have
    is_settled: bool = False  # a judge has nothing to add

    @property
    def failed(self) -> bool:
        return self.verdict in (Verdict.CONTRADICTED, Verdict.UNSUPPORTED)

    def ruled(self, verdict: Verdict | None, reason: str = "") -> "Statement":
        return replace(self, verdict=verdict, reason=reason, is_settled=True)

    def doubted(self, reason: str) -> "Statement":
        """Unsupported, unless a judge finds otherwise."""
        return replace(self, verdict=Verdict.UNSUPPORTED, reason=reason)


class Examiner:
    def __init__(self, situation: Situation) -> None:
        """Today's date, and the objective's own figures and URLs, need no evidence."""
        self._year = situation.today[:4]
        self._given = facts_in(situation.objective)
        self._given_with_date = facts_in(situation.objective, situation.today)

    def examine(self, text: str, quotes: Sequence[Quote], *, label: str = "") -> Statement:
        """`label` says what the text is a value of. Its own figures aren't looked for."""
        said = f"{label}: {text}" if label else text
        found = Statement(said, tuple(dict.fromkeys(quotes)), Verdict.UNCHECKED)
        if not label and any(_bare(text) == _bare(quote.text) for quote in quotes):
            return found.ruled(Verdict.SUPPORTED, "It is its quote, word for word.")
        claim, facts = _NUMBERING.sub(" ", text), self._facts(text, quotes)
        if strange := [url for url in urls(claim) if url not in facts.urls]:
            return found.ruled(Verdict.UNSUPPORTED, f"No quote has {strange[0]}.")
        claim = without_file_names(claim)
        unstated = tuple(figure for figure in figures(claim) if not facts.states(figure))
        found = replace(found, unstated=unstated)
        if unstated:
            return _derived(found, Arithmetic(found.quotes, facts))
        if reason := _computed_otherwise(claim, found.quotes, facts):
            return replace(found, verdict=Verdict.COMPUTED, reason=reason)
        return found

    def settle(self, found: Statement, ruling: Ruling, why: str, sums: Sequence[str]) -> Statement:
        """A judge decides the meaning. A figure must still be stated, or be computed from some."""
        match ruling:
            case Ruling.NO_CLAIM:
                return found.ruled(None)
            case Ruling.CONTRADICTED:
                return found.ruled(Verdict.CONTRADICTED, why)
            case Ruling.ABSENCE:
                reason = "It says that a source lacks something, which no quote can show."
                return found.ruled(Verdict.UNCHECKED, reason)
            case Ruling.UNSUPPORTED:
                return found.ruled(Verdict.UNSUPPORTED, why or found.reason)
        if not found.quotes:
            return found.ruled(Verdict.UNSUPPORTED, "It cites nothing.")
        around = facts_in(*(text for quote in found.quotes for text in neighbours(quote)))
        if unstated := [figure for figure in found.unstated if not around.states(figure)]:
            facts = self._facts(found.text, found.quotes)
            known = Facts(facts.values | around.values, facts.urls)
            return _recomputed(found, unstated, Arithmetic(found.quotes, known), sums)
        if found.verdict is Verdict.COMPUTED and not found.unstated:
            return found.ruled(Verdict.COMPUTED, found.reason)
        return found.ruled(Verdict.SUPPORTED, why)

    def _facts(self, claim: str, quotes: Sequence[Quote]) -> Facts:
        stated = [_stated_by(quote) for quote in quotes]
        if any(facts.states(figure) for facts in stated for figure in figures(claim)):
            stated.append(facts_in(*(quote.passage.code for quote in quotes)))  # a query's limits
        stated.append(self._given_with_date if self._year in claim else self._given)
        return Facts(
            frozenset(value for facts in stated for value in facts.values),
            frozenset(url for facts in stated for url in facts.urls),
        )


@lru_cache(maxsize=1024)
def _stated_by(quote: Quote) -> Facts:
    """Under "in millions", 96,773 is also 96.773 billion."""
    passage = quote.passage
    place = "" if passage.code else passage.location
    facts = facts_in(quote.text, passage.heading, passage.source, place, passage.published)
    scales = scales_in(f"{passage.heading}\n{passage.text}")
    scaled = {f.readings[0].value * scale for f in figures(quote.text) for scale in scales}
    return Facts(facts.values | scaled, facts.urls)


def _bare(text: str) -> str:
    return _DRESS.sub("", one_line(text)).casefold()


def _derived(found: Statement, arithmetic: Arithmetic) -> Statement:
    formulas = []
    for figure in found.unstated:
        if (formula := arithmetic.find(figure)) is None:
            return found.doubted(_lacking(figure, found))
        formulas.append(formula)
    return replace(found, verdict=Verdict.COMPUTED, reason="; ".join(dict.fromkeys(formulas)))


def _computed_otherwise(claim: str, quotes: Sequence[Quote], facts: Facts) -> str:
    """How, if its figure is a program's result, or its count in words is that of its sources."""
    for quote in quotes:
        if quote.passage.code and any(map(facts_in(quote.text).states, figures(claim))):
            return quote.passage.location or one_line(quote.passage.code)
    evidence = " ".join(quote.text for quote in quotes)
    rivals = {noun for _, noun in spelled_counts(evidence, digits_too=True)}
    for number, noun in spelled_counts(claim):
        is_new = number not in facts.values and noun not in rivals
        if is_new and (how := Arithmetic(quotes, facts).count(number)):
            return how
    return ""


def _recomputed(
    found: Statement, unstated: list[Figure], arithmetic: Arithmetic, sums: Sequence[str]
) -> Statement:
    """By the judge's formulas, or else by one that code finds."""
    values = {text: value for text in sums if (value := arithmetic.evaluate(text)) is not None}
    formulas = []
    for figure in unstated:
        right = [text for text, value in values.items() if arithmetic.gives(value, figure)]
        if not right and len(values) == len(unstated) == 1:
            ((text, value),) = values.items()
            reason = f"{text} is {float(value):.6g}, not {figure.text.strip()}."
            return found.ruled(Verdict.CONTRADICTED, reason)
        if (formula := right[0] if right else arithmetic.find(figure)) is None:
            return found.ruled(Verdict.UNSUPPORTED, _lacking(figure, found))
        formulas.append(formula)
    return found.ruled(Verdict.COMPUTED, "; ".join(dict.fromkeys(formulas)))


def _lacking(figure: Figure, found: Statement) -> str:
    if not found.quotes:
        return f"It cites nothing for {figure.text.strip()}."
    return f"{figure.text.strip()} is not in its quotes, and can't be computed from them."
