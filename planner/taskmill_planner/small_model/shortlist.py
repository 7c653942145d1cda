"""This module picks the sentences that may hold a cell's value.

If there are none, a small model isn't asked.
"""

from collections.abc import Sequence

from taskmill_planner.evidence.figures import facts_in
from taskmill_planner.text.dates import dates_in
from taskmill_planner.text.words import Similarity, term_set
from taskmill_planner.types import Column, Quote

_LEAST_FIT = 0.8
_LEAST_FIT_FOR_YES_OR_NO = 1.0
_MOST_QUOTES = 2
_COMPARED_BY_MEANING = 12


def shortlist(column: Column, quotes: Sequence[Quote], similarity: Similarity) -> list[Quote]:
    if column.type == "date":
        quotes = [quote for quote in quotes if dates_in(quote.text)]
    elif column.type == "number":
        quotes = [quote for quote in quotes if facts_in(quote.text).values]
    fits = fit_of(column.question, quotes, similarity)
    best = sorted(fits, key=lambda quote: -fits[quote])[:_MOST_QUOTES]
    if column.type == "date":
        # A date often stands with no words around it to match, so the first is always offered.
        return list(dict.fromkeys([*quotes[:1], *best]))[:_MOST_QUOTES]
    least = _LEAST_FIT_FOR_YES_OR_NO if column.type == "bool" else _LEAST_FIT
    return [quote for quote in best if fits[quote] >= least]


def fit_of(question: str, quotes: Sequence[Quote], similarity: Similarity) -> dict[Quote, float]:
    """Return a score for the likeliest quotes.

    The score is the share of the question's terms that a quote has, plus its nearness in meaning.
    """
    asked = term_set(question)
    shares = {
        q: len(asked & term_set(q.text, q.passage.heading)) / max(1, len(asked)) for q in quotes
    }
    likely = sorted(shares, key=lambda quote: -shares[quote])[:_COMPARED_BY_MEANING]
    near = similarity(question, [quote.text for quote in likely]) or [shares[q] for q in likely]
    return {quote: shares[quote] + nearness for quote, nearness in zip(likely, near, strict=True)}
