"""This module says what code can tell of one claim, and what it makes of a judge's ruling."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from taskmill_planner.briefs import Situation
from taskmill_planner.deliverable import Verdict
from taskmill_planner.evidence.arithmetic import Account, Arithmetic
from taskmill_planner.evidence.dates import ambiguity, mismatch, stated_dates
from taskmill_planner.evidence.figures import (
    Facts,
    Figure,
    facts_in,
    figures,
    joined,
    urls,
    without_file_names,
)
from taskmill_planner.evidence.numbering import neighbours
from taskmill_planner.text.dates import dates_in
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Passage, Quote

_NO_FIGURES = re.compile(  # a section's number, code, or a link to an output
    r"§+ ?\d[\w.()]*|`[^`]*[\[(][^`]*`|\w\[0\]|\]\((?!http)[^)]*\)"
)
_DRESS = re.compile(r"^(?:[-*+•]|\d{1,3}[.)]) |^・|[\\*_`\"“”]|[.。]+[*_\"”]*$")


class Ruling(StrEnum):
    """What a judge may say."""

    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    UNSUPPORTED = "unsupported"
    NO_CLAIM = "no_claim"
    TABLE = "table"  # it counts, ranks or totals more than its quotes show
    ABSENCE = "absence"  # it says that a source lacks something
    SILENT = "silent"  # it is a cell's answer, which only reports that its source doesn't say


class Table(NamedTuple):
    """A table or a list that a count, a rank or a total may rest on."""

    name: str
    rows: tuple[str, ...]
    header: str = ""


@dataclass(frozen=True)
class Statement:
    text: str
    quotes: tuple[Quote, ...]
    verdict: Verdict | None  # None: it claims nothing about the world
    reason: str = ""
    context: str = ""  # its heading, and the sentence before it
    unstated: tuple[Figure, ...] = ()  # those of its figures that the quotes don't have as digits
    is_settled: bool = False  # a judge has nothing to add
    is_plain: bool = False  # it is a cell whose value is its quote's only figure
    is_of_absence: bool = False
    awaits: Ruling | None = None  # the check that is still due: against tables, or for absence

    @property
    def failed(self) -> bool:
        return self.verdict in (Verdict.CONTRADICTED, Verdict.UNSUPPORTED)

    @property
    def cites_a_picture(self) -> bool:
        return any(quote.passage.is_picture for quote in self.quotes)

    def ruled(self, verdict: Verdict | None, reason: str = "") -> "Statement":
        return replace(self, verdict=verdict, reason=reason, is_settled=True, awaits=None)

    def doubted(self, reason: str) -> "Statement":
        """Return the statement as unsupported. A judge may still find otherwise."""
        return replace(self, verdict=Verdict.UNSUPPORTED, reason=reason)


class Examiner:
    def __init__(self, situation: Situation, read: Callable[[], Iterable[Passage]] = tuple) -> None:
        """Set up the check. `read` gives the passages that the writer saw.

        Today's date, and the objective's own figures and URLs, need no evidence.
        """
        self.today, self._read = situation.today, read
        self._objective, self._given = situation.objective, facts_in(situation.objective)

    def examine(self, text: str, quotes: Sequence[Quote], *, label: str = "") -> Statement:
        """List a claim's figures that its quotes lack. `label` says what the text is a value of."""
        said = f"{label}: {text}" if label else text
        found = Statement(said, tuple(dict.fromkeys(quotes)), Verdict.UNCHECKED)
        if not label and any(_bare(text) == _bare(quote.text) for quote in quotes):
            return found.ruled(Verdict.SUPPORTED, "It is its quote, word for word.")
        claim, facts = _NO_FIGURES.sub(" ", text), self._facts(text, quotes)
        if strange := [url for url in urls(claim) if url not in facts.urls]:
            return found.ruled(Verdict.UNSUPPORTED, f"No quote has {strange[0]}.")
        claim = without_file_names(claim)
        dates, doubt = self._dates(claim, quotes)
        if doubt:
            return found.ruled(Verdict.UNSUPPORTED, doubt)
        facts = joined(facts, facts_in(*dates))
        if unstated := tuple(dict.fromkeys(f for f in figures(claim) if not facts.states(f))):
            return replace(found, unstated=unstated).doubted(_lacking(unstated[0], found))
        for quote in quotes:
            if quote.passage.code and any(map(_stated_by(quote).states, figures(claim))):
                how = quote.passage.location or one_line(quote.passage.code)
                return replace(found, verdict=Verdict.COMPUTED, reason=how)
        return found

    def settle(
        self,
        found: Statement,
        ruling: Ruling,
        why: str,
        accounts: Sequence[Account],
        tables: Sequence[Table] = (),
    ) -> Statement:
        """Apply a judge's ruling on the meaning. Each figure must still be accounted for."""
        match ruling:
            case Ruling.CONTRADICTED | Ruling.UNSUPPORTED:
                # A computed claim's reason is its query, which is no doubt.
                doubt = "" if found.verdict is Verdict.COMPUTED else found.reason
                return found.ruled(Verdict(ruling), why or doubt)
            case Ruling.NO_CLAIM if found.unstated and found.quotes:
                return found.ruled(Verdict.UNSUPPORTED, found.reason)
            case Ruling.NO_CLAIM if found.unstated:
                reason = "The judge took it for no statement of fact, and no source has its figure."
                return found.ruled(Verdict.UNCHECKED, reason)
            case Ruling.NO_CLAIM:
                return found.ruled(None)
            case Ruling.TABLE | Ruling.SILENT:
                return replace(found, awaits=ruling)
        if not (found.quotes or tables or ruling is Ruling.ABSENCE):
            return found.ruled(Verdict.UNSUPPORTED, "It cites nothing.")
        settled = self._with_its_figures(found, accounts, tables)
        if ruling is Ruling.ABSENCE and not settled.failed:
            reason = "It says that a source lacks something, and that source wasn't read for it."
            return replace(
                settled.ruled(Verdict.UNCHECKED, reason), awaits=ruling, is_of_absence=True
            )
        return settled

    def _with_its_figures(
        self, found: Statement, accounts: Sequence[Account], tables: Sequence[Table]
    ) -> Statement:
        """Confirm the judge's account of each figure that the quotes lack as digits."""
        texts = [text for q in found.quotes for text in (q.passage.heading, q.text, *neighbours(q))]
        texts += [line for table in tables for line in (table.header, *table.rows)]
        if found.cites_a_picture:  # what the judge read in it is the only text that it has
            texts += [account.words for account in accounts]
        around = facts_in(*texts)
        known = joined(self._facts(found.text, found.quotes), around, facts_in(self.today[:4]))
        words = "\n".join([*texts, self._objective])
        arithmetic = Arithmetic(words, known, [len(table.rows) for table in tables])
        lacking = [figure for figure in found.unstated if not around.states(figure)]
        formulas = []
        for account in sorted(accounts, key=lambda account: bool(account.formula)):
            for figure in figures(account.figure)[:1]:
                value = arithmetic.evaluate(account.formula) if account.formula else None
                listed = [other for other in lacking if _is_the_same(other, figure)]
                if value is not None and arithmetic.is_the_result(
                    value, [*listed, figure][0], account
                ):
                    formulas += [account.formula] * bool(listed)
                elif value is not None and listed:
                    reason = f"{account.formula} is {float(value):.6g}, not {figure.text}."
                    return found.ruled(Verdict.CONTRADICTED, reason)
                elif not arithmetic.has_the_words([*listed, figure][0], account):
                    continue
                lacking = [other for other in lacking if other not in listed]
        if lacking:
            return found.ruled(Verdict.UNSUPPORTED, _lacking(lacking[0], found))
        against = ["Checked against the whole table"] * bool(tables)
        if formulas:
            return found.ruled(Verdict.COMPUTED, "; ".join(dict.fromkeys([*formulas, *against])))
        if found.verdict is Verdict.COMPUTED:
            return found.ruled(Verdict.COMPUTED, found.reason)
        return found.ruled(Verdict.SUPPORTED, "".join(against))

    def _dates(self, claim: str, quotes: Sequence[Quote]) -> tuple[list[str], str]:
        """Return the claim's dates that its quotes state, and any doubt about another of them."""
        if not (claimed := dates_in(claim)):
            return [], ""
        texts, sources = [quote.text for quote in quotes], {q.passage.source for q in quotes}
        passages = (*(quote.passage for quote in quotes), *self._read())
        stated = stated_dates(texts, (p.text for p in passages if p.source in sources))
        others = [date for date in claimed if date not in stated]
        doubts = [ambiguity(date, texts, stated) for date in others]
        # Only a bare date is compared, as a sentence may derive one date from another.
        if claimed == [claim.strip()]:
            doubts += [mismatch(date, stated) for date in others]
        return [date for date in claimed if date in stated], next(filter(None, doubts), "")

    def _facts(self, claim: str, quotes: Sequence[Quote]) -> Facts:
        stated = list(map(_stated_by, quotes))
        if any(facts.states(figure) for facts in stated for figure in figures(claim)):
            # The query's own figures, such as its filters, then count as stated too.
            stated.append(facts_in(*(quote.passage.code for quote in quotes)))
        today = [facts_in(self.today)] if self.today[:4] in claim else []
        return joined(*stated, self._given, *today)


@lru_cache(maxsize=1024)
def _stated_by(quote: Quote) -> Facts:
    passage = quote.passage
    place = "" if passage.code else passage.location
    facts = facts_in(quote.text, passage.heading, passage.source, place, passage.published)
    if passage.code:  # a query's result has no percent sign, and only one way to write a number
        plain = (Figure(f.text, f.values[:1], is_a_percentage=True) for f in facts.figures)
        return facts._replace(figures=tuple(plain))
    return facts


def _is_the_same(one: Figure, other: Figure) -> bool:
    return not set(map(abs, one.values)).isdisjoint(map(abs, other.values))


def _bare(text: str) -> str:
    return _DRESS.sub("", one_line(text)).casefold()


def _lacking(figure: Figure, found: Statement) -> str:
    if not found.quotes:
        return f"It cites nothing for {figure.text}."
    return f"{figure.text} is not in its quotes, and was not computed from them."
