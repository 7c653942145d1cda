"""This module confirms, corrects and audits the cells of a table at a person's request."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from taskmill.objectives.checks import checked_text
from taskmill.service.review_items import Address, Target, owner_of, table_named
from taskmill.service.table_page import TableBrowser
from taskmill.service.views import ReviewItem
from taskmill.store import Store
from taskmill.store.records import Objective, TableState
from taskmill.store.reviews import Entry, Log, Review, Undo
from taskmill.tables.audit import Audit, Place
from taskmill.tables.corrections import Given as Given
from taskmill.tables.corrections import typed_value
from taskmill.tables.reviews import what_is_accepted
from taskmill.tables.rows import StoredRows, count_rows
from taskmill_config.errors import Flag, UsageError, concerning
from taskmill_planner.cell_types import in_words
from taskmill_planner.columns import CellState
from taskmill_planner.types import CellValue

CELLS_A_COLUMN = 10  # what an audit draws by default
_MOST_AT_ONCE = 1000
_LONGEST_NOTE = 500  # characters


class _Decided(NamedTuple):
    state: CellState
    value: CellValue
    unit: str | None = None


class Reviewer:
    """A reviewer acts on the tables of one objective.

    A `version` is that of the item which the person saw. If someone else has reviewed the cell
    since, the change is refused, so that it can't overrule them unseen.
    """

    def __init__(self, store: Store, objective_id: str) -> None:
        self._store, self.objective = store, owner_of(store, objective_id)

    def item(self, address: Address) -> ReviewItem:
        return Target.find(self._store, self.objective, address).view()

    def item_at(self, table: TableState, place: Place) -> ReviewItem:
        return Target(self._store, self.objective, table, place).view()

    def confirm(self, address: Address, note: str, version: int | None) -> ReviewItem:
        return self._change(address, version, partial(_review, _as_it_stands, note))

    def correct(
        self, address: Address, value: Given, unit: str | None, note: str, version: int | None
    ) -> ReviewItem:
        def corrected(target: Target) -> _Decided:
            if target.column is None:
                raise UsageError("A document can only be confirmed. Name a record and a column.")
            cell = target.row.cells[target.name]
            typed, new_unit = typed_value(target.column, value, unit, cell.unit or cell.was_unit)
            if typed is None:
                return _Decided(CellState.NOT_STATED, None)
            return _Decided(CellState.FOUND, typed, new_unit)

        return self._change(address, version, partial(_review, corrected, note))

    def undo(self, address: Address, version: int | None) -> ReviewItem:
        def undone(target: Target) -> Undo:
            if (latest := target.latest_review) is None:
                raise UsageError("Nobody has confirmed or corrected that, so it can't be undone.")
            run = self.objective
            return Undo(objective=run.id, generation=run.generation, undoes=latest.position)

        return self._change(address, version, undone)

    def queue(self, table: TableState, browser: TableBrowser) -> list[Place]:
        return browser.to_review(self._store, self.objective, table)

    def audit(self, table: TableState) -> Audit:
        return Audit(self._store, self.objective, table, self._store.reviews.log(self.objective))

    @concerning("sample")
    def draw(self, table: TableState, sample: int | None) -> list[Place]:
        """Return cells to audit: those that an earlier audit left, and then new ones."""
        objective = self.objective
        if sample is not None and not 1 <= sample <= _MOST_AT_ONCE:
            raise UsageError("Give ", Flag("sample"), f" a number from 1 to {_MOST_AT_ONCE:,}.")
        if not (table.done + table.excluded):
            raise UsageError(f"{objective.id} has no row that is filled in, so none to audit.")
        if table.worked < table.count and not objective.state.finished:
            why = "A sample of the rows so far says little about the rest."
            raise UsageError(f"The table isn't finished. {why} Audit it afterwards.")
        count = sample or len(self.audit(table).waiting) or CELLS_A_COLUMN * len(table.plan.columns)
        self._store.reviews.add(
            objective, lambda log: Audit(self._store, objective, table, log).draw(count)
        )
        return self.audit(table).waiting[:count]

    def table(self, name: str | None) -> TableState:
        return table_named(self.objective, name)

    def _change(
        self, address: Address, version: int | None, decide: Callable[[Target], Entry | None]
    ) -> ReviewItem:
        target = Target.find(self._store, self.objective, address)

        def entry(log: Log) -> Entry | None:
            now = target.with_log(log)
            if version is not None and version != now.version:
                with concerning("version"):
                    raise UsageError(f"Someone else has reviewed this meanwhile. {_standing(now)}")
            return decide(now)

        self._store.reviews.add(self.objective, entry)
        if target.column and target.name == target.table.plan.condition:
            self._count_again(target.table)
        return target.with_log(None).view()

    def _count_again(self, table: TableState) -> None:
        """Store a table's counts, after a review may have excluded a row or taken one back."""

        def change(objective: Objective) -> None:
            if (stored := objective.tables.get(table.task.id)) and stored.merged:
                stored.merged = count_rows(StoredRows(self._store, objective, stored))

        self._store.objectives.update(self.objective.id, change)


def _review(decide: Callable[[Target], _Decided], note: str, target: Target) -> Review:
    with concerning("note"):
        note = note.strip() and checked_text(note, "note", _LONGEST_NOTE)
    decided, cell = decide(target), target.row.cells.get(target.name)
    if cell and not note and decided == (cell.state, cell.value, cell.unit):
        note = cell.note
    cells = next(target.rows.unreviewed().at([target.number])).cells if target.column else {}
    return target.rows.reviews.new_review(
        target.number, target.row.subject, cells, column=target.name, note=note, **decided._asdict()
    )


def _as_it_stands(target: Target) -> _Decided:
    if target.row.row and target.row.row.reading:
        return _Decided(CellState.FOUND, what_is_accepted(target.row.row.reading))
    cell = target.row.cells[target.name]
    if cell.state is not CellState.UNVERIFIED:
        return _Decided(cell.state, cell.value, cell.unit)
    if cell.value is None:
        raise UsageError(
            "This cell has no value to confirm. Correct it to a value, or “not stated”."
        )
    return _Decided(CellState.FOUND, cell.value, cell.unit)


def _standing(target: Target) -> str:
    if (cell := target.row.cells.get(target.name)) is None:
        return "Look at it again."
    value = in_words(cell.value, cell.unit) or cell.state.replace("_", " ")
    note = f", with the note “{cell.note}”" if cell.note else ""
    return f"It now says {value}{note}. If you disagree, set it again."
