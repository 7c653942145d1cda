"""This module writes a table as CSV or as a workbook, a row at a time.

Text that looks like a formula stays text.
"""

from __future__ import annotations

import codecs
import csv
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import chain, islice
from typing import IO, TYPE_CHECKING, Any

import xlsxwriter

from taskmill.tools.data.formatting import spreadsheet_text
from taskmill_planner.cell_types import CELL_TYPES, in_words
from taskmill_planner.text.strings import one_line, visible

if TYPE_CHECKING:
    from taskmill.service.cited_rows import CitedRow
    from taskmill.service.views import Cell, Citation, Column, Document, Result, Row, Table

_LONGEST_NOTE = 2000
_MOST_NOTES = 50_000  # as they are held in memory; the sheet of citations has every quote
_MOST_LINES = 1_048_575  # that a sheet holds under its header
_WIDEST_COLUMN = 45
_WRAPPED = {"valign": "top", "text_wrap": True}
_NOT_STATED = {
    "read": "Not stated. The whole document was read.",
    "searched": "Not found by search.",
}


def write_csv(file: IO[bytes], table: Table, rows: Iterator[CitedRow]) -> None:
    """Write the table with its quotes. Rows that are excluded come last."""
    first = list(islice(rows, 1))
    header = [
        *_own_names(first),
        *(n for c in table.columns for n in _names(c, "_state", "_quote", "_location")),
    ]
    file.write(codecs.BOM_UTF8)  # without the mark, Excel assumes a local encoding
    with tempfile.TemporaryFile() as rest:
        kept, excluded = (csv.writer(codecs.getwriter("utf-8")(part)) for part in (file, rest))
        kept.writerow(map(spreadsheet_text, [*header, "row_state", "row_reason"]))
        for row, citations in chain(first, rows):
            values = _own_values(row)
            for column in table.columns:
                cell = row.cells.get(column.name)
                values += [cell and cell.value, *_unit(cell, column), *_evidence(cell, citations)]
            writer = excluded if row.state == "excluded" else kept
            writer.writerow(_for_csv(value) for value in [*values, row.state, _doubts(row)])
        rest.seek(0)
        shutil.copyfileobj(rest, file)


def write_workbook(
    file: IO[bytes],
    result: Result,
    table: Table,
    rows: Iterator[CitedRow],
    documents: Iterable[Document],
) -> None:
    """Write the table and its quotes. Rows that are excluded have a sheet of their own."""
    with tempfile.TemporaryDirectory(prefix="taskmill-") as folder:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder})
        book.use_zip64()
        book.set_properties({"created": result.created_at.replace(tzinfo=None)})
        first = list(islice(rows, 1))
        own, has_notes = _own_names(first), table.counts.rows * len(table.columns) <= _MOST_NOTES
        kept, excluded = _TableSheet(book, "Table", own, table.columns, has_notes), None
        if table.counts.excluded:
            excluded = _TableSheet(book, "Excluded", own, table.columns[:1], has_notes)
        if table.documents is not None:
            _write_checks(book, documents)
        quotes = _CitationSheets(book)
        for row, citations in chain(first, rows):
            (excluded if excluded and row.state == "excluded" else kept).add(row, citations)
            quotes.add(row, citations)
        for sheet in (kept.sheet, *([excluded.sheet] if excluded else ()), *quotes.sheets):
            sheet.finish()
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the OSError, as of a full disk


def _own_names(rows: Sequence[CitedRow]) -> list[str]:
    """Return the names of a list's own columns, or that of the column which names each row."""
    names = (rows[0][0].input if rows else None) or ["source"]
    return [f"{name} (given)" if name in ("row_state", "row_reason") else name for name in names]


def _own_values(row: Row) -> list[Any]:
    return list(row.input.values()) if row.input else [row.source]


def _has_units(column: Column) -> bool:
    return column.type in CELL_TYPES and CELL_TYPES[column.type].has_units


def _names(column: Column, *ends: str) -> list[str]:
    return [column.name + end for end in ("", *["_unit"] * _has_units(column), *ends)]


def _unit(cell: Cell | None, column: Column) -> list[str | None]:
    return [cell.unit if cell else None] * _has_units(column)


def _write_checks(book: Any, documents: Iterable[Document]) -> None:
    header = ["source", "records", "pages", "pages read", "check", "printed", "extracted", "agrees"]
    sheet = _Sheet(book, "Checks", header, _WIDEST_COLUMN)
    for found in documents:
        checks = [[c.what, c.printed, c.extracted, in_words(c.agrees)] for c in found.checks]
        for check in checks or [["It prints nothing to check against."]]:
            line = [found.source, found.records, found.pages, found.pages_read, *check]
            sheet.add((value, None) for value in line)
    sheet.finish()


def _evidence(cell: Cell | None, citations: Mapping[int, Citation]) -> list[Any]:
    if cell is None:
        return [None] * 3
    cited = [citations[n] for n in cell.citations]
    places = dict.fromkeys(", ".join(filter(None, [c.source, c.location])) for c in cited)
    where = "; ".join(places) or (_NOT_STATED[cell.coverage] if cell.state == "not_stated" else "")
    return [cell.state, " […] ".join(one_line(c.quote) for c in cited), where]


