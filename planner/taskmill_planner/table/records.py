"""This module reads all the records of a document, part by part, and checks that none is lost."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, starmap
from typing import NamedTuple

from taskmill_planner.briefs import RowBrief
from taskmill_planner.cell_types import type_of
from taskmill_planner.columns import Cell, TotalCheck
from taskmill_planner.evidence.dates import date_orders
from taskmill_planner.evidence.figures import facts_in, figures
from taskmill_planner.evidence.numbering import quotes_of
from taskmill_planner.evidence.statements import Examiner
from taskmill_planner.llm.replies import json_object
from taskmill_planner.llm.requests import PromptTooLong, Question, Request, ask, first_attempts
from taskmill_planner.llm.templates import section
from taskmill_planner.passages import tokens_of
from taskmill_planner.pictures import pictures_among, with_pictures
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import render_columns, render_origin
from taskmill_planner.runtime import Runtime
from taskmill_planner.table.answers import uncut
from taskmill_planner.table.cells import (
    MOST_QUOTES,
    CellAnswer,
    Draft,
    UnusableReply,
    draft_of,
    judged_cells,
)
from taskmill_planner.table.reading import Document
from taskmill_planner.table.record_replies import (
    FROM_ABOVE,
    SCHEMA,
    Reading,
    Record,
    ReplyReader,
    Unfit,
)
from taskmill_planner.table.totals import Compared, Ledger
from taskmill_planner.text.sizes import clip, estimate_tokens
from taskmill_planner.text.strings import folded, one_line
from taskmill_planner.types import Column, Quote

PURPOSE = "records"
_MOST_REPLY_TOKENS = 8000
_PART_FOR_A_REPLY = 0.4  # as a record may take more tokens than its line
_OPENING_TOKENS, _BEFORE_TOKENS, _AFTER_TOKENS = 300, 200, 400


class Records(NamedTuple):
    rows: list[dict[str, Cell]]
    checks: list[TotalCheck]


class _Source(NamedTuple):
    """A cell's value and the lines that it rests on."""

    value: str
    lines: tuple[int, ...]
    record: str = ""  # tells the judge which one is meant, as a picture shows many


def read_records(runtime: Runtime, brief: RowBrief, document: Document, thing: str) -> Records:
    """Return a document's records. Parts that don't add up are read a second time."""
    reader = _Reader(runtime, brief, document, thing)
    readings = reader.read(dict.fromkeys(reader.parts(), ""))
    ledger = reader.ledger(readings)
    compared = ledger.compared()
    if faults := [one for one in compared if not one.check.agrees]:
        again = reader.ledger(reader.read_again(readings, compared))
        anew = again.compared()
        has_the_checks = len(anew) >= len(compared)  # a reading can't agree by dropping a total
        if has_the_checks and sum(not one.check.agrees for one in anew) < len(faults):
            ledger, compared = again, anew
    return Records(reader.cells(ledger), [one.check for one in compared])


