"""This module compares a document's records with the totals and running numbers that it prints."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby, pairwise
from typing import NamedTuple

from taskmill_planner.columns import TotalCheck
from taskmill_planner.evidence.figures import facts_in, last_place
from taskmill_planner.table.record_replies import FROM_ABOVE, Heading, Reading, Record, Total
from taskmill_planner.text.numbers import number
from taskmill_planner.types import Column, Quote


class Compared(NamedTuple):
    check: TotalCheck
    lines: range  # of the records that it is about


class Ledger:
    """All the records of a document, with the headings that they take values from."""

    def __init__(
        self, columns: Sequence[Column], lines: Sequence[Quote], readings: Sequence[Reading]
    ) -> None:
        self._places, self._lines = {c.name: at for at, c in enumerate(columns)}, lines
        self.records = list(_each_once(readings))
        self.dated = {column for reading in readings for column in reading.dated}
        self._starts = [record.lines[0] for record in self.records]
        self._numbers = {id(record): n for n, record in enumerate(self.records, 1)}
        self._totals = sorted({total for reading in readings for total in reading.totals})
        self._headings: dict[str, list[Heading]] = defaultdict(list)
        for heading in sorted(heading for reading in readings for heading in reading.headings):
            self._headings[heading.column].append(heading)
        self._groups: dict[str, dict[str, list[Record]]] = {}

    def heading(self, column: str, line: int) -> Heading | None:
        """Return the nearest heading above a line, or else the value that all of them give."""
        headings = self._headings[column]
        if above := bisect_right(headings, line, key=lambda heading: heading.line):
            return headings[above - 1]
        return headings[0] if len({heading.value for heading in headings}) == 1 else None

    def value(self, record: Record, column: str) -> str:
        said = record.values[self._places[column]]
        if said != FROM_ABOVE:
            return said
        heading = self.heading(column, record.lines[0])
        return heading.value if heading else ""

    def compared(self) -> list[Compared]:
        return [*self._with_totals(), *self._with_running_numbers()]

    def _with_totals(self) -> Iterator[Compared]:
        last: dict[str, tuple[int, list[Record]]] = {}  # by column: where its last total stood
        for total in self._totals:
            line, printed = self._lines[total.line], _amount(total.value)
            stated = set(map(abs, facts_in(line.text).values))
            if printed is None or not (line.passage.is_picture or abs(printed) in stated):
                continue
            start, earlier = last.get(total.column, (0, []))
            end = bisect_right(self._starts, total.line)
            records = self._covered(total) or self.records[start:end] * (total.covers == "section")
            if total.covers == "page":
                since = self.records[start:end]
                records = [r for r in since if self._page(r.lines[0]) == self._page(total.line)]
            if total.covers == "section" and not records and printed:
                records = earlier  # with no new records, this total repeats the last one
            last[total.column] = end, records
            amounts = (
                _amount(self.value(r, total.column) if total.column else "1") for r in records
            )
            found = sum(filter(None, amounts), Decimal())
            what = f"total of {total.column}" if total.column else "number of records"
            check = TotalCheck(
                what=_placed(what, line),
                printed=_plain(printed),
                extracted=_plain(found),
                agrees=abs(found - printed) * 2 <= last_place(printed),
                column=total.column,
                records=_runs([self._numbers[id(record)] for record in records if total.column]),
                tolerance=float(last_place(printed) / 2),
            )
            first = records[0].lines[0] if records else total.line
            final = records[-1].lines[0] if records else total.line
            yield Compared(check, range(min(first, total.line), max(final, total.line) + 1))

    def _page(self, line: int) -> int:
        return self._lines[line].passage.page

    def _covered(self, total: Total) -> list[Record]:
        if total.covers not in self._places:
            return self.records if total.covers == "document" else []
        if total.covers not in self._groups:
            self._groups[total.covers] = defaultdict(list)
            for record in self.records:
                self._groups[total.covers][self.value(record, total.covers)].append(record)
        if heading := self.heading(total.covers, total.line):
            return self._groups[total.covers][heading.value]
        above = self.records[: bisect_right(self._starts, total.line)][-1:]
        return self._groups[total.covers][self.value(above[0], total.covers)] if above else []

    def _with_running_numbers(self) -> Iterator[Compared]:
        """Compare each run of rising numbers with how many records it has."""
        runs: list[list[Record]] = []
        for record in self.records:
            if record.running_number.isdecimal():
                if not runs or _running(record) < max(2, _running(runs[-1][-1])):
                    runs.append([])
                runs[-1].append(record)
        for run in (run for run in runs if len(run) > 1):
            first, last = _running(run[0]), _running(run[-1])
            faults = [pair for pair in pairwise(run) if _running(pair[1]) != _running(pair[0]) + 1]
            start, end = (faults[0][0], faults[-1][1]) if faults else (run[0], run[-1])
            before, after = run[0].lines[0] - 1, max(run[-1].lines) + 1
            if self._is_a_missed_row(before, run[0], first - 1):
                first, start, faults = first - 1, run[0], [*faults, (run[0], run[0])]
            if self._is_a_missed_row(after, run[-1], last + 1):
                last, end, faults = last + 1, run[-1], [*faults, (run[-1], run[-1])]
            what = f"running numbers {first} to {last}"
            check = TotalCheck(
                what=_placed(what, self._lines[start.lines[0]]),
                printed=last - first + 1,
                extracted=len(run),
                agrees=not faults,
            )
            yield Compared(check, range(start.lines[0], end.lines[0] + 1))

    def _is_a_missed_row(self, at: int, beside: Record, number: int) -> bool:
        """Return whether a line is a table row like the record's, but with this running number."""
        if not 0 <= at < len(self._lines) or at in self._starts:
            return False
        own, theirs = (self._lines[line].text.split("|") for line in (at, beside.lines[0]))
        mark = re.compile(rf"(?<![\d.,]){_running(beside)}(?=\W*$)")
        expected = (mark.sub(str(number), cell) for cell in theirs if mark.search(cell))
        return len(own) == len(theirs) > 2 and next(expected, None) in own


def _each_once(readings: Sequence[Reading]) -> Iterator[Record]:
    """Yield each record once, though one that spans two parts may have been read in both."""
    cited: set[int] = set()
    for reading in readings:
        for record in reading.records:
            if record.lines[0] >= reading.part.start or record.lines[0] not in cited:
                yield record
        cited = {line for record in reading.records for line in record.lines}


def _runs(numbers: Sequence[int]) -> tuple[tuple[int, int], ...]:
    """Return the first and last number of each run of consecutive numbers."""
    groups = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    return tuple((run[0][1], run[-1][1]) for run in (list(group) for _, group in groups))


def _placed(what: str, line: Quote) -> str:
    return f"{what} ({line.location})" if line.location else what


def _amount(said: str) -> Decimal | None:
    read = number(said) or number(said.partition(" ")[0])
    digits = read and (read.by_point or read.by_comma)
    return Decimal(digits) if digits else None


def _running(record: Record) -> int:
    return int(record.running_number[:18])


def _plain(amount: Decimal) -> int | float:
    return int(amount) if amount == amount.to_integral_value() else float(amount)