def _doubts(row: Row) -> str:
    doubted = [f"{name}: {c.reason}" for name, c in row.cells.items() if c.state == "unverified"]
    return " ".join(filter(None, [_remark(row), *doubted]))


def _remark(row: Row) -> str | None:
    names = f"Also known as {', '.join(row.other_names)}." if row.other_names else None
    return " ".join(filter(None, [row.reason, names])) or None


def _for_csv(value: Any) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    value = in_words(value) if isinstance(value, list) else value
    return spreadsheet_text(visible(value)) if isinstance(value, str) else value


class _Sheet:
    """A sheet whose lines are written in order, and whose columns are as wide as their values."""

    def __init__(self, book: Any, name: str, header: Sequence[str], widest: int) -> None:
        self.cells, self.lines = book.add_worksheet(name), 0
        self._widest, self._widths = widest, [len(title) + 3 for title in header]
        look = book.add_format({"bold": True, "bg_color": "#E3EBFB"})
        for at, title in enumerate(header):
            self.cells.write_string(0, at, title, look)
        self.cells.freeze_panes(1, 1)

    def add(self, values: Iterable[tuple[Any, Any]]) -> None:
        """Write a line of values, each with its format."""
        self.lines += 1
        for at, (value, look) in enumerate(values):
            self._widths[at] = max(self._widths[at], min(len(str(value or "")) + 2, self._widest))
            if isinstance(value, str):  # `write` would take "{=1+1}" for a formula
                self.cells.write_string(self.lines, at, visible(value), look)
            else:
                self.cells.write(self.lines, at, value, look)

    def finish(self) -> None:
        self.cells.autofilter(0, 0, self.lines, len(self._widths) - 1)
        for at, width in enumerate(self._widths):
            self.cells.set_column(at, at, width)


class _TableSheet:
    def __init__(
        self, book: Any, name: str, own: list[str], columns: Sequence[Column], has_notes: bool
    ) -> None:
        header = [*own, *(name for c in columns for name in _names(c)), "row_state", "row_reason"]
        self._columns = {header.index(column.name, len(own)): column for column in columns}
        self._has_notes = has_notes
        self.sheet = _Sheet(book, name, header, _WIDEST_COLUMN)
        self._looks = {
            (is_a_date, is_doubted): book.add_format(
                {"num_format": "yyyy-mm-dd" if is_a_date else "General", **_WRAPPED}
                | ({"bg_color": "#FFE2B8"} if is_doubted else {})
            )
            for is_a_date in (False, True)
            for is_doubted in (False, True)
        }
        for at, column in self._columns.items():
            self.sheet.cells.write_comment(0, at, column.question)

    def add(self, row: Row, citations: Mapping[int, Citation]) -> None:
        cells = {at: row.cells.get(column.name) for at, column in self._columns.items()}
        pairs = zip(cells.values(), self._columns.values(), strict=True)
        typed = [value for pair in pairs for value in (_typed(*pair), *_unit(*pair))]
        doubted = {at for at, cell in cells.items() if cell and cell.state == "unverified"}
        self.sheet.add(
            (value, self._looks[isinstance(value, date), at in doubted])
            for at, value in enumerate([*_own_values(row), *typed, row.state, _remark(row)])
        )
        for at, cell in cells.items() if self._has_notes else ():
            if cell:
                note, size = _note(cell, citations), {"width": 420, "height": 180}
                self.sheet.cells.write_comment(self.sheet.lines, at, note, size)


class _CitationSheets:
    def __init__(self, book: Any) -> None:
        self._book, self._look = book, book.add_format(_WRAPPED)
        self.sheets = [self._new("Citations")]

    def add(self, row: Row, citations: Mapping[int, Citation]) -> None:
        for name, cell in row.cells.items():
            for found in map(citations.__getitem__, cell.citations):
                if self.sheets[-1].lines == _MOST_LINES:
                    self.sheets.append(self._new(f"Citations {len(self.sheets) + 1}"))
                line = [
                    found.n,
                    _own_values(row)[0],
                    name,
                    in_words(cell.value, cell.unit),
                    cell.state,
                ]
                line += [found.source, found.location, one_line(found.quote)]
                self.sheets[-1].add((value, self._look) for value in line)

    def _new(self, name: str) -> _Sheet:
        header = ["n", "row", "column", "value", "state", "source", "location", "quote"]
        return _Sheet(self._book, name, header, 2 * _WIDEST_COLUMN)


def _typed(cell: Cell | None, column: Column) -> Any:
    kind = CELL_TYPES.get(column.type, CELL_TYPES["text"])
    if cell is None or cell.state == "redacted":
        return cell and cell.state
    return kind.in_a_sheet(tuple(cell.value) if isinstance(cell.value, list) else cell.value)


def _note(cell: Cell, citations: Mapping[int, Citation]) -> str:
    lines = [f"Unverified. {cell.reason}"] if cell.state == "unverified" else []
    if cell.state == "not_stated":
        lines.append(f"{_NOT_STATED[cell.coverage]} {cell.reason}".strip())
    elif cell.reason and not lines:
        lines.append(cell.reason)
    for citation in (citations[n] for n in cell.citations):
        place = ", ".join(filter(None, [citation.source, citation.location]))
        lines.append(f"“{one_line(citation.quote)}” ({place})")
    return visible("\n\n".join(lines))[:_LONGEST_NOTE]
