"""This module finds the citations for a small model, which can't give them itself.

It is cautious: at any sign of a mismatch, it finds nothing, and the answer is then dropped.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from taskmill_planner.briefs import Situation
from taskmill_planner.evidence.check import Checker
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.text.words import term_set, terms
from taskmill_planner.types import Quote

_SHARE_TO_MATCH = 0.7  # of a claim's own terms
_LISTED = re.compile(r", |; | and |[、，|]")
_MOST_PARTS = 8
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|without)\b|n['’]t\b", re.IGNORECASE)


def with_citations(situation: Situation, text: str, question: str, shown: Numbering) -> str:
    """Return the text with markers after each claim that some of the sentences plainly say."""
    checker = Checker(situation, shown)
    for span, found, cited in reversed(checker.claims(text)):
        if found.verdict is None or span.is_a_cell or (cited and not found.failed):
            continue
        said = checker.bare(text[span.start : span.end])
        for quotes in _candidates(said, question, shown):
            if not checker.examiner.examine(said, quotes).failed:
                words = said.rstrip(".。")
                cited_words = words + shown.cite(shown.with_links(quotes)) + said[len(words) :]
                text = text[: span.start] + cited_words + text[span.end :]
                break
    return text


def _candidates(claim: str, question: str, shown: Numbering) -> Iterator[list[Quote]]:
    """Yield the one sentence that says the claim, and then one for each of its parts."""
    asked, claimed = term_set(question), term_set(claim)
    own = claimed - asked or claimed
    for parts in ([claim], _LISTED.split(claim)[:_MOST_PARTS]):
        best = [best_quote(shown.quotes, term_set(part) & own, asked | claimed) for part in parts]
        quotes = list(filter(None, best))
        if quotes and _says(claim, own, quotes, question, shown):
            yield quotes


def best_quote(quotes: Sequence[Quote], wanted: set[str], context: set[str]) -> Quote | None:
    """Return the quote with most of the wanted terms, or of equal ones, most of the context."""

    def merit(quote: Quote) -> tuple[int, int]:
        said = _terms(quote.text)
        return len(wanted & said), len(context & (said | _terms(quote.passage.heading)))

    return max((quote for quote in quotes if wanted & _terms(quote.text)), key=merit, default=None)


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    return frozenset(term_set(text))


def _says(claim: str, own: set[str], quotes: list[Quote], question: str, shown: Numbering) -> bool:
    evidence = " ".join(f"{quote.passage.heading}. {quote.text}" for quote in quotes)
    if len(own & term_set(evidence)) < _SHARE_TO_MATCH * len(own) or _denies(claim, evidence):
        return False
    # The claim may be about a name known from elsewhere, and the quote about another.
    context = term_set(evidence, *(quote.text for quote in shown.with_links(quotes)))
    known_names = _capitalized(question, *(quote.text for quote in shown.quotes))
    strangers = (_capitalized(claim) - context) & known_names
    others = _capitalized(*(quote.text for quote in quotes)) - term_set(claim)
    return not (strangers and others)


def _denies(claim: str, evidence: str) -> bool:
    """Return whether one of the two denies what the other says."""
    if _NEGATION.search(claim):
        return not _NEGATION.search(evidence)
    denied = {term for rest in _NEGATION.split(evidence)[1:] for term in terms(rest[:60])[:1]}
    return bool(denied & term_set(claim))


def _capitalized(*texts: str) -> set[str]:
    """Return the terms that are never written in lower case."""
    found = re.findall(r"[^\W\d_]{2,}", " ".join(texts))
    upper = term_set(*(word for word in found if word.istitle()))
    return upper - term_set(*(word for word in found if word.islower()))
