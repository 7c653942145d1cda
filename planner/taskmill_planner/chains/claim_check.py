"""This module checks a deliverable's claims: by code, then by the judge, with one repair.

Claims that still fail are marked as unverified.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from taskmill_planner.briefs import Situation
from taskmill_planner.chains.absence import AbsenceCheck
from taskmill_planner.chains.claim_judge import ClaimJudge
from taskmill_planner.deliverable import Verdict
from taskmill_planner.evidence.check import Checker, Placed
from taskmill_planner.evidence.markers import markers_in, unmarked
from taskmill_planner.evidence.numbering import Numbering, quotes_of
from taskmill_planner.evidence.spans import Span, blocks_of
from taskmill_planner.evidence.statements import Ruling, Statement, Table
from taskmill_planner.llm.replies import as_list, as_numbers, as_text, json_object
from taskmill_planner.llm.requests import (
    INTEGER,
    STRING,
    Model,
    ModelError,
    Request,
    array_of,
    ask,
    object_schema,
)
from taskmill_planner.llm.templates import section
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import render_evidence
from taskmill_planner.runtime import Runtime
from taskmill_planner.text.sizes import clip, estimate_tokens
from taskmill_planner.text.strings import one_line
from taskmill_planner.text.words import term_set
from taskmill_planner.types import Quote

REPAIR = "claim_repair"
_SCHEMA = object_schema(claims=array_of(object_schema(claim=INTEGER, text=STRING)))
_QUOTES_FOR_AN_ANSWER = 30
_SHARE_FOR_ABSENCE = 0.6  # of the tokens that are left, so that a repair can still be judged
_QUOTES_OFFERED = 6  # for each claim that failed, beside its own
_MOST_REPAIRS = 30
_EMPTY_ITEM = re.compile(
    r"^[ \t]*(?:[-*+•]|\d{1,3}[.)]|#{1,6})[ \t]*\0[ \t]*(?:\n|\Z)", re.MULTILINE
)
_DROPPED = "\0"


@dataclass(eq=False)
class Text:
    """A text that is being checked, with its claims. Its markers are those its writer was shown."""

    words: str
    claims: list[Placed] = field(default_factory=list)


class ClaimCheck:
    def __init__(self, runtime: Runtime, brief: Situation, shown: Numbering, question: str) -> None:
        self.checker = Checker(brief, shown)
        self.judge = ClaimJudge(runtime.judge, self.checker.examiner, question)
        self.in_source = cache(runtime.in_source)
        self._judge, self._limits = runtime.judge, brief.limits
        self._shown, self._question, self._today = shown, question, brief.today
        self._shelf = runtime.shelf
        self._absence: AbsenceCheck | None = None

    def check(self, answer: Text, texts: Sequence[Text], writer: Model | None) -> None:
        """Check the texts and the answer, and have the writer repair the failed claims once.

        Without a writer or a judge, nothing is repaired.
        """
        self._rule_on(answer, texts)
        failed = [
            (t, claim) for t in (answer, *texts) for claim in t.claims if claim.statement.failed
        ]
        if self._judge and writer and failed and self._repair(failed[:_MOST_REPAIRS], writer):
            self._rule_on(answer, texts)

    def verdicts(self, statements: Sequence[Statement], texts: Sequence[Text]) -> list[Statement]:
        """Return claims with their verdicts. A count may rest on a table of one of the texts."""
        heard = self.judge.judged(statements, partial(self._tables, texts))
        return list(map(self._if_in_source, self._with_absence(heard)))

    def _rule_on(self, answer: Text, texts: Sequence[Text]) -> None:
        for text in texts:
            text.claims = self.checker.claims(text.words)
        answer.claims = [self._bottom_line(answer.words, texts[0])] if answer.words else []
        statements = [claim.statement for text in (answer, *texts) for claim in text.claims]
        judged = iter(self.verdicts(statements, texts))
        for text in (answer, *texts):
            text.claims = [claim._replace(statement=next(judged)) for claim in text.claims]

    def _bottom_line(self, words: str, body: Text) -> Placed:
        """Return the answer as a claim. If it cites nothing, it sums up what the body cites."""
        span, said = Span(0, len(words)), self.checker.bare(words)
        for claim in body.claims:
            if claim.statement.text.rstrip(".。") == said.rstrip(".。"):
                return claim._replace(span=span)
        if markers_in(words):
            return self.checker.claim(words, span)
        quotes = list(dict.fromkeys(quote for claim in body.claims for quote in claim.shown))
        return Placed(span, self.checker.examiner.examine(said, quotes[:_QUOTES_FOR_AN_ANSWER]), ())

    def _tables(self, texts: Sequence[Text], claims: Sequence[Statement]) -> list[Table]:
        """Return the tables that counts may rest on, each whole, for as many as there is room.

        They are the passages that the claims cite, the texts' own tables and lists, and the results
        of queries.
        """
        passages = list(dict.fromkeys(quote.passage for quote in self._shown.quotes))
        cited = {(q.passage.source, q.passage.heading) for claim in claims for q in claim.quotes}
        by_place: dict[str, list[str]] = {}
        for passage in passages:
            if passage.code or (passage.source, passage.heading) in cited:
                place = [passage.source, passage.heading, passage.location if passage.code else ""]
                rows = by_place.setdefault(", ".join(filter(None, place)), [])
                rows += [one_line(quote.text) for quote in quotes_of(passage)]
        own = [
            Table("in the text itself", tuple(map(unmarked, rows)), unmarked(header))
            for text in texts
            for header, rows in blocks_of(self._with_failures_marked(text))
        ]
        room = self._judge.limits.window_tokens // 2 if self._judge else 0
        fitting = []
        for table in (*own, *(_table(name, rows) for name, rows in by_place.items())):
            if (size := estimate_tokens("\n".join(table.rows))) <= room:
                fitting.append(table)
                room -= size
        return fitting

    def _with_failures_marked(self, text: Text) -> str:
        heard = [
            claim._replace(statement=self.judge.so_far(claim.statement)) for claim in text.claims
        ]
        return self.checker.marked(text.words, heard, Numbering())

    def _with_absence(self, statements: list[Statement]) -> list[Statement]:
        if not (self._judge and any(found.awaits is Ruling.ABSENCE for found in statements)):
            return statements
        if self._absence is None:
            left = self._limits.task_tokens
            tokens = None if left is None else int(left * _SHARE_FOR_ABSENCE)
            self._absence = AbsenceCheck(self._judge, self._shelf(), self._question, tokens)
        return self._absence.checked(statements)

    def _if_in_source(self, found: Statement) -> Statement:
        if all(map(self.in_source, found.quotes)):
            return found
        return found.ruled(Verdict.UNSUPPORTED, "Its quote was not found in its source.")

    def _repair(self, failed: list[tuple[Text, Placed]], writer: Model) -> bool:
        """Have the writer mend the claims that failed, and return whether it changed any."""
        offered: list[Quote] = []
        lines = []
        for number, (text, (span, found, _)) in enumerate(failed, 1):
            offered += [*found.quotes, *_nearest(found.text, self._shown.quotes, _QUOTES_OFFERED)]
            place = f"(The cell for: {span.label}) " if span.label else ""
            lines.append(f"{number}. {place}{one_line(text.words[span.start : span.end])}")
            lines.append(f"   It is {found.verdict}. {found.reason}")
        values = {
            "question": section("The text replies to", clip(self._question, 300)),
            "quotes": render_evidence(list(dict.fromkeys(offered)), self._shown),
            "claims": "\n".join(lines),
            "today": self._today,
        }
        try:
            reply = ask(
                writer,
                self._limits,
                lambda room: Request(REPAIR, prompt("repair").fit(room, **values), _SCHEMA),
                output_tokens=min(self._limits.reply_tokens, 200 + 120 * len(failed)),
                whole=True,
            )
        except ModelError:
            return False
        said = json_object(reply.text, "claims", cut_off=reply.cut_off) or {}
        mended = {
            number: one_line(as_text(entry["text"]))
            for entry in as_list(said.get("claims"))
            if isinstance(entry, dict) and isinstance(entry.get("text"), str)
            for number in as_numbers(entry.get("claim"))[:1]
            if 1 <= number <= len(failed)
        }
        for number in sorted(mended, reverse=True):  # so that the earlier ones keep their places
            text, claim = failed[number - 1]
            _replace(text, claim.span, mended[number])
        for text in dict.fromkeys(failed[number - 1][0] for number in mended):
            tidied = re.sub(f" {_DROPPED}|{_DROPPED} ?", "", _EMPTY_ITEM.sub("", text.words))
            text.words = re.sub(r"\n{3,}", "\n\n", tidied).strip()
        return bool(mended)


def _table(name: str, lines: Sequence[str]) -> Table:
    """Return a source's lines as a table. If some are a Markdown table, only its rows count."""
    for header, rows in blocks_of("\n".join(lines)):
        others = [line for line in lines if line not in rows and line.strip("|-: ")]
        return Table(name, tuple(rows), "\n".join(dict.fromkeys([*others, header])).strip())
    return Table(name, tuple(lines))


def _replace(text: Text, span: Span, words: str) -> None:
    if span.is_a_cell:
        is_all_of_it = span.start == span.cell and text.words[span.end :].lstrip(" ")[:1] in "|\n"
        words = words.strip("| ").replace("|", "¦") or ("–" if is_all_of_it else "")
    text.words = text.words[: span.start] + (words or _DROPPED) + text.words[span.end :]


def _nearest(said: str, quotes: Sequence[Quote], most: int) -> list[Quote]:
    """Return the sentences that the writer is offered for a claim, and may choose from."""
    wanted = term_set(said)
    return sorted(quotes, key=lambda quote: -len(wanted & term_set(quote.text)))[:most]
