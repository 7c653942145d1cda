"""The evidence check. Models cite sentences by number; code decides what a citation is worth."""

import re
from bisect import bisect
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

from taskmill_planner.evidence import claims
from taskmill_planner.evidence.figures import Facts, facts_in, figures, urls, worked_out
from taskmill_planner.text.language import language_of, phrases_for
from taskmill_planner.text.words import one_line, sentence_spans, sentences, term_set
from taskmill_planner.types import Finding, Link, Observation, Passage, Quote

_MARKER = re.compile(
    r"(?: ?[\[【]{1,2}\^?(?!(?:19|20)\d\d)\d{1,4}(?:\s?[,、–-]\s?\d{1,4}){0,20}[\]】]{1,2}"
    r"(?!\(|[^`\s]{0,20}`))+"  # not a year, a link, or an index in code
)
_FENCE = re.compile(r"^[ \t]*```", re.MULTILINE)
_YES_OR_NO = re.compile(
    r"\W*(?:yes|no|ja|nein|oui|non|sí|はい|いいえ|是|不是|否)\W*", re.IGNORECASE
)
_TAIL = re.compile(r"(?:[.。!！?？:;]|\s\|)?$")
_SHARE_TO_MATCH = 0.7  # of a claim's own words, for code to attach a sentence that wasn't cited
_LISTED = re.compile(r", |; | and |[、，|]")
_MOST_PARTS = 8
_CONSTANTS = frozenset(map(Decimal, (0, 1, 2, 3, 4, 7, 10, 12, 24, 52, 60, 100, 365, 1000)))


def without_markers(finding: Finding) -> str:
    return _MARKER.sub("", finding.text).strip() if finding.quotes else finding.text


class Checked(NamedTuple):
    """Text whose markers count from 1 into `quotes`, with what failed marked as unverified."""

    text: str
    quotes: tuple[Quote, ...]