class _Reader:
    def __init__(self, runtime: Runtime, brief: RowBrief, document: Document, thing: str) -> None:
        self._runtime, self._brief, self._thing = runtime, brief, thing
        own = [quote for passage in document.passages for quote in quotes_of(passage)]
        # The references' lines follow the document's, so that records can cite them too.
        self._lines = [*own, *(q for passage in document.references for q in quotes_of(passage))]
        self._end, self._sizes = len(own), list(map(_tokens, own))
        self._pictured = _pictured_pages(own)
        dated = {order: p for p in document.passages for order in date_orders(p.text)}
        self._examiner = Examiner(brief, dated.values)
        self._replies = ReplyReader(brief.columns, self._lines, [p.text for p in dated.values()])
        self._reply_tokens = min(_MOST_REPLY_TOKENS, brief.limits.window_tokens // 3)

    def parts(self) -> Iterator[range]:
        start = 0
        while start < self._end:
            most = int(self._reply_tokens * _PART_FOR_A_REPLY)
            stop = start + max(1, self._fitting(range(start, self._end), most))
            # A page's picture stays in the same part as the page's text.
            if self._pictured.get(stop - 1, range(0)).stop == stop + 1:
                stop += 1
            yield range(start, stop)
            start = stop

    def read(self, parts: Mapping[range, str]) -> list[Reading]:
        """Read some parts, each with its own reminder."""
        if self._runtime.prefetch and len(parts) > 1:
            questions = list(starmap(self._question, parts.items()))
            self._runtime.prefetch(first_attempts(self._brief.limits, questions))
        return [reading for pair in parts.items() for reading in self._read_part(*pair)]

    def read_again(self, readings: list[Reading], compared: list[Compared]) -> list[Reading]:
        """Return the readings, after reading again the parts that a failed check is about.

        If one failed check lies within another, only the narrower one counts.
        """
        faults = [one for one in compared if not one.check.agrees]
        narrow = [one for one in faults if not any(_is_within(o.lines, one.lines) for o in faults)]
        stale = {
            reading.part: _reminder(own)
            for reading in readings
            if (own := [one.check for one in narrow if _overlap(reading.part, one.lines)])
        }
        kept = [reading for reading in readings if reading.part not in stale]
        return sorted([*kept, *self.read(stale)], key=lambda reading: reading.part.start)

    def ledger(self, readings: Sequence[Reading]) -> Ledger:
        return Ledger(self._brief.columns, self._lines, readings)

    def cells(self, ledger: Ledger) -> list[dict[str, Cell]]:
        columns = self._brief.columns
        known: dict[tuple[str, _Source], int] = {}  # a heading is checked once
        drafts: list[Draft] = []
        rows = []
        for record in ledger.records:
            keys = [(c.name, self._source(ledger, record, at)) for at, c in enumerate(columns)]
            for column, key in zip(columns, keys, strict=True):
                if known.setdefault(key, len(drafts)) == len(drafts):
                    cell, claim = self._draft(column, key[1].value, key[1].lines)
                    if column.name in ledger.dated:
                        cell = cell.model_copy(update={"as_of": self._brief.today})
                    drafts.append(Draft(cell, claim and replace(claim, context=key[1].record)))
            rows.append([known[key] for key in keys])
        about = f"Questions on one record of a list: {self._thing}".removesuffix(": ")
        cells = judged_cells(self._runtime, self._examiner, drafts, about)
        return [{c.name: cells[at] for c, at in zip(columns, row, strict=True)} for row in rows]

    def _source(self, ledger: Ledger, record: Record, at: int) -> _Source:
        if record.values[at] == FROM_ABOVE:
            heading = ledger.heading(self._brief.columns[at].name, record.lines[0])
            return _Source(heading.value, (heading.line,)) if heading else _Source("", ())
        if not any(self._lines[line].passage.is_picture for line in record.lines):
            return _Source(record.values[at], record.lines)
        own = "; ".join(value for value in record.values if value not in ("", FROM_ABOVE))
        return _Source(record.values[at], record.lines, f"of the record: {own}")

    def _draft(self, column: Column, said: str, lines: Sequence[int]) -> Draft:
        """Return a cell's draft. A value that stands in the record's lines needs no judge."""
        quotes = [self._lines[at] for at in lines]
        texts = [quote for quote in quotes if not quote.passage.is_picture]
        said = said.replace(";", "\n") if type_of(column).has_items else said
        if column.type == "text" and said and (holding := _holding(said, texts)):
            answer = CellAnswer(said, tuple(holding[:MOST_QUOTES]))
            return Draft(draft_of(self._examiner, column, answer, "read").cell)
        if column.type in ("number", "date"):
            for quote in (q for q in texts if column.type == "date" or _has_the_number(q, said)):
                cell, claim = draft_of(self._examiner, column, CellAnswer(said, (quote,)), "read")
                if claim is None or not claim.failed:
                    return Draft(cell)
        return draft_of(self._examiner, column, CellAnswer(said, tuple(quotes)), "read")

    def _read_part(self, part: range, reminder: str) -> list[Reading]:
        """Read a part. One that is too long, or whose reply is cut off, is read in halves."""
        complaint = ""
        for _ in range(3):
            build, tokens = self._question(part, f"{reminder} {complaint}".strip())
            try:
                reply = ask(self._runtime.model, self._brief.limits, build, output_tokens=tokens)
                if not reply.cut_off:
                    said = json_object(reply.text, "records", "copies") or {}
                    return [self._replies.read(said, part)]
            except Unfit as unfit:
                complaint = f"Your last reply was not taken. {unfit}"
                continue
            except PromptTooLong:
                if len(part) < 2:
                    raise
            if len(part) < 2:
                raise UnusableReply("was cut off before the end of the records in one line")
            middle = len(part) // 2
            halves = part[:middle], part[middle:]
            return [reading for half in halves for reading in self._read_part(half, reminder)]
        raise UnusableReply(f"gave no usable records, three times. {complaint.rstrip('.')}")

    def _question(self, part: range, reminder: str) -> Question:
        brief = self._brief
        start = part.start - self._fitting(range(part.start - 1, -1, -1), _BEFORE_TOKENS, least=1)
        end = part.stop + self._fitting(range(part.stop, self._end), _AFTER_TOKENS, least=1)
        # A page's picture comes with all of its lines, so that no record is taken from both.
        start = min(start, self._pictured.get(part.start, part).start)
        end = max(end, self._pictured.get(part.stop - 1, part).stop)
        opening = range(self._fitting(range(start), _OPENING_TOKENS))
        references = section("The references", self._shown(range(self._end, len(self._lines))))
        messages = prompt("records").fill(
            forms=prompt("cell_forms").text,
            objective=clip(brief.objective, 500),
            thing=f"A record is: {self._thing}\n" if self._thing else "",
            columns=render_columns(brief.columns),
            references=references,
            today=brief.today,
            opening=section("The document's opening", self._shown(opening)),
            before=section("Just before your part", self._shown(range(start, part.start))),
            part=section("Your part", self._shown(part)),
            after=section("Just after it, to finish a record", self._shown(range(part.stop, end))),
            reminder=reminder,
        )
        shared = messages[-1].text.find(references) + len(references) if references else 0
        request = Request(PURPOSE, messages, SCHEMA, can_be_split=True, shared_characters=shared)
        shown = (*range(start, end), *range(self._end, len(self._lines)))
        numbers = {self._lines[at]: at + 1 for at in shown if self._lines[at].passage.is_picture}
        request = with_pictures(request, pictures_among(numbers, "records_pictures"))
        size = sum(self._sizes[part.start : part.stop])
        return Question(partial(uncut, request), min(self._reply_tokens, 1000 + 3 * size))

    def _fitting(self, lines: range, tokens: int, least: int = 0) -> int:
        """Return how many of some lines, from the first on, fit into a number of tokens."""
        for count, at in enumerate(lines):
            if (tokens := tokens - self._sizes[at]) < 0:
                return max(count, least)
        return len(lines)

    def _shown(self, lines: Iterable[int]) -> str:
        shown, place = [], ""
        for at in lines:
            if (origin := render_origin(self._lines[at].passage)) != place:
                shown.append(place := origin)
            shown.append(f"[{at + 1}] {one_line(self._lines[at].text)}")
        return "\n".join(shown)


def _reminder(faults: Sequence[TotalCheck]) -> str:
    said = "; ".join(
        f"the {c.what} is printed as {c.printed}, and came to {c.extracted}" for c in faults[:5]
    )
    return (
        f"A first reading of the document didn't add up: {said}. "
        "Read every line anew, and check which records each total covers. "
        "The document itself may be wrong, so change nothing just to make it add up."
    )


def _tokens(line: Quote) -> int:
    return tokens_of(line.passage) if line.passage.is_picture else estimate_tokens(line.text) + 3


def _pictured_pages(lines: Sequence[Quote]) -> dict[int, range]:
    """Return, for each line of a page that has a picture, all the lines of that page."""
    pages: dict[int, range] = {}
    start = 0
    for _, group in groupby(lines, lambda line: line.passage.page):
        own = list(group)
        page = range(start, start := start + len(own))
        pages |= dict.fromkeys(page, page) if own[-1].passage.is_picture else {}
    return pages


def _has_the_number(line: Quote, said: str) -> bool:
    """Return whether a line itself has a number, and not just its heading or its place."""
    return any(map(facts_in(line.text).states, figures(said)[:1]))


def _holding(said: str, quotes: Sequence[Quote]) -> list[Quote]:
    """Return the quotes that have a text word for word: one of them, or all of them together."""
    wanted = re.compile(rf"(?<!\w){re.escape(folded(one_line(said)))}(?!\w)")
    texts = [folded(one_line(quote.text)) for quote in quotes]
    alone = [quote for quote, text in zip(quotes, texts, strict=True) if wanted.search(text)]
    return alone or (list(quotes) if wanted.search(" ".join(texts)) else [])


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


def _is_within(inner: range, outer: range) -> bool:
    return inner != outer and outer.start <= inner.start and inner.stop <= outer.stop
