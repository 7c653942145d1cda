"""A table as CSV and as a workbook. Text that looks like a formula stays text."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping
from datetime import date
from typing import TYPE_CHECKING, Any

import xlsxwriter

from taskmill.tools.data.formatting import spreadsheet_text
from taskmill_planner.cell_types import CELL_TYPES
from taskmill_planner.text.strings import one_line, visible

if TYPE_CHECKING:
    from taskmill.service.views import Cell, Citation, Column, Result, Row, Table

_LONGEST_NOTE = 2000
_WIDEST_COLUMN = 45
_NOT_STATED = {
    "read": "Not stated. The whole document was read.",
    "searched": "Not found by search.",
}


def as_csv(result: Result, table: Table) -> bytes:
    """Return the table with its quotes. Rows that are excluded come last."""
    citations = {citation.n: citation for citation in result.citations}
    ends = ("", "_state", "_quote", "_location")
    writer = csv.writer(text := io.StringIO())
    header = [*_own_names(table), *(c.name + end for c in table.columns for end in ends)]
    writer.writerow(map(spreadsheet_text, [*header, "row_state", "row_reason"]))
    for row in sorted(table.rows, key=lambda row: row.state == "excluded"):
        values = _own_values(row)
        for column in table.columns:
            values += _beside_its_quotes(row.cells.get(column.name), citations)
        writer.writerow(_for_csv(value) for value in [*values, row.state, _doubts(row)])
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel assumes a local encoding


def as_workbook(result: Result, table: Table) -> bytes:
    """Return the table and its quotes. Rows that are excluded have a sheet of their own."""
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    book = xlsxwriter.Workbook(file := io.BytesIO(), options)
    book.set_properties({"created": result.created_at.replace(tzinfo=None)})
    citations, own = {citation.n: citation for citation in result.citations}, _own_names(table)
    kept = [row for row in table.rows if row.state != "excluded"]
    _table_sheet(book, "Table", own, table.model_copy(update={"rows": kept}), citations)
    if excluded := [row for row in table.rows if row.state == "excluded"]:
        why = table.model_copy(update={"rows": excluded, "columns": table.columns[:1]})
        _table_sheet(book, "Excluded", own, why, citations)
    _citation_sheet(book, table, citations)
    book.close()
    return file.getvalue()


def _own_names(table: Table) -> list[str]:
    """Return the names of a list's own columns, or that of the column which names each row."""
    names = table.rows[0].input or ["source"]
    return [f"{name} (given)" if name in ("row_state", "row_reason") else name for name in names]


def _own_values(row: Row) -> list[Any]:
    return list(row.input.values()) if row.input else [row.source]


def _beside_its_quotes(cell: Cell | None, citations: Mapping[int, Citation]) -> list[Any]:
    if cell is None:
        return [None] * 4
    cited = [citations[n] for n in cell.citations]
    places = dict.fromkeys(", ".join(filter(None, [c.source, c.location])) for c in cited)
    where = "; ".join(places) or (_NOT_STATED[cell.coverage] if cell.state == "not_stated" else "")
    return [cell.value, cell.state, " […] ".join(one_line(c.quote) for c in cited), where]


def _doubts(row: Row) -> str:
    doubted = [f"{name}: {c.reason}" for name, c in row.cells.items() if c.state == "unverified"]
    return " ".join(filter(None, [_remark(row), *doubted]))


def _remark(row: Row) -> str | None:
    names = f"Also known as {', '.join(row.other_names)}." if row.other_names else None
    return " ".join(filter(None, [row.reason, names])) or None


def _for_csv(value: Any) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return spreadsheet_text(visible(value)) if isinstance(value, str) else value


def _sheet(book: Any, name: str, header: list[str], rows: int, widths: list[int]) -> Any:
    sheet = book.add_worksheet(name)
    sheet.write_row(0, 0, header, book.add_format({"bold": True, "bg_color": "#E3EBFB"}))
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, rows, len(header) - 1)
    for at, width in enumerate(widths):
        sheet.set_column(at, at, min(max(width, len(header[at]) + 3), _WIDEST_COLUMN * 2))
    return sheet


def _table_sheet(
    book: Any, name: str, own: list[str], table: Table, citations: Mapping[int, Citation]
) -> None:
    header = [*own, *(column.name for column in table.columns), "row_state", "row_reason"]
    values = [
        [
            *_own_values(row),
            *(_typed(row.cells.get(c.name), c) for c in table.columns),
            row.state,
            _remark(row),
        ]
        for row in table.rows
    ]
    longest = [
        max(len(str(value or "")) for value in column)
        for column in zip(header, *values, strict=True)
    ]
    sheet = _sheet(book, name, header, len(values), [min(n + 2, _WIDEST_COLUMN) for n in longest])
    looks = {
        (is_a_date, is_doubted): book.add_format(
            {
                "num_format": "yyyy-mm-dd" if is_a_date else "General",
                "valign": "top",
                "text_wrap": True,
            }
            | ({"bg_color": "#FFE2B8"} if is_doubted else {})
        )
        for is_a_date in (False, True)
        for is_doubted in (False, True)
    }
    for at, column in enumerate(table.columns, len(own)):
        sheet.write_comment(0, at, column.question)
    for line, (row, written) in enumerate(zip(table.rows, values, strict=True), 1):
        cells = {at: row.cells.get(c.name) for at, c in enumerate(table.columns, len(own))}
        for at, value in enumerate(written):
            cell = cells.get(at)
            look = looks[isinstance(value, date), cell is not None and cell.state == "unverified"]
            _write(sheet, line, at, value, look)
            if cell:
                sheet.write_comment(line, at, _note(cell, citations), {"width": 420, "height": 180})


def _citation_sheet(book: Any, table: Table, citations: Mapping[int, Citation]) -> None:
    lines = [
        [
            n,
            _own_values(row)[0],
            name,
            cell.value,
            cell.state,
            c.source,
            c.location,
            one_line(c.quote),
        ]
        for row in table.rows
        for name, cell in row.cells.items()
        for n in cell.citations
        if (c := citations[n])
    ]
    header = ["n", "row", "column", "value", "state", "source", "location", "quote"]
    sheet = _sheet(book, "Citations", header, len(lines), [7, 28, 16, 22, 11, 28, 20, 90])
    look = book.add_format({"valign": "top", "text_wrap": True})
    for number, line in enumerate(lines, 1):
        for at, value in enumerate(line):
            _write(sheet, number, at, value, look)


def _write(sheet: Any, row: int, column: int, value: Any, look: Any) -> None:
    """Write a cell. Text is written as such, as `write` would take "{=1+1}" for a formula."""
    if isinstance(value, str):
        sheet.write_string(row, column, visible(value), look)
    else:
        sheet.write(row, column, value, look)


def _typed(cell: Cell | None, column: Column) -> Any:
    kind = CELL_TYPES.get(column.type, CELL_TYPES["text"])
    return kind.in_a_sheet(cell.value) if cell else None


def _note(cell: Cell, citations: Mapping[int, Citation]) -> str:
    lines = [f"Unverified. {cell.reason}"] if cell.state == "unverified" else []
    if cell.state == "not_stated":
        lines.append(f"{_NOT_STATED[cell.coverage]} {cell.reason}".strip())
    for citation in (citations[n] for n in cell.citations):
        place = ", ".join(filter(None, [citation.source, citation.location]))
        lines.append(f"“{one_line(citation.quote)}” ({place})")
    return visible("\n\n".join(lines))[:_LONGEST_NOTE]
