"""This module reads what the model says of one part of a document that is a list of records."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from taskmill_planner.evidence.dates import stated_dates
from taskmill_planner.llm.replies import as_list, as_numbers, as_text
from taskmill_planner.llm.requests import INTEGER, STRING, array_of, object_schema
from taskmill_planner.table.cells import by_name
from taskmill_planner.text.numbers import number
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Column, Quote

FROM_ABOVE = "^"
SCHEMA = object_schema(
    headings=array_of(object_schema(at=INTEGER, column=STRING, value=STRING)),
    records=array_of(object_schema(at=array_of(INTEGER), values=array_of(STRING))),
    copies=array_of(
        object_schema(first=INTEGER, last=INTEGER, labels=array_of(STRING), units=array_of(STRING))
    ),
    totals=array_of(object_schema(at=INTEGER, column=STRING, value=STRING, covers=STRING)),
    dated=array_of(STRING),
)


class Unfit(Exception):
    """The reply can't be used. The message tells the model why."""


class Record(NamedTuple):
    lines: tuple[int, ...]  # positions in the document, starting with that of its first line
    values: tuple[str, ...]  # one for each column
    running_number: str = ""


class Heading(NamedTuple):
    line: int
    column: str
    value: str


class Total(NamedTuple):
    line: int
    column: str  # empty if it counts the records
    value: str
    covers: str  # "document", "section", "page", or the name of a column


class Reading(NamedTuple):
    """What was read from one part."""

    part: range
    records: list[Record]
    headings: list[Heading]
    totals: list[Total]
    dated: frozenset[str]  # the columns whose values depend on the day


class ReplyReader:
    def __init__(
        self, columns: Sequence[Column], lines: Sequence[Quote], dated: Sequence[str]
    ) -> None:
        """Set up for a document. `dated` has texts of it that show the order of day and month."""
        self._columns, self._lines, self._dated = columns, lines, dated
        self._names = by_name(columns)

    def read(self, said: dict[str, Any], part: range) -> Reading:
        if not any(isinstance(said.get(field), list) for field in ("records", "copies")):
            raise Unfit("It could not be read. Reply with the JSON alone.")
        records = [self._record(entry) for entry in _entries(said, "records")]
        records += [found for entry in _entries(said, "copies") for found in self._copied(entry)]
        own = [found for found in records if any(line in part for line in found.lines)]
        headings = [
            Heading(line, name, _text(entry, "value"))
            for line, name, entry in self._placed(said, "headings", part)
            if name
        ]
        places = [(heading.line, heading.column) for heading in set(headings)]
        if len(set(places)) < len(places):
            raise Unfit('One line has two headings for a column. Write those values out, not "^".')
        totals = [
            Total(line, name, _text(entry, "value"), self._name(entry, "covers") or _covers(entry))
            for line, name, entry in self._placed(said, "totals", part)
            if name or not _text(entry, "column")
        ]
        dated = {
            self._names.get(as_text(name).casefold(), "") for name in as_list(said.get("dated"))
        }
        own.sort(key=lambda found: found.lines[0])
        return Reading(part, own, headings, totals, frozenset(dated))

    def _placed(
        self, said: dict[str, Any], field: str, part: range
    ) -> Iterator[tuple[int, str, dict[str, Any]]]:
        for entry in _entries(said, field):
            for line in self._positions(entry.get("at"))[:1]:
                if line in part:
                    yield line, self._name(entry, "column"), entry

    def _name(self, entry: dict[str, Any], field: str) -> str:
        return self._names.get(_text(entry, field).casefold(), "")

    def _positions(self, numbers: object) -> list[int]:
        return [n - 1 for n in as_numbers(numbers) if 1 <= n <= len(self._lines)]

    def _record(self, entry: dict[str, Any]) -> Record:
        if not (lines := self._positions(entry.get("at"))):
            raise Unfit('A record has no numbers of lines in "at".')
        *values, running = self._one_each(entry, "values")
        return Record(tuple(lines), tuple(values), running)

    def _one_each(self, entry: dict[str, Any], field: str) -> list[str]:
        given, count = entry.get(field), len(self._columns)
        if not isinstance(given, list) or len(given) not in (count, count + 1):
            raise Unfit(f'Each "{field}" must have {count + 1} entries.')
        return [*(one_line(as_text(value)) for value in given), ""][: count + 1]

    def _copied(self, entry: dict[str, Any]) -> Iterator[Record]:
        *labels, running = self._one_each(entry, "labels")
        units = [*map(as_text, as_list(entry.get("units"))), *[""] * len(labels)]
        ends = [*self._positions(entry.get("first")), *self._positions(entry.get("last"))]
        if len(ends) != 2 or ends[0] > ends[1]:
            raise Unfit('A copy needs the numbers "first" and "last".')
        rows = {at: _labelled(self._lines[at].text) for at in range(ends[0], ends[1] + 1)}
        copied = {label for label in labels if label not in ("", FROM_ABOVE)}
        if missing := copied.difference(*rows.values()):
            raise Unfit(f'No line of a run has the label "{min(missing)}".')
        for label, column in zip(labels, self._columns, strict=True):
            read = (number(row.get(label, "")) for row in rows.values() if column.type == "number")
            if len({found.unit for found in read if found and found.unit}) > 1:
                raise Unfit(f'The units of "{label}" differ within a run. Write those records out.')
        for at, row in rows.items():
            if copied.isdisjoint(row):
                raise Unfit(f"Line {at + 1} is in a run, and has none of its labels.")
            values = (
                label if label == FROM_ABOVE else self._typed(row.get(label, ""), column, unit, at)
                for label, column, unit in zip(labels, self._columns, units, strict=False)
            )
            yield Record((at,), tuple(values), row.get(running, ""))

    def _typed(self, text: str, column: Column, unit: str, at: int) -> str:
        """Return a copied value in the form that a model would give. Code never guesses at one."""
        forms = {text}
        if text and column.type == "number":
            read = number(text)
            forms = set(filter(None, [read.by_point, read.by_comma])) if read else set()
            if read and len(forms) > 1 and (decimal := self._decimal_sign(at)):
                forms = {str(read.value(decimal))}
            forms = {f"{form} {unit or (read.unit if read else '')}".strip() for form in forms}
        elif text and column.type == "date":
            forms = set(stated_dates([text], self._dated))
        if len(forms) != 1:
            raise Unfit(f'Code can\'t read "{text}" in line {at + 1}. Write those records out.')
        return forms.pop()

    def _decimal_sign(self, at: int) -> str:
        """Return the decimal sign, if the numbers around a line all show the same one."""
        lines = self._lines[max(0, at - 20) : at + 20]
        values = (value for line in lines for value in _labelled(line.text).values())
        read = filter(None, map(number, values))
        signs = {"." if n.by_point else "," for n in read if not (n.by_point and n.by_comma)}
        return signs.pop() if len(signs) == 1 else ""


def _entries(said: dict[str, Any], field: str) -> list[dict[str, Any]]:
    return [entry for entry in as_list(said.get(field)) if isinstance(entry, dict)]


def _text(entry: dict[str, Any], field: str) -> str:
    return one_line(as_text(entry.get(field)))


def _covers(entry: dict[str, Any]) -> str:
    said = _text(entry, "covers").lower()
    return said if said in ("document", "page") else "section"


def _labelled(line: str) -> dict[str, str]:
    cells = (cell.partition(": ") for cell in re.split(r" \| ", line.strip().strip("|").strip()))
    return {label: value for label, is_labelled, value in cells if is_labelled}
