"""This module writes a table as a workbook, a row at a time, with each cell linked to its quote."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import chain, islice
from typing import IO, TYPE_CHECKING, Any

import xlsxwriter

from taskmill.exports import cells, sheets
from taskmill.exports.citations import location, quoted, words
from taskmill.exports.sheets import ENGLISH
from taskmill.exports.worksheet import Field, Look, Sheet
from taskmill_planner.cell_types import CELL_TYPES, in_words
from taskmill_planner.text.strings import unused_name, visible

if TYPE_CHECKING:
    from taskmill.service.cited_rows import CitedRow
    from taskmill.service.views import Cell, Citation, Column, Document, Result, Row, Table

_LONGEST_NOTE = 2000
_MOST_NOTES = 50_000  # notes are held in memory, and the sheet of citations has every quote
_MOST_LINKS = 50_000  # of cells and rows together; Excel allows 65,530, and they are held in memory
_MOST_LINES = 1_048_575  # the most that a sheet holds under its header
_ROWS_THAT_SET_THE_DECIMALS = 200
_MOST_DECIMALS = 12
_NOT_STATED = {
    "read": "Not stated. The whole document was read.",
    "searched": "Not found by search.",
}
_AUDIT = (
    "A reviewer checked cells that were drawn at random. The figures are of the model's values,"
    " before any correction."
)
_MEANINGS: dict[cells.Standing, tuple[str, str]] = {
    "doubted": (
        "Needs a look",
        "It failed its check (see row_reason), or changed since its review (see row_review).",
    ),
    "confirmed": ("Confirmed", "A reviewer confirmed it. row_review has their note."),
    "corrected": (
        "Corrected",
        "A reviewer set it. row_review has their note, and the model's value, to which its quotes"
        " belong.",
    ),
}


def write_workbook(
    file: IO[bytes],
    result: Result,
    table: Table,
    rows: Iterator[CitedRow],
    documents: Iterable[Document],
    names: Mapping[str, str],
) -> None:
    """Write the table and its quotes. `names` has the short names of files, by path."""
    with tempfile.TemporaryDirectory(prefix="taskmill-") as folder:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder})
        book.use_zip64()
        book.set_properties({"created": result.created_at.replace(tzinfo=None)})
        first = list(islice(rows, _ROWS_THAT_SET_THE_DECIMALS))
        has_notes = table.counts.rows * len(table.columns) <= _MOST_NOTES
        kept, excluded = _TableSheet(book, "Table", first, table.columns, has_notes), None
        if table.counts.excluded:
            excluded = _TableSheet(book, "Excluded", first, table.columns[:1], has_notes)
        key = Sheet(book, "Key", ["in the table", "means"], {"means": 100})
        if table.accuracy:
            _write_accuracy(book, table)
        if table.documents is not None:
            _write_checks(book, documents, names)
        quotes = _CitationSheets(book, names)
        for row, citations in chain(first, rows):
            links = quotes.add(row, citations)
            (excluded if excluded and row.state == "excluded" else kept).add(row, citations, links)
        for sheet in (kept.sheet, *([excluded.sheet] if excluded else ()), *quotes.sheets):
            sheet.finish()
        _write_key(key, table, has_every_link=quotes.links <= _MOST_LINKS)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the OSError, as of a full disk


def _write_key(sheet: Sheet, table: Table, *, has_every_link: bool) -> None:
    linked = "Click it to see its quote. For a long text, use the link at the end of its row."
    if not has_every_link:
        linked += (
            f" Only the first {_MOST_LINKS:,} links are made; the sheet Citations has every quote."
        )
    sheet.add([Field("Blue text", Look(is_a_link=True)), linked])
    for standing, (name, meaning) in _MEANINGS.items():
        look = Look(colour=cells.COLOURS[standing], is_bold=standing == "corrected")
        sheet.add([Field(name, look), meaning])
    sheet.add(["An empty cell", "The source doesn't state it, unless row_reason says otherwise."])
    if table.accuracy:
        sheet.add(["The sheet Accuracy", _AUDIT])
    for column in table.columns:
        sheet.add([Field(column.name, Look(is_bold=True)), column.question])
    sheet.finish(filters=False)


def _write_accuracy(book: Any, table: Table) -> None:
    header = ["column", "checked at random", "model was right", "share", "95% interval from", "to"]
    sheet = Sheet(book, "Accuracy", header)
    for name, found in table.accuracy.items():
        shares = [found.right / found.checked if found.checked else None, *found.interval]
        sheet.add([name, found.checked, found.right, *(Field(s, Look("0.0%")) for s in shares)])
    sheet.finish(filters=False)


def _write_checks(book: Any, documents: Iterable[Document], names: Mapping[str, str]) -> None:
    header = ["source", "records", "pages", "pages read", "check", "printed", "extracted", "agrees"]
    sheet, doubted = (
        Sheet(book, "Checks", [*header, "review"]),
        Look(colour=cells.COLOURS["doubted"]),
    )
    for found in documents:
        checks: list[list[Any]] = [
            [c.what, c.printed, c.extracted, Field(c.agrees, Look() if c.agrees else doubted)]
            for c in found.checks
        ]
        source = names.get(found.source, found.source)
        review = f"A reviewer has accepted it. {found.note}".strip() if found.review else None
        for check in checks or [["It prints nothing to check against.", None, None, None]]:
            sheet.add([source, found.records, found.pages, found.pages_read, *check, review])
    sheet.finish()


class _TableSheet:
    def __init__(
        self,
        book: Any,
        name: str,
        first: Sequence[CitedRow],
        columns: Sequence[Column],
        has_notes: bool,
    ) -> None:
        own = sheets.own_names(first)
        header = sheets.with_last_names([*own, *(n for c in columns for n in sheets.names_of(c))])
        header.append(unused_name("quotes", header))
        self._columns = {header.index(column.name, len(own)): column for column in columns}
        self._decimals = {
            column.name: cells.shared_decimals(row.cells.get(column.name) for row, _ in first)
            for column in columns
        }
        self._has_notes, self.sheet = has_notes, Sheet(book, name, header)
        for at, column in self._columns.items():
            self.sheet.cells.write_comment(0, at, visible(column.question))

    def add(self, row: Row, citations: Mapping[int, Citation], links: Mapping[str, str]) -> None:
        values = sheets.own_values(row)
        for column in self._columns.values():
            cell = row.cells.get(column.name)
            values.append(cell and self._field(cell, column, links.get(column.name, "")))
            values += sheets.unit_of(cell, column)
        to_quotes = next((Field("see", link=link) for link in links.values()), None)
        self.sheet.add([*values, *sheets.last_values(row), to_quotes])
        for at, column in self._columns.items() if self._has_notes else ():
            if (cell := row.cells.get(column.name)) and (note := _note(cell, citations)):
                size = {"width": 420, "height": 180}
                self.sheet.cells.write_comment(self.sheet.lines, at, note, size)

    def _field(self, cell: Cell, column: Column, link: str) -> Field:
        kind = CELL_TYPES.get(column.type, CELL_TYPES["text"])
        value = kind.in_a_sheet(tuple(cell.value) if isinstance(cell.value, list) else cell.value)
        form = "yyyy-mm-dd" if isinstance(value, date) else "General"
        if cells.is_a_number(value):
            decimals = max(
                cells.decimals(cell.value, cell.unit), self._decimals[column.name].get(cell.unit, 0)
            )
            whole = "#,##0" if cell.unit else "0"  # without a unit, it may be a year or an id
            if decimals <= _MOST_DECIMALS:
                form = f"{whole}.{'0' * decimals}".rstrip(".")
        standing = cells.standing(cell)
        look = Look(form, standing and cells.COLOURS[standing], is_bold=standing == "corrected")
        return Field(cell.state if cell.state == "redacted" else value, look, link)


class _CitationSheets:
    def __init__(self, book: Any, names: Mapping[str, str]) -> None:
        self._book, self._names, self.links = book, names, 0
        self.sheets = [self._new("Citations")]

    def add(self, row: Row, citations: Mapping[int, Citation]) -> dict[str, str]:
        """Write a row's quotes, and return the link to each cell's first one, by column."""
        links: dict[str, str] = {}
        cited = sum(bool(cell.citations) for cell in row.cells.values())
        self.links += cited + bool(cited)
        subject = in_words(sheets.own_values(row)[0])
        for name, cell in row.cells.items():
            value, state = in_words(cell.value, cell.unit), str(cell.review or cell.state)
            if cell.review == "corrected":  # its quotes are those of the model's value
                value, state = (
                    in_words(cell.was, cell.was_unit),
                    f"corrected to {value or 'not stated'}",
                )
            for found in map(citations.__getitem__, cell.citations):
                if self.sheets[-1].lines == _MOST_LINES:
                    self.sheets.append(self._new(f"Citations {len(self.sheets) + 1}"))
                sheet, source = self.sheets[-1], self._names.get(found.source, found.source)
                line = [found.n, self._names.get(subject, subject), name, value, state, source]
                sheet.add([*line, location(found), words(found, {}, ENGLISH)])
                if name not in links and self.links <= _MOST_LINKS:
                    links[name] = f"'{sheet.name}'!A{sheet.lines + 1}:H{sheet.lines + 1}"
        return links

    def _new(self, name: str) -> Sheet:
        header = ["n", "row", "column", "value", "state", "source", "location", "quote"]
        return Sheet(self._book, name, header, dict.fromkeys(header, 28) | {"quote": 70})


def _note(cell: Cell, citations: Mapping[int, Citation]) -> str:
    review = cells.review_in_words(cell, ENGLISH)
    lines = [f"{review[0].upper()}{review[1:]}."] if review else []
    if cell.review == "corrected":
        lines += ["The model had cited:"] if cell.citations else []
    elif cell.state == "unverified":
        lines.append(f"Unverified. {cell.reason}")
    elif cell.state == "not_stated":
        lines.append(f"{_NOT_STATED[cell.coverage]} {cell.reason}".strip())
    elif cell.reason:
        lines.append(cell.reason)
    for citation in (citations[n] for n in cell.citations):
        lines.append(f"{quoted(citation, {}, ENGLISH)} ({sheets.place_of(citation)})")
    note = visible("\n\n".join(lines))
    return note if len(note) <= _LONGEST_NOTE else f"{note[:_LONGEST_NOTE]}…"
