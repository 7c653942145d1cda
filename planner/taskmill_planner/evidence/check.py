"""Check what a model wrote against the sentences that it was shown, and mark what fails."""

import re
from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

from taskmill_planner.briefs import Situation
from taskmill_planner.evidence.figures import Facts, facts_in, figures, urls, worked_out
from taskmill_planner.evidence.locating import candidates
from taskmill_planner.evidence.markers import MARKER, pointed_to
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.text.language import language_of, phrases_for
from taskmill_planner.text.sentences import sentence_spans
from taskmill_planner.text.words import names, term_set, terms
from taskmill_planner.types import Quote

_FENCE = re.compile(r"^[ \t]*```", re.MULTILINE)
_TAIL = re.compile(r"(?:[.。!！?？:;]|\s\|)?$")
_NUMBERING = re.compile(  # the numbers that organize a report are not claims
    r"^#{1,6}\s\W{0,3}\d{1,2}(?:\.\d{1,2})*\b(?![,%])|^\W{0,8}\d{1,2}[.)]\s|^\|\s?\d{1,2}\s?\|"
    r"|\b(?:top|option|step|phase|section|part|table|figure|task|priority)\s\d{1,2}\b(?![,.]\d)"
    r"|`[^`\s]{1,60}[\])]`",  # and code such as `rows[0]`
    re.IGNORECASE,
)
_LABEL = re.compile(r"\*\*[^*]{1,60}(?::\*\*|\*\*:)|^[#|].*|^[^:]{1,40}:")
_LONGEST_UNSPACED_WORD = 3


class Checked(NamedTuple):
    """Text whose markers count from 1 into `quotes`, with what failed marked as unverified."""

    text: str
    quotes: tuple[Quote, ...]


class Checker:
    def __init__(self, situation: Situation, shown: Numbering) -> None:
        """Today's date, and the objective's own figures and URLs, need no evidence."""
        self._objective, self._shown = situation.objective, shown
        self._year = situation.today[:4]
        self._given = facts_in(situation.objective)
        self._given_with_date = facts_in(situation.objective, situation.today)
        self._mark = f"[{phrases_for(situation.objective).unverified}]"

    def check(self, text: str, question: str = "") -> Checked:
        """Check each sentence of `text`, which was written in reply to `question`."""
        used = Numbering()
        pieces, position = [], 0
        fences = [fence.start() for fence in _FENCE.finditer(text)]
        for start, end in sentence_spans(text):
            sentence = text[start:end]
            is_code = bisect(fences, start) % 2 or sentence.startswith("```")
            if not is_code:
                sentence = self._check_sentence(sentence, question or self._objective, used)
            pieces += [text[position:start], sentence]
            position = end
        return Checked("".join(pieces).strip(), used.quotes)

    def mark_unstated(self, text: str, quotes: Sequence[Quote]) -> str:
        """For a bottom line, which carries no markers of its own."""
        claim = MARKER.sub("", text).replace(self._mark, "").strip()
        return f"{claim} {self._mark}" if self._unstated(claim, quotes) else claim

    def _check_sentence(self, sentence: str, question: str, used: Numbering) -> str:
        markers = MARKER.findall(sentence)
        bare = MARKER.sub("", sentence).replace(f" {self._mark}", "")
        claim = _NUMBERING.sub(" ", bare)
        cited = [quote for marker in markers for quote in pointed_to(marker, self._shown.quotes)]
        quotes = cited if cited and self._bears_on(claim, cited) else []
        is_label = bare.startswith(("#", "|")) or bare.rstrip("*").endswith((":", "："))
        if self._unstated(claim, quotes) or not (quotes or is_label):
            located = candidates(claim, question, quotes, self._shown)
            quotes = next((found for found in located if not self._unstated(claim, found)), quotes)
        unstated = self._unstated(claim, quotes)
        if unstated and self._are_no_help(claim, quotes):
            quotes = []
        if not cited:
            quotes = self._shown.with_links(quotes)
        elif self._invents_a_name(claim):
            quotes = []
        suffix = used.cite(quotes)
        if unstated or self._mark in sentence or (markers and not quotes):
            suffix += f" {self._mark}"
        return _TAIL.sub(lambda tail: suffix + tail[0], bare, count=1)

    def _unstated(self, claim: str, quotes: Sequence[Quote]) -> list[str]:
        """The figures and URLs of a claim that neither the quotes nor the user gave."""
        stated = facts_in(*map(_with_context, quotes))
        if any(map(stated.states, figures(claim))):  # then a query's own limits may be named too
            stated = facts_in(*(f"{_with_context(q)} ; {q.passage.code}" for q in quotes))
        given = self._given_with_date if self._year in claim else self._given
        values = stated.values | given.values | worked_out(*(quote.text for quote in quotes))
        facts = Facts(values, stated.urls | given.urls)
        missing = [figure.text for figure in figures(claim) if not facts.states(figure)]
        return missing + [url for url in urls(claim) if url not in facts.urls]

    def _are_no_help(self, claim: str, quotes: list[Quote]) -> bool:
        """Whether they hold none of the claim's figures, nor enough to work one out from."""
        hold_none = self._unstated(claim, quotes) == self._unstated(claim, [])
        return hold_none and sum(bool(figures(quote.text)) for quote in quotes) < 2

    def _bears_on(self, claim: str, quotes: list[Quote]) -> bool:
        """False for a citation that has nothing to do with its claim, where words can tell.

        They can't for a one-word reply, such as "None", nor across languages.
        """
        evidence = " ".join(f"{quote.passage.heading} {quote.text}" for quote in quotes)
        is_a_word = len(terms(claim)) <= 1 or len(claim.strip(" 。")) <= _LONGEST_UNSPACED_WORD
        if is_a_word or figures(claim) or term_set(claim) & term_set(evidence):
            return True
        return len({language_of(text) for text in (claim, evidence, self._objective)}) > 1

    def _invents_a_name(self, claim: str) -> bool:
        """A full name of which nothing that was shown has a word. Only English capitals tell."""
        full_names = [name for name in names(_LABEL.sub("", claim)) if len(terms(name)) > 1]
        if not full_names or {language_of(claim), language_of(self._objective)} != {"en"}:
            return False
        passages = {quote.passage for quote in self._shown.quotes}
        shown = [f"{passage.source} {passage.heading} {passage.text}" for passage in passages]
        known = term_set(self._objective, *shown)
        invented = any(not term_set(name) & known for name in full_names)
        return invented and all(language_of(text) == "en" for text in shown)


def _with_context(quote: Quote) -> str:
    passage = quote.passage
    return f"{quote.text} ; {passage.heading} ; {passage.source} ; {passage.published}"
