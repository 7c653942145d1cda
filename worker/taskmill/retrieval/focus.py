"""Fewer and shorter passages for a small model, which extra text distracts."""

from collections.abc import Sequence

from taskmill.retrieval.matching import Choice, Matcher
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.text.words import sentence_spans, term_set
from taskmill_planner.types import Link, Passage, Quote

_MOST_PASSAGES = 2
_PASSAGE_TOKENS = 250


def focused(
    matcher: Matcher, best: Choice, others: Sequence[Passage]
) -> tuple[tuple[Passage, ...], Link | None]:
    """The best choice; beside a single passage, another that adds something or matches as well."""
    least = matcher.cover(best.matched)
    matches = [(other, matcher.matched(other)) for other in others if matcher.on_subject(other)]
    good = [p for p, terms in matches if terms - best.matched or matcher.cover(terms) >= least]
    link = best.link
    leading = link.quote.text if link else ""
    found = tuple(_narrowed(matcher, p, leading) for p in [*best.passages, *good][:_MOST_PASSAGES])
    return found, link and Link(quote=Quote(passage=found[0], text=leading), target=found[1])


def _narrowed(matcher: Matcher, passage: Passage, needed: str) -> Passage:
    """The run of sentences that covers most of the query; of equal ones, the first."""
    text = passage.text
    if estimate_tokens(text) <= _PASSAGE_TOKENS or passage.line_locations:
        return passage
    spans = sentence_spans(text)
    runs = []
    for at, (start, least_end) in enumerate(spans):
        fitting = [e for _, e in spans[at:] if estimate_tokens(text[start:e]) <= _PASSAGE_TOKENS]
        runs.append(text[start : max(fitting, default=least_end)])

    def merit(run: str) -> tuple[bool, float]:
        return needed in run, matcher.cover(matcher.asked & term_set(run))

    return passage.model_copy(update={"text": max(runs, key=merit, default=text)})
