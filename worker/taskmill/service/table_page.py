"""This module filters and sorts the rows of a table for a page."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from taskmill.store.records import TableState
from taskmill.store.rows import Rows
from taskmill.tables.rows import RowState, StoredRows, TableRow
from taskmill_planner.cell_types import in_words
from taskmill_planner.columns import kept_name
from taskmill_planner.text.strings import folded
from taskmill_planner.types import CellValue, RowSource

SOURCE = "source"  # no column may have this name
AnyState = RowState | Literal["found", "not_stated", "redacted", "unverified"]
_TABLES_KEPT = 8
_TRUTHS = {True: ("yes", "true"), False: ("no", "false")}


class RowSummary(NamedTuple):
    """A row without its quotes."""

    number: int
    state: RowState
    reason: str | None
    values: dict[str, CellValue]  # the source, the list's own columns, and the cells
    states: dict[str, str]  # of the cells
    units: dict[str, str]


class Selection(NamedTuple):
    column: str = ""  # that `value` and a cell's `state` are looked for in; by default, any
    value: str = ""
    state: AnyState | Literal[""] = ""
    sort: str = ""
    descending: bool = False


@dataclass
class _Kept:
    lines: dict[int, RowSummary] = field(default_factory=dict)
    seen: tuple[int, ...] = ()  # the table's counts at the last look
    lock: threading.Lock = field(default_factory=threading.Lock)


class TableBrowser:
    """Keeps summaries of rows, so that a look at a table fetches only those that have changed."""

    def __init__(self) -> None:
        self._kept = lru_cache(_TABLES_KEPT)(lambda objective_id, task_id: _Kept())

    def lines(self, rows: Rows, objective_id: str, table: TableState) -> list[RowSummary]:
        kept = self._kept(objective_id, table.task.id)
        counts = table.count, table.done, table.excluded, table.failed
        with kept.lock:
            is_stable = table.plan.rows in (RowSource.FILES, RowSource.FOLDERS, RowSource.LIST)
            if counts != kept.seen and is_stable:
                worked = rows.worked(objective_id, table)
                stale = [
                    number
                    for number in range(1, table.count + 1)
                    if number not in kept.lines
                    or (number in worked and kept.lines[number].state in ("pending", "failed"))
                ]
                kept.lines |= _lines(
                    StoredRows(rows, objective_id, table).at(stale, with_quotes=False)
                )
            elif counts != kept.seen:  # a new row may be another's duplicate, or many records
                kept.lines = _lines(StoredRows(rows, objective_id, table))
            kept.seen = counts
            return list(kept.lines.values())


def selected(lines: Sequence[RowSummary], selection: Selection) -> list[RowSummary]:
    """Filter and sort rows. Units are kept apart, and empty cells always come last."""
    wanted = folded(selection.value).strip()
    found = [line for line in lines if _matches(line, selection.column, wanted, selection.state)]
    if not (name := selection.sort):
        return found
    filled = [line for line in found if line.values.get(name) is not None]
    filled.sort(
        key=lambda line: (line.units.get(name, ""), _order(line.values[name])),
        reverse=selection.descending,
    )
    return [*filled, *(line for line in found if line.values.get(name) is None)]


def _lines(rows: Iterable[TableRow]) -> dict[int, RowSummary]:
    return {found.number: _line(found) for found in rows}


def _line(found: TableRow) -> RowSummary:
    given = {kept_name(name): value for name, value in (found.subject.entry or {}).items()}
    values = {name: cell.value for name, cell in found.cells.items()}
    return RowSummary(
        number=found.number,
        state=found.state,
        reason=found.reason,
        values={SOURCE: found.source, **given, **values},
        states={name: cell.state for name, cell in found.cells.items()},
        units={name: cell.unit for name, cell in found.cells.items() if cell.unit},
    )


def _matches(line: RowSummary, column: str, wanted: str, state: str) -> bool:
    """Return whether one and the same cell of a row has the value and the state."""
    names = [column] if column else list(line.values)
    if state and state != line.state:
        names = [name for name in names if line.states.get(name) == state]
    return any(not wanted or _holds(line.values.get(name), wanted) for name in names)


def _holds(value: CellValue, wanted: str) -> bool:
    if isinstance(value, bool):
        return wanted in _TRUTHS[value]
    if isinstance(value, int | float):
        return wanted in (str(value), f"{value:,}")
    return value is not None and wanted in folded(in_words(value))


def _order(value: CellValue) -> tuple[bool, float, str]:
    """Return a sort key. Numbers come before text, as a column may hold both."""
    return (
        (True, 0, folded(in_words(value)))
        if isinstance(value, str | tuple)
        else (False, value or 0, "")
    )
