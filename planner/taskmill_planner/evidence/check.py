"""Check by code what a model wrote against the sentences that it was shown, and mark what fails."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from taskmill_planner.briefs import Situation
from taskmill_planner.evidence.figures import figures, without_file_names
from taskmill_planner.evidence.locating import candidates
from taskmill_planner.evidence.markers import markers_in, pointed_to, replace_markers, unmarked
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.evidence.spans import Span, spans_of
from taskmill_planner.evidence.statements import Examiner, Statement
from taskmill_planner.text.language import language_of, phrases_for
from taskmill_planner.text.sentences import is_a_question
from taskmill_planner.text.words import names, spaced, term_set, terms
from taskmill_planner.types import Quote

_TAIL = re.compile(r"[.。!！?？:;]?$")
_LABEL = re.compile(r"\*\*[^*]{1,60}(?::\*\*|\*\*:)|^[^:]{1,40}:")
_ORDINAL = re.compile(r"^\W{0,3}\d{1,2}(?:\.\d{1,2})*\b(?![,%])")  # of a heading or a row
_LONGEST_UNSPACED_WORD = 3


class Placed(NamedTuple):
    """A claim at its place in a text."""

    span: Span
    statement: Statement
    shown: tuple[Quote, ...]  # those that get a marker there; others are its neighbours'


class Checked(NamedTuple):
    """Text whose markers count from 1 into `quotes`, with what failed marked as unverified."""

    text: str
    quotes: tuple[Quote, ...]
    failures: tuple[Statement, ...] = ()


class Checker:
    def __init__(self, situation: Situation, shown: Numbering) -> None:
        self.examiner, self.shown = Examiner(situation), shown
        self._objective = situation.objective
        self._mark = f" [{phrases_for(situation.objective).unverified}]"

    def check(self, text: str, question: str = "", *, keep_quotes: bool = False) -> Checked:
        """If no claim with a quote passes, the text has no evidence, and so keeps no quote."""
        claims = self.claims(text, question)
        if not keep_quotes and all(claim.statement.failed for claim in claims if claim.shown):
            claims = [claim._replace(shown=()) for claim in claims]
        used = Numbering()
        failures = tuple(claim.statement for claim in claims if claim.statement.failed)
        return Checked(self.marked(text, claims, used), used.quotes, failures)

    def claims(self, text: str, question: str = "") -> list[Placed]:
        """`text` was written in reply to `question`."""
        spans = spans_of(text)
        cited = [self._cited(text[span.start : span.end]) for span in spans]
        return [
            self.claim(text, span, question, _borrowed(at, spans, cited))
            for at, span in enumerate(spans)
        ]

    def claim(self, text: str, span: Span, question: str, borrowed: Sequence[Quote]) -> Placed:
        """`borrowed` serves if it cites nothing itself, and no sentence plainly says it."""
        written = text[span.start : span.end]
        said, cited = self.bare(written), self._cited(written)
        if span.is_a_title and self._only_names_a_subject(said) and (span.is_a_cell or not cited):
            return Placed(span, Statement(said, (), None, is_settled=True), tuple(cited))
        found = self._examined(said, cited, span)
        if found.failed or not cited:
            found = self._located(said, cited, span, question or self._objective) or found
        shown = found.quotes
        if not shown and borrowed and not markers_in(written):
            found = self.examiner.examine(said, borrowed, label=span.label)
        elif not shown and not found.failed and (markers_in(written) or self._mark in written):
            found = found.doubted("It cites no sentence that was shown.")
        if span.is_a_title and not cited and found.failed:  # such as "Results for 2025"
            anywhere = self.examiner.examine(_ORDINAL.sub("", said), self.shown.quotes)
            found = found if anywhere.unstated else found.ruled(None)
        return Placed(span, replace(found, context=span.context), shown)

    def marked(self, text: str, claims: Sequence[Placed], used: Numbering) -> str:
        """Its markers stay where they stand, and get the numbers that `used` gives."""
        pieces, position = [], 0
        for claim in claims:
            pieces.append(text[position : claim.span.start])
            pieces.append(self._marked(text[claim.span.start : claim.span.end], claim, used))
            position = claim.span.end
        return "".join([*pieces, text[position:]]).strip()

    def mark_unstated(self, text: str, quotes: Sequence[Quote]) -> str:
        """For words that carry no markers of their own."""
        said = self.bare(text)
        return said + self._mark if self.examiner.examine(said, quotes).failed else said

    def bare(self, text: str) -> str:
        return unmarked(text.replace(self._mark, ""))

    def _only_names_a_subject(self, title: str) -> bool:
        """A title with a figure makes a claim, unless it repeats the user's own question."""
        words = title.strip("*")
        is_their_question = is_a_question(words) and words in self._objective
        return is_their_question or not figures(_ORDINAL.sub("", title))

    def _marked(self, written: str, claim: Placed, used: Numbering) -> str:
        def renumbered(marker: str) -> str:
            return used.cite(q for q in pointed_to(marker, self.shown.quotes) if q in claim.shown)

        cited = self._cited(written)
        written = replace_markers(written.replace(self._mark, ""), renumbered)
        suffix = used.cite(quote for quote in claim.shown if quote not in cited)
        if claim.statement.failed:
            suffix += self._mark
        return _TAIL.sub(lambda tail: suffix + tail[0], written, count=1).strip()

    def _cited(self, written: str) -> list[Quote]:
        markers = markers_in(written)
        shown = self.shown.quotes if markers else ()
        return [quote for marker in markers for quote in pointed_to(marker, shown)]

    def _examined(self, said: str, cited: list[Quote], span: Span) -> Statement:
        found = self.examiner.examine(said, cited, label=span.label)
        if not cited or found.failed or found.is_settled:
            return found
        if not self._bears_on(found.text, cited):
            return found.doubted("Its quotes share no word with it.")
        if not (span.is_a_title or span.is_a_cell) and (name := self._invented_name(said)):
            return found.doubted(f"No source names {name}.")
        return found

    def _located(self, said: str, cited: list[Quote], span: Span, asked: str) -> Statement | None:
        """With a sentence that it should have cited. A cell says too little to find one by."""
        if span.is_a_cell or (span.is_a_title and not cited):
            return None
        kept = cited if cited and self._bears_on(said, cited) else []
        for quotes in candidates(said, asked, kept, self.shown):
            found = self._examined(said, quotes if cited else self.shown.with_links(quotes), span)
            if not found.failed:
                return found
        return None

    def _bears_on(self, claim: str, quotes: list[Quote]) -> bool:
        """False for a citation that has nothing to do with its claim, where words can tell.

        They can't for a one-word reply, such as "None", nor across languages.
        """
        evidence = " ".join(f"{q.passage.source} {q.passage.heading} {q.text}" for q in quotes)
        is_a_word = len(terms(claim)) <= 1 or len(claim.strip(" 。")) <= _LONGEST_UNSPACED_WORD
        has_figures = bool(figures(without_file_names(claim)))
        if is_a_word or has_figures or term_set(claim) & term_set(evidence, spaced(evidence)):
            return True
        evidence = " ".join(quote.text for quote in quotes)
        return len({language_of(text) for text in (claim, evidence, self._objective)}) > 1

    def _invented_name(self, claim: str) -> str | None:
        """A full name of which nothing that was shown has a word. Only English capitals tell."""
        full_names = [name for name in names(_LABEL.sub("", claim)) if len(terms(name)) > 1]
        if not full_names or {language_of(claim), language_of(self._objective)} != {"en"}:
            return None
        passages = {quote.passage for quote in self.shown.quotes}
        shown = [f"{passage.source} {passage.heading} {passage.text}" for passage in passages]
        known = term_set(self._objective, *shown)
        invented = [name for name in full_names if not term_set(name) & known]
        return invented[0] if invented and all(language_of(t) == "en" for t in shown) else None


def _borrowed(at: int, spans: Sequence[Span], cited: Sequence[list[Quote]]) -> list[Quote]:
    """A cell has its row's quotes, and a sentence the next ones in its paragraph, or the last."""
    if cited[at]:
        return []
    group = [n for n in range(max(0, at - 30), min(len(spans), at + 30)) if cited[n]]
    group = [n for n in group if spans[n].group == spans[at].group]
    if spans[at].is_a_cell:
        group = [n for n in group if spans[n].cell == spans[at].cell] or group
        return [quote for n in group for quote in cited[n]]
    nearest = [n for n in group if n > at][:1] or group[-1:]
    return [quote for n in nearest for quote in cited[n]]
