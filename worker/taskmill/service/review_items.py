"""This module finds the cell that a user names, and gathers what is needed to check it."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from taskmill.documents import page_pictures
from taskmill.service import views
from taskmill.service.cited_rows import cell_view, citation
from taskmill.store import Store
from taskmill.store.records import Objective, TableState
from taskmill.store.reviews import Log
from taskmill.store.rows import RECORDS_A_DOCUMENT
from taskmill.tables.reviews import DOCUMENT, Placed
from taskmill.tables.rows import StoredRows, TableRow, row_name
from taskmill_config.errors import Command, Flag, NotFound, UsageError
from taskmill_planner.cell_types import in_words
from taskmill_planner.types import Column

_TASK = re.compile(r"(t\d+)\.(\d{1,7})(?:\.(\d{1,7}))?")
_MOST_NAMED = 5


class Address(NamedTuple):
    """A cell as a user names it. With no column, it names a document of records."""

    row: str
    column: str | None = None
    table: str | None = None


def owner_of(store: Store, objective_id: str) -> Objective:
    """Return an objective, or the one that a turn of a conversation is about."""
    objective = store.objectives.find(objective_id)
    return store.objectives.load(objective.turn.about) if objective.turn else objective


def table_named(objective: Objective, name: str | None) -> TableState:
    """Return the table with this name or task, or by default the main one."""
    if objective.table is None:
        raise NotFound(f"{objective.id} has no table.")
    if not name:
        return objective.table
    for table in objective.tables.values():
        if name in (table.plan.name, table.task.id):
            return table
    names = ", ".join(table.plan.name for table in objective.tables.values())
    raise NotFound(f"{objective.id} has no table {name[:60]!r}. It has: {names}.")


class Target:
    """One cell, or one document of records, as some state of the log of reviews shows it."""

    def __init__(
        self,
        store: Store,
        objective: Objective,
        table: TableState,
        place: tuple[int, str],
        log: Log | None = None,
    ) -> None:
        self._store, self._objective, self.table = store, objective, table
        self.number, self.name = place
        self.rows = StoredRows(store, objective, table, merges=False, log=log)
        self.column = next((c for c in table.plan.columns if c.name == self.name), None)
        if self.column is None:
            self.row = next(self.rows.parts([self.number // RECORDS_A_DOCUMENT]))
        else:
            self.row = next(self.rows.at([self.number]))
        if self.column and self.name not in self.row.cells:
            why = self.row.reason or "It hasn't been filled in yet."
            raise NotFound(f"{self.row.source} has no cell for {self.name}. {why}")
        if not self.column and not (self.row.row and self.row.row.reading):
            raise NotFound(f"The records of {self.row.source} haven't been read.")

    @staticmethod
    def find(store: Store, objective: Objective, address: Address) -> "Target":
        task = _TASK.fullmatch(address.row.strip())
        if task and task[1] in objective.tables:
            table = objective.tables[task[1]]
            number = _numbered(table, int(task[2]), int(task[3] or 0), address)
        else:
            table = table_named(objective, address.table)
            number = _with_the_source(StoredRows(store, objective, table), table, address)
        return Target(store, objective, table, (number, _column(table, address.column)))

    def with_log(self, log: Log | None) -> "Target":
        """Return the same cell as another log of reviews shows it, or with None the latest."""
        return Target(self._store, self._objective, self.table, (self.number, self.name), log)

    @property
    def latest_review(self) -> Placed | None:
        return self.rows.reviews.of_a_row(self.number, self.row.subject).get(self.name)

    @property
    def version(self) -> int:
        return self.latest_review.position + 1 if self.latest_review else 0

    def view(self) -> views.ReviewItem:
        row, cell = self.row, self.row.cells.get(self.name)
        citations = [citation(n, quote) for n, quote in enumerate(cell.quotes if cell else (), 1)]
        reading = row.row.reading if row.row and not self.column else None
        others = {n: in_words(c.value, c.unit) for n, c in row.cells.items() if n != self.name}
        entry = {name: in_words(value) for name, value in (row.subject.entry or {}).items()}
        return views.ReviewItem(
            table=self.table.plan.name,
            row=row_name(self.table, self.number),
            source=row.source,
            column=views.Column(**dict(self.column)) if self.column else None,
            cell=cell_view(cell, [one.n for one in citations]) if cell else None,
            document=views.Document(source=row.source, **reading.model_dump()) if reading else None,
            citations=citations,
            files=[
                views.SourceFile(
                    source=name, document=digest, has_pages=page_pictures.has_pages(digest)
                )
                for name, digest in row.subject.documents
            ],
            context=others if self.table.has_records else entry,
            version=self.version,
        )


def _numbered(table: TableState, part: int, record: int, address: Address) -> int:
    if not 1 <= part <= table.count or (record and not table.has_records):
        raise NotFound(f"There is no row {address.row}.")
    if table.has_records and not record and address.column:
        mend = f"Name one of its records, such as {table.step(part)}.1."
        raise UsageError(f"{address.row} is a whole document. {mend}")
    if table.has_records:
        return part * RECORDS_A_DOCUMENT + (record if address.column else 0)
    return part


def _with_the_source(rows: StoredRows, table: TableState, address: Address) -> int:
    """Return the number of the row with a source, or else with the end of one, such as its name."""
    wanted, of_documents = address.row.strip(), table.has_records and not address.column
    whole: list[int] = []
    partly: list[int] = []
    for found in rows.parts() if of_documents else rows:
        number = found.number * RECORDS_A_DOCUMENT if of_documents else found.number
        if wanted == found.source:
            whole.append(number)
        elif wanted in _other_names(found):
            partly.append(number)
    if len(numbers := whole or partly) == 1:
        return numbers[0]
    if not numbers:
        mend = Command("The JSON of `taskmill result` gives each row's task and source.")
        others = ("For another table, add ", Flag("table"), ".") if not address.table else ()
        raise NotFound(f"The table has no row {wanted[:100]!r}. ", *others, mend)
    tasks = ", ".join(row_name(table, number) for number in numbers[:_MOST_NAMED])
    more = " …" if numbers[_MOST_NAMED:] else "."
    raise UsageError(f"{len(numbers):,} rows are from {wanted}. Give one's task: {tasks}{more}")


def _other_names(found: TableRow) -> Iterable[str]:
    parts = PurePosixPath(found.source).parts if found.subject.documents else ()
    yield from ("/".join(parts[start:]) for start in range(1, len(parts)))
    yield from found.row.names if found.row else ()
    yield from map(in_words, list((found.subject.entry or {}).values())[:1])


def _column(table: TableState, name: str | None) -> str:
    columns: dict[str, Column] = {column.name.casefold(): column for column in table.plan.columns}
    if not name and table.has_records:
        return DOCUMENT
    if found := columns.get((name or "").strip().casefold()):
        return found.name
    names = ", ".join(column.name for column in columns.values())
    if not name:
        raise UsageError(f"Name a column. The table has: {names}.")
    raise NotFound(f"The table has no column {name[:60]!r}. It has: {names}.")
