"""This module keeps summaries of a table's rows, so that a page fetches only what has changed."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from taskmill.store import Store
from taskmill.store.records import Objective, TableState
from taskmill.store.rows import RECORDS_A_DOCUMENT
from taskmill.tables.audit import Place
from taskmill.tables.reviews import DOCUMENT
from taskmill.tables.rows import RowState, StoredRows, TableRow, row_name
from taskmill_planner.columns import CellState, kept_name
from taskmill_planner.types import CellValue, RowSource

SOURCE = "source"  # no column may have this name
_TABLES_KEPT = 8
_STABLE = (RowSource.FILES, RowSource.FOLDERS, RowSource.LIST)  # a new row changes no other


class RowSummary(NamedTuple):
    """A row without its quotes."""

    number: int
    task: str
    state: RowState
    reason: str | None
    values: dict[str, CellValue]  # the source, the list's own columns, and the cells
    states: dict[str, str]  # of the cells
    units: dict[str, str]
    reviews: dict[str, str]  # confirmed, corrected or outdated
    to_review: tuple[str, ...] = ()  # the columns of the cells that need a person


@dataclass
class _Kept:
    lines: dict[int, RowSummary] = field(default_factory=dict)
    doubted: set[int] = field(default_factory=set)  # the documents that don't add up
    counts: tuple[int, ...] = ()  # the table's, at the last look
    reviews_seen: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class TableBrowser:
    def __init__(self) -> None:
        self._kept = lru_cache(_TABLES_KEPT)(lambda objective_id, task_id: _Kept())

    def lines(self, store: Store, objective: Objective, table: TableState) -> list[RowSummary]:
        kept = self._kept(objective.id, table.task.id)
        with kept.lock:
            _refresh(kept, store, objective, table)
            return list(kept.lines.values())

    def to_review(self, store: Store, objective: Objective, table: TableState) -> list[Place]:
        """Return the cells and documents that need a person, in the order of the table."""
        kept = self._kept(objective.id, table.task.id)
        with kept.lock:
            _refresh(kept, store, objective, table)
            cells = [(row.number, name) for row in kept.lines.values() for name in row.to_review]
            documents = [(number * RECORDS_A_DOCUMENT, DOCUMENT) for number in kept.doubted]
        return sorted([*documents, *cells], key=lambda place: place[0])


def _refresh(kept: _Kept, store: Store, objective: Objective, table: TableState) -> None:
    counts = table.count, table.done, table.excluded, table.failed
    log = store.reviews.log(objective)
    if (counts, log.length) == (kept.counts, kept.reviews_seen):
        return
    rows = StoredRows(store, objective, table, log=log)
    reviews = [review for review in log.since(kept.reviews_seen) if review.table == table.plan.name]
    has_new_rows = counts != kept.counts
    if not all(map(rows.reviews.is_own, reviews)) or (
        has_new_rows and table.plan.rows not in _STABLE
    ):
        kept.lines = _lines(rows, table)
        kept.doubted = _doubted(rows, None) if table.has_records else set()
    else:
        stale = {review.number for review in reviews} & kept.lines.keys()
        if has_new_rows:
            worked = store.rows.worked(objective.id, table)
            stale |= {n for n in range(1, table.count + 1) if n not in kept.lines}
            stale |= {n for n in worked - stale if kept.lines[n].state in ("pending", "failed")}
        kept.lines |= _lines(rows.at(sorted(stale), with_quotes=False), table)
        if table.has_records:
            documents = {review.number // RECORDS_A_DOCUMENT for review in reviews}
            kept.doubted = kept.doubted - documents | _doubted(rows, sorted(documents))
    kept.counts, kept.reviews_seen = counts, log.length


def _doubted(rows: StoredRows, documents: Sequence[int] | None) -> set[int]:
    readings = ((found.number, found.row and found.row.reading) for found in rows.parts(documents))
    return {
        number
        for number, reading in readings
        if reading and not reading.review and not all(check.agrees for check in reading.checks)
    }


def _lines(rows: Iterable[TableRow], table: TableState) -> dict[int, RowSummary]:
    return {found.number: _line(found, table) for found in rows}


def _line(found: TableRow, table: TableState) -> RowSummary:
    given = {kept_name(name): value for name, value in (found.subject.entry or {}).items()}
    cells = {c.name: found.cells[c.name] for c in table.plan.columns if c.name in found.cells}
    reviews = {name: review for name, cell in cells.items() if (review := cell.review_state)}
    return RowSummary(
        number=found.number,
        task=row_name(table, found.number),
        state=found.state,
        reason=found.reason,
        values={SOURCE: found.source, **given, **{n: cell.value for n, cell in cells.items()}},
        states={name: cell.state for name, cell in cells.items()},
        units={name: cell.unit for name, cell in cells.items() if cell.unit},
        reviews=dict(reviews),
        to_review=tuple(
            name
            for name, cell in cells.items()
            if cell.state is CellState.UNVERIFIED or cell.outdated_review
        ),
    )
