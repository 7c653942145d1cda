"""This module reads a table's rows. A thing that was found under two names has one row."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from taskmill.store.outputs import MAIN_TABLE
from taskmill.store.records import Objective, RowCounts, TableState
from taskmill.store.rows import Row, Rows, Subject
from taskmill_planner.columns import Cell, CellState
from taskmill_planner.text.strings import name_key

RowState = Literal["pending", "done", "excluded", "failed"]


class TableRow(NamedTuple):
    number: int
    subject: Subject
    row: Row | None  # None while it is still to do

    @property
    def source(self) -> str:
        return self.row.names[0] if self.row and self.row.names else self.subject.source

    @property
    def cells(self) -> dict[str, Cell]:
        return self.row.cells if self.row else {}

    @property
    def state(self) -> RowState:
        if self.row is None:
            return "pending"
        return "failed" if self.row.reason else "excluded" if self.row.is_excluded else "done"

    @property
    def reason(self) -> str | None:
        """Why it failed, or was excluded."""
        if self.state != "excluded":
            return self.row.reason if self.row else None
        if self.is_silent:
            return "No source says whether it meets the condition."
        return "It doesn't meet the condition."

    @property
    def is_silent(self) -> bool:
        return all(cell.state is CellState.NOT_STATED for cell in self.cells.values())


def read_rows(
    rows: Rows, objective_id: str, table: TableState, numbers: Sequence[int] | None = None
) -> list[TableRow]:
    """Return the rows with these numbers, or else the whole table without its duplicates."""
    wanted = range(1, table.count + 1) if numbers is None else numbers
    stored = zip(wanted, rows.some(objective_id, table, wanted), strict=True)
    found = [TableRow(number, *pair) for number, pair in stored]
    return without_duplicates(found) if numbers is None else found


def without_duplicates(rows: Sequence[TableRow]) -> list[TableRow]:
    """Keep one row of each thing. Rows are about the same thing if they share any name."""
    if not any(found.row and found.row.names for found in rows):
        return list(rows)
    same_as: dict[str, str] = {}

    def thing(name: str) -> str:
        key = name_key(name)
        while key in same_as:
            key = same_as[key]
        return key

    for found in rows:
        for name in found.row.names if found.row else ():
            if thing(name) != (own := thing(found.subject.source)):
                same_as[thing(name)] = own
    groups: dict[str, list[TableRow]] = {}
    for found in rows:
        groups.setdefault(thing(found.subject.source), []).append(found)
    return sorted(map(_merged, groups.values()), key=lambda found: found.number)


def _merged(group: Sequence[TableRow]) -> TableRow:
    """Return the row that knows the most, with all of the thing's names."""
    best = max(group, key=_knowledge)
    said = [name for found in (best, *group) if found.row for name in found.row.names]
    if best.row is None or not said:
        return best
    names: dict[str, str] = {}
    for name in (*said, *(found.subject.source for found in group)):
        names.setdefault(name_key(name), name)
    return best._replace(row=best.row.model_copy(update={"names": tuple(names.values())}))


def _knowledge(found: TableRow) -> tuple[bool, bool, int, bool]:
    """Rank a row. A quote that excludes the thing may be one that the other row missed."""
    return (
        found.state in ("done", "excluded"),
        found.state == "excluded" and not found.is_silent,
        sum(cell.state is CellState.FOUND for cell in found.cells.values()),
        found.source == found.subject.source,
    )


def count_rows(rows: Iterable[TableRow]) -> RowCounts:
    states = Counter(found.state for found in rows)
    return RowCounts(
        rows=states.total(),
        done=states["done"],
        excluded=states["excluded"],
        failed=states["failed"],
    )


def file_stem(objective: Objective, table: TableState) -> str:
    """Return the name of a table's files, without their extensions."""
    return MAIN_TABLE if table is objective.table else table.plan.name
