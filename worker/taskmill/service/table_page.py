"""A table as a page shows it: filtered, sorted, and a few rows at a time."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from taskmill.store.rows import Row, Rows, Subject
from taskmill_planner.columns import CellValue, kept_name
from taskmill_planner.text.strings import folded

SOURCE = "source"  # no column may have this name
RowState = Literal["pending", "done", "failed"]
AnyState = RowState | Literal["found", "not_stated", "unverified"]
_TABLES_KEPT = 8
_TRUTHS = {True: ("yes", "true"), False: ("no", "false")}


class RowSummary(NamedTuple):
    """A row without its quotes."""

    number: int
    state: RowState
    reason: str | None
    values: dict[str, CellValue]  # the source, the list's own columns, and the cells
    states: dict[str, str]  # of the cells


class Selection(NamedTuple):
    column: str = ""  # that `value` and a cell's `state` are looked for in; by default, any
    value: str = ""
    state: AnyState | Literal[""] = ""
    sort: str = ""
    descending: bool = False


@dataclass
class _Kept:
    lines: dict[int, RowSummary] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


class TableBrowser:
    """A row never changes once it is worked, so only the new ones are fetched at each look."""

    def __init__(self) -> None:
        self._kept = lru_cache(_TABLES_KEPT)(lambda objective_id: _Kept())

    def lines(self, rows: Rows, objective_id: str, count: int) -> list[RowSummary]:
        kept, worked = self._kept(objective_id), rows.worked(objective_id)
        with kept.lock:
            stale = [
                number
                for number in range(1, count + 1)
                if number not in kept.lines
                or (number in worked and kept.lines[number].state == "pending")
            ]
            for number, (subject, row) in zip(stale, rows.some(objective_id, stale), strict=True):
                kept.lines[number] = _line(number, subject, row)
            return list(kept.lines.values())


def selected(lines: Sequence[RowSummary], selection: Selection) -> list[RowSummary]:
    """Empty cells come last, whichever way it is sorted."""
    wanted = folded(selection.value).strip()
    found = [line for line in lines if _matches(line, selection.column, wanted, selection.state)]
    if not (name := selection.sort):
        return found
    filled = [line for line in found if line.values.get(name) is not None]
    filled.sort(key=lambda line: _order(line.values[name]), reverse=selection.descending)
    return [*filled, *(line for line in found if line.values.get(name) is None)]


def _line(number: int, subject: Subject, row: Row | None) -> RowSummary:
    cells = row.cells if row else {}
    given = {kept_name(name): value for name, value in (subject.entry or {}).items()}
    values = {name: cell.value for name, cell in cells.items()}
    return RowSummary(
        number=number,
        state="pending" if row is None else "failed" if row.reason else "done",
        reason=row.reason if row else None,
        values={SOURCE: subject.source, **given, **values},
        states={name: cell.state for name, cell in cells.items()},
    )


def _matches(line: RowSummary, column: str, wanted: str, state: str) -> bool:
    """One and the same cell must have the value and the state."""
    names = [column] if column else list(line.values)
    if state and state != line.state:
        names = [name for name in names if line.states.get(name) == state]
    return any(not wanted or _holds(line.values.get(name), wanted) for name in names)


def _holds(value: CellValue, wanted: str) -> bool:
    if isinstance(value, bool):
        return wanted in _TRUTHS[value]
    if isinstance(value, int | float):
        return wanted in (str(value), f"{value:,}")
    return value is not None and wanted in folded(value)


def _order(value: CellValue) -> tuple[bool, float, str]:
    """Numbers come before text, as a value that failed its check may be either."""
    return (True, 0, folded(value)) if isinstance(value, str) else (False, value or 0, "")
