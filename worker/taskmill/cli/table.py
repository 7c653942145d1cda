"""This module prints the first rows of a table."""

import sys
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table as Drawn
from rich.text import Text

from taskmill.exports.cells import value_in_words
from taskmill_planner.text.language import phrases_in
from taskmill_planner.text.strings import shorten, visible

if TYPE_CHECKING:
    from taskmill.service.views import Cell, Table

MOST_ROWS = 40
_LEAST_WIDTH = 12  # of a column
_WIDTH_OF_A_FILE = 200


def show(table: "Table | None") -> None:
    if table is None or not table.rows:
        return
    console = Console(width=None if sys.stdout.isatty() else _WIDTH_OF_A_FILE, highlight=False)
    shown = [
        column for column in table.columns if column.name != table.condition or _is_doubted(table)
    ]
    columns = shown[: max(1, console.width // _LEAST_WIDTH - 2)]
    drawn = Drawn(box=box.SIMPLE_HEAD if console.encoding.startswith("utf") else box.ASCII)
    for name in [
        next(iter(table.rows[0].input or ["source"])),
        *(column.name for column in columns),
    ]:
        drawn.add_column(Text(visible(name)), overflow="fold")
    for row in table.rows:
        label = next(iter(row.input.values())) if row.input else row.source
        cells = [_said(row.cells[column.name]) for column in columns if row.cells] or ["failed"]
        drawn.add_row(*(Text(visible(shorten(str(text), 80))) for text in [label, *cells]))
    console.print(drawn)
    notes = ["– not stated", "? unverified"]
    if any(cell.review for row in table.rows for cell in row.cells.values()):
        notes.append("* set or confirmed by a person")
    if table.counts.rows - table.counts.pending > len(table.rows) or len(columns) < len(shown):
        notes.append("the rest is in table.csv")
    console.print(Text(visible("; ".join(notes))))


def _is_doubted(table: "Table") -> bool:
    """Return whether any row stands in the table though its condition is unverified."""
    cells = (row.cells.get(table.condition or "") for row in table.rows)
    return any(cell and cell.state == "unverified" for cell in cells)


def _said(cell: "Cell") -> str:
    said = {"not_stated": "–", "redacted": "redacted"}.get(cell.state)
    mark = "*" if cell.review else "?" if cell.state == "unverified" else ""
    return f"{said or value_in_words(cell, phrases_in('en'))} {mark}".strip()