class Ledger:
    """The sentences that a model has been shown, each under its number."""

    def __init__(self, objective: str, today: str = "") -> None:
        """Today's date, and the objective's own figures and URLs, need no evidence."""
        self._objective = objective
        self._year = today[:4]
        self._given, self._given_with_date = facts_in(objective), facts_in(objective, today)
        self._mark = f"[{phrases_for(objective).unverified}]"
        self._numbers: dict[Quote, int] = {}
        self._terms: dict[Quote, set[str]] = {}
        self._links: list[Link] = []

    @property
    def quotes(self) -> tuple[Quote, ...]:
        return tuple(self._numbers)

    def show(self, observation: Observation, *, numbered: bool = True) -> str:
        self._links += observation.links
        parts = [self.show_finding(f, numbered=numbered) for f in observation.findings]
        for passage in observation.passages:
            quotes = [Quote(passage=passage, text=text) for text in sentences(passage.text)]
            if passage.code and not all(map(self._was_computed, quotes)):
                typed = [quote for quote in quotes if not self._was_computed(quote)]
                parts += [f"Not evidence, as no source gave its figures: {q.text}" for q in typed]
                quotes = [quote for quote in quotes if quote not in typed]
            parts.append(self._show_quotes(passage, quotes, numbered))
        if observation.unknown_names:
            parts.append(f"No document mentions: {', '.join(observation.unknown_names)}.")
        return "\n".join([*parts, observation.text]).strip()

    def show_finding(self, finding: Finding, *, numbered: bool = True, chat: bool = False) -> str:
        """A finding has no number: it can't be cited, but the sentences behind it can."""
        text = self.adopt(finding) if numbered else without_markers(finding)
        asked, answered = ("User", "You") if chat else (f"Task {finding.task_id}", "Result")
        lines = [f"{asked}: {finding.title}", f"{answered}: {text or 'NOT FOUND'}"]
        for passage in dict.fromkeys(quote.passage for quote in finding.quotes):
            quotes = [quote for quote in finding.quotes if quote.passage == passage]
            lines.append(self._show_quotes(passage, quotes, numbered))
        return "\n".join(lines)

    def adopt(self, finding: Finding) -> str:
        """The finding's text, with its markers changed to this ledger's numbers."""
        if not finding.quotes:
            return finding.text
        return _MARKER.sub(
            lambda match: _markers(map(self._number, _pick(finding.quotes, match[0]))), finding.text
        )

    def check(self, text: str, question: str = "") -> Checked:
        """Check each sentence of `text`, which was written in reply to `question`."""
        used: dict[Quote, int] = {}
        pieces, position = [], 0
        fences = [fence.start() for fence in _FENCE.finditer(text)]
        for start, end in sentence_spans(text):
            claim = text[start:end]
            if bisect(fences, start) % 2 == 0 and not claim.startswith("```"):
                claim = self._check_claim(claim, question or self._objective, used)
            pieces += [text[position:start], claim]
            position = end
        return Checked("".join(pieces).strip(), tuple(used))

    def mark_unstated(self, text: str, quotes: Sequence[Quote]) -> str:
        """For a bottom line, which carries no markers of its own."""
        claim = _MARKER.sub("", text).replace(self._mark, "").strip()
        return f"{claim} {self._mark}" if self._unstated(claim, quotes) else claim

    def _was_computed(self, line: Quote) -> bool:
        """A program's output is evidence if it comes from data, or from figures that are."""
        code = line.passage.code
        known = facts_in(self._objective, *(quote.text for quote in self._numbers))
        sourced = [figure for figure in figures(code) if known.states(figure)]
        typed = facts_in(*(figure.text for figure in figures(code) if figure not in sourced))
        if line.passage.reads_data:
            printed = figures(line.text)
            repeats = bool(printed) and all(f.readings[0].value in typed.values for f in printed)
            return not (repeats and typed.values - _CONSTANTS) and line.text not in code
        return bool(sourced) and typed.values <= _CONSTANTS and line.text not in code

    def _number(self, quote: Quote) -> int:
        if quote not in self._numbers:
            self._numbers[quote] = len(self._numbers) + 1
            self._terms[quote] = term_set(quote.text)
        return self._numbers[quote]

    def _show_quotes(self, passage: Passage, quotes: list[Quote], numbered: bool) -> str:
        lines = [f"[{self._number(q)}] " * numbered + one_line(q.text) for q in quotes]
        dated = f", published {passage.published}" if passage.published else ""
        if numbered:
            origin = ", ".join(filter(None, [passage.source, passage.location])) + dated
            return "\n".join([f"## {passage.heading} ({origin})", *lines])
        return f"## {passage.heading or passage.source}{dated}\n{' '.join(lines)}"

    def _check_claim(self, sentence: str, question: str, used: dict[Quote, int]) -> str:
        markers = _MARKER.findall(sentence)
        bare = _MARKER.sub("", sentence).replace(f" {self._mark}", "")
        claim = claims.without_numbering(bare)
        cited = [quote for marker in markers for quote in _pick(self.quotes, marker)]
        quotes = cited if self._bears_on(claim, cited) else []
        label = bare.startswith(("#", "|")) or bare.rstrip("*").endswith((":", "："))
        if self._unstated(claim, quotes) or not (quotes or label):
            quotes = self._locate(claim, question, quotes)
        unstated = self._unstated(claim, quotes)
        groundless = unstated and len(unstated) == len(self._unstated(claim, []))
        if groundless and sum(bool(figures(quote.text)) for quote in quotes) < 2:
            quotes = []  # they hold none of its figures, nor enough to work one out from
        if cited and self._invents_a_name(claim):
            quotes = []
        if not cited:
            quotes = self._with_links(quotes)
        suffix = _markers(used.setdefault(quote, len(used) + 1) for quote in dict.fromkeys(quotes))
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

    def _bears_on(self, claim: str, quotes: list[Quote]) -> bool:
        """False for a citation that has nothing to do with its claim, where words can tell."""
        evidence = " ".join(f"{quote.passage.heading} {quote.text}" for quote in quotes)
        if _YES_OR_NO.fullmatch(claim) or language_of(evidence) != language_of(self._objective):
            return True
        return bool(figures(claim) or term_set(claim) & term_set(evidence))

    def _invents_a_name(self, claim: str) -> bool:
        """A full name of which nothing that was shown has a word. Only English capitals tell."""
        if language_of(self._objective) != "en" or not (named := claims.full_names(claim)):
            return False
        passages = {quote.passage for quote in self._numbers}
        shown = [f"{passage.source} {passage.heading} {passage.text}" for passage in passages]
        known = term_set(self._objective, *shown)
        english = all(language_of(text) == "en" for text in shown)
        return english and any(not term_set(name) & known for name in named)

    def _locate(self, claim: str, question: str, cited: list[Quote]) -> list[Quote]:
        """Find the sentences that say what the claim says. Small models cite the wrong number."""
        asked, claimed = term_set(question), term_set(claim)
        if _YES_OR_NO.fullmatch(claim):
            first = self._best(asked, asked)
            return first + self._best(asked.difference(*map(self._terms.__getitem__, first)), asked)
        own = claimed - asked or claimed
        for parts in ([claim], _LISTED.split(claim)[:_MOST_PARTS]):
            found = [q for part in parts for q in self._best(term_set(part) & own, asked | claimed)]
            if found and self._says(claim, own, cited + found):
                return cited + found
        return cited

    def _best(self, wanted: set[str], context: set[str]) -> list[Quote]:
        """The one sentence that holds most of the wanted terms, or none."""

        def merit(quote: Quote) -> tuple[int, int]:
            nearby = self._terms[quote] | term_set(quote.passage.heading)
            return len(wanted & self._terms[quote]), len(context & nearby)

        candidates = [quote for quote, terms in self._terms.items() if wanted & terms]
        return [max(candidates, key=merit)] if candidates else []

    def _says(self, claim: str, own: set[str], quotes: list[Quote]) -> bool:
        evidence = " ".join(f"{quote.passage.heading}. {quote.text}" for quote in quotes)
        if len(own & term_set(evidence)) < _SHARE_TO_MATCH * len(own):
            return False
        context = " ".join([evidence, *(quote.text for quote in self._with_links(quotes))])
        everything = " ".join([self._objective, *(quote.text for quote in self._numbers)])
        return not (
            self._unstated(claim, quotes)
            or claims.contradicts(claim, evidence)
            or claims.swaps_subject(claim, " ".join(q.text for q in quotes), context, everything)
        )

    def _with_links(self, quotes: list[Quote]) -> list[Quote]:
        """A fact that was found through another sentence rests on that sentence too."""
        passages = {quote.passage for quote in quotes}
        return [*(link.quote for link in self._links if link.target in passages), *quotes]


def _with_context(quote: Quote) -> str:
    passage = quote.passage
    return f"{quote.text} ; {passage.heading} ; {passage.source} ; {passage.published}"


def _pick(quotes: Sequence[Quote], marker: str) -> list[Quote]:
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:\s?[–-]\s?(\d+))?", marker):
        numbers += range(int(first), int(last or first) + 1)[:10]
    return [quotes[number - 1] for number in numbers if 1 <= number <= len(quotes)]


def _markers(numbers: Iterable[int]) -> str:
    text = "".join(f"[{number}]" for number in numbers)
    return f" {text}" if text else ""
