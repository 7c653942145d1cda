"""This module defines a sheet's row, and sorts cells into gaps, numbers, dates and text."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from taskmill.documents.tables.columns import is_gap
from taskmill_planner.text.dates import moment
from taskmill_planner.text.numbers import number

CellKind = Literal["gap", "number", "date", "text"]


class Row(NamedTuple):
    number: int
    cells: tuple[str, ...]
    shown: tuple[str, ...] = ()  # the cells as a spreadsheet shows them, if that differs
    spans: tuple[range, ...] = ()  # the columns of each cell that is merged across several
    is_bold: bool = False

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    def covering(self, index: int) -> str:
        """Return the text of the cell at the index, or of the merged cell that covers it."""
        return self.cell(next((span.start for span in self.spans if index in span), index))


def kind_of(cell: str) -> CellKind:
    if is_gap(cell):
        return "gap"
    return "number" if number(cell) else "date" if moment(cell) else "text"


def is_year(cell: str) -> bool:
    return len(cell) == 4 and cell.isdecimal() and cell.startswith(("19", "20"))


def typed_columns(rows: Sequence[Row]) -> dict[int, CellKind]:
    """Return the kind of each column that holds mostly numbers or mostly dates, by index."""
    found: dict[int, CellKind] = {}
    for index in range(max((len(row.cells) for row in rows), default=0)):
        kinds = [kind for row in rows if (kind := kind_of(row.cell(index))) != "gap"]
        for kind in set(kinds) - {"text"}:
            if kinds.count(kind) * 2 > len(kinds):
                found[index] = kind
    return found
