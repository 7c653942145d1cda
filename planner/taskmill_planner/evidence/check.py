"""This module finds a text's claims, has code examine each, and marks those that fail.

A claim rests on the sentences that its writer cited. Code never adds a citation or lends one.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from taskmill_planner.briefs import Situation
from taskmill_planner.evidence.figures import figures
from taskmill_planner.evidence.markers import (
    TO_BE_CHECKED,
    markers_in,
    pointed_to,
    replace_markers,
    unmarked,
)
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.evidence.spans import Span, spans_of
from taskmill_planner.evidence.statements import Examiner, Ruling, Statement
from taskmill_planner.text.language import phrases_for
from taskmill_planner.text.sentences import is_a_question
from taskmill_planner.types import Quote

_TAIL = re.compile(r"[.。!！?？:;]?$")
_ORDINAL = re.compile(r"^\W{0,3}\d{1,2}(?:\.\d{1,2})*\b(?![,%])")  # of a heading or a row


class Placed(NamedTuple):
    """A claim at its place in a text."""

    span: Span
    statement: Statement
    shown: tuple[Quote, ...]  # the quotes that its markers point to


class Checked(NamedTuple):
    """Text whose markers count from 1 into `quotes`, with what failed marked as unverified."""

    text: str
    quotes: tuple[Quote, ...]
    failures: tuple[Statement, ...] = ()


class Checker:
    def __init__(self, situation: Situation, shown: Numbering) -> None:
        self.examiner = Examiner(situation, lambda: {quote.passage for quote in shown.quotes})
        self.shown, self._objective = shown, situation.objective
        phrases = phrases_for(situation.objective)
        self.mark, self.unchecked_mark = f" [{phrases.unverified}]", f" [{phrases.verdicts[-1]}]"

    def check(
        self, text: str, *, keep_quotes: bool = False, is_judged_later: bool = False
    ) -> Checked:
        """Check a text by code alone. If no claim with a quote passes, it keeps no quote.

        If a judge will see it later, a figure that only a judge can settle doesn't fail yet.
        """
        claims = self.claims(text)

        def fails(claim: Placed) -> bool:
            can_wait = is_judged_later and claim.statement.unstated
            return claim.statement.failed and not can_wait

        if not keep_quotes and all(fails(claim) for claim in claims if claim.shown):
            claims = [claim._replace(shown=()) for claim in claims]
        used = Numbering()
        marked = self.marked(text, claims, used, is_judged_later=is_judged_later)
        return Checked(marked, used.quotes, tuple(c.statement for c in claims if fails(c)))

    def claims(self, text: str) -> list[Placed]:
        return [self.claim(text, span) for span in spans_of(text)]

    def claim(self, text: str, span: Span) -> Placed:
        written = text[span.start : span.end]
        said, cited = self.bare(written), self._cited(written)
        is_a_label = span.is_a_title and self._only_names_a_subject(said)
        if not said or (is_a_label and (span.is_a_cell or not cited)):
            return Placed(span, Statement(said, (), None, is_settled=True), tuple(cited))
        found = self.examiner.examine(
            said, cited or self._cited(span.row_markers), label=span.label
        )
        if not (found.quotes or found.failed) and (markers_in(written) or self.mark in written):
            found = found.doubted("It cites no sentence that was shown.")
        if span.is_a_title and not cited and found.failed:  # such as "Results for 2025"
            anywhere = self.examiner.examine(_ORDINAL.sub("", said), self.shown.quotes)
            found = found if anywhere.unstated else found.ruled(None)
        context = " > ".join(filter(None, [span.context, self.bare(span.before)]))
        return Placed(span, replace(found, context=context), tuple(cited))

    def marked(
        self, text: str, claims: Sequence[Placed], used: Numbering, *, is_judged_later: bool = False
    ) -> str:
        """Return the text with its marks, and its markers under the numbers of `used`."""
        pieces, position = [], 0
        for claim in claims:
            mark = self.mark if claim.statement.failed else ""
            if is_judged_later and claim.statement.unstated:
                mark = TO_BE_CHECKED
            elif claim.statement.awaits is Ruling.ABSENCE:
                mark = self.unchecked_mark
            pieces.append(text[position : claim.span.start])
            pieces.append(self._marked(text[claim.span.start : claim.span.end], claim, used, mark))
            position = claim.span.end
        return "".join([*pieces, text[position:]]).strip()

    def mark_unstated(self, text: str, quotes: Sequence[Quote]) -> str:
        """Return an uncited text, marked as unverified if it has a figure that the quotes lack."""
        said = self.bare(text)
        return said + self.mark if self.examiner.examine(said, quotes).failed else said

    def bare(self, text: str) -> str:
        return unmarked(self._without_marks(text))

    def _without_marks(self, text: str) -> str:
        for mark in (self.mark, self.unchecked_mark, TO_BE_CHECKED):
            text = text.replace(mark, "")
        return text

    def _only_names_a_subject(self, title: str) -> bool:
        """Return whether a title makes no claim: it has no figure, or is the user's question."""
        words = title.strip("*")
        is_their_question = is_a_question(words) and words in self._objective
        return is_their_question or not figures(_ORDINAL.sub("", title))

    def _marked(self, written: str, claim: Placed, used: Numbering, mark: str) -> str:
        def renumbered(marker: str) -> str:
            return used.cite(q for q in pointed_to(marker, self.shown.quotes) if q in claim.shown)

        cited = self._cited(written)
        written = replace_markers(self._without_marks(written), renumbered)
        suffix = used.cite(quote for quote in claim.shown if quote not in cited) + mark
        return _TAIL.sub(lambda tail: suffix + tail[0], written, count=1).strip()

    def _cited(self, written: str) -> list[Quote]:
        markers = markers_in(written)
        shown = self.shown.quotes if markers else ()
        return list(dict.fromkeys(q for marker in markers for q in pointed_to(marker, shown)))
