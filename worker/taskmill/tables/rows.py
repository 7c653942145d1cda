"""This module reads a table's rows. A thing that was found under two names has one row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple

from taskmill.store import Store
from taskmill.store.outputs import MAIN_TABLE
from taskmill.store.records import Objective, RowCounts, TableState
from taskmill.store.reviews import Log
from taskmill.store.rows import RECORDS_A_DOCUMENT, RECORDS_A_PAGE, Cells, Row, Subject
from taskmill.tables.reviews import TableReviews
from taskmill_config.errors import NotFound
from taskmill_planner.columns import Cell, CellState, excludes
from taskmill_planner.text.strings import name_key
from taskmill_planner.types import RowSource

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
        """The row's cells. A row that failed or is still to do keeps those of an earlier run."""
        return self.row.cells if self.row and not self.row.reason else self.subject.known

    @property
    def state(self) -> RowState:
        if self.row is None:
            return "pending"
        return "failed" if self.row.reason else "excluded" if self.row.is_excluded else "done"

    @property
    def reason(self) -> str | None:
        """Why the row failed, or was excluded."""
        if self.state != "excluded":
            return self.row.reason if self.row else None
        if self.is_silent:
            return "No source says whether it meets the condition."
        return "It doesn't meet the condition."

    @property
    def is_silent(self) -> bool:
        return all(cell.state is CellState.NOT_STATED for cell in self.cells.values())


class StoredRows:
    """A table's rows, which are read from the store a few at a time whenever they are gone through.

    Going through this object gives cells without their quotes, which is much quicker.
    The cells are as people have reviewed them, going by `log` or else by the latest one.
    """

    def __init__(
        self,
        store: Store,
        objective: Objective,
        table: TableState,
        *,
        merges: bool = True,
        log: Log | None = None,
    ) -> None:
        self._rows, self._id, self._table, self._merges = store.rows, objective.id, table, merges
        self._store, self._objective = store, objective
        self.reviews = TableReviews(store, objective, table, log or store.reviews.log(objective))

    def __iter__(self) -> Iterator[TableRow]:
        return self.at(self._numbers, with_quotes=False)

    def unreviewed(self) -> "StoredRows":
        """Return the same rows as the model filled them in."""
        empty = Log(self._objective, ())
        return StoredRows(self._store, self._objective, self._table, merges=self._merges, log=empty)

    def parts(self, numbers: Sequence[int] | None = None) -> Iterator[TableRow]:
        """Yield the rows as they are worked. In a table of records, those are the documents."""
        numbers = range(1, self._table.count + 1) if numbers is None else numbers
        for found in self._parts(numbers, with_quotes=False):
            if self.reviews and found.row and found.row.reading:
                reading = self.reviews.reading(found.number, found.subject, found.row.reading)
                found = found._replace(row=found.row.model_copy(update={"reading": reading}))
            yield found

    def records_of(self, document: TableRow) -> Iterator[Cells]:
        return (found.cells for found in self.at(list(_numbers_in(document))))

    def with_quotes(self) -> Iterator[TableRow]:
        return self.at(self._numbers)

    def at(self, numbers: Sequence[int], *, with_quotes: bool = True) -> Iterator[TableRow]:
        for found in self._stored(numbers, with_quotes):
            names = self._names.get(found.number)
            if found.row and names:
                found = found._replace(row=found.row.model_copy(update={"names": names}))
            yield self._reviewed(found)

    def _reviewed(self, found: TableRow) -> TableRow:
        number, subject, row = found
        if row and not row.reason:
            condition = row.cells.get(self._table.plan.condition)
            # A row that a person had kept in was filled in whole, whatever the model said of it.
            if self.reviews or (condition and excludes(condition) and not row.is_excluded):
                return found._replace(row=self.reviews.row(number, subject, row))
        elif self.reviews and subject.known:
            known = self.reviews.cells(number, subject, subject.known)
            return found._replace(subject=subject.model_copy(update={"known": known}))
        return found

    @property
    def _numbers(self) -> Sequence[int]:
        if self._table.has_records:
            return [number for document in self.parts() for number in _numbers_in(document)]
        return list(self._names) or range(1, self._table.count + 1)

    @cached_property
    def _names(self) -> dict[int, tuple[str, ...]]:
        """Return the names of each row that survives merging, or nothing if no thing has two."""
        if (
            not self._merges
            or self._table.plan.reads_documents
            or self._table.plan.rows is RowSource.LIST
        ):
            return {}
        everything = range(1, self._table.count + 1)
        if not any(found.row and found.row.names for found in self._stored(everything, False)):
            return {}
        kept = without_duplicates(list(self._stored(everything, False)))
        return {found.number: found.row.names if found.row else () for found in kept}

    def _stored(self, numbers: Sequence[int], with_quotes: bool) -> Iterator[TableRow]:
        if not self._table.has_records:
            yield from self._parts(numbers, with_quotes)
            return
        groups = [(n, list(own)) for n, own in groupby(numbers, lambda n: n // RECORDS_A_DOCUMENT)]
        documents = self._parts([number for number, _ in groups], with_quotes=False)
        for document, (_, own) in zip(documents, groups, strict=True):
            yield from self._records(document, own, with_quotes)

    def _records(
        self, document: TableRow, numbers: Sequence[int], with_quotes: bool
    ) -> Iterator[TableRow]:
        """Yield a document's records. Record 0 stands for a document that failed or is to do."""
        step, held, records = self._table.step(document.number), -1, []
        for number in numbers:
            if not number % RECORDS_A_DOCUMENT:
                # It may have been read since its number was listed.
                is_read = document.row and document.row.reading
                yield TableRow(number, document.subject, None if is_read else document.row)
                continue
            page, at = divmod(number % RECORDS_A_DOCUMENT - 1, RECORDS_A_PAGE)
            if page != held:
                held, records = (
                    page,
                    self._rows.records(self._id, step, page, with_quotes=with_quotes),
                )
            if at >= len(records):
                raise NotFound(f"{self._id} has no such record.")
            yield TableRow(number, document.subject, Row(cells=records[at]))

    def _parts(self, numbers: Sequence[int], with_quotes: bool) -> Iterator[TableRow]:
        stored = self._rows.some(self._id, self._table, numbers, with_quotes=with_quotes)
        return (TableRow(number, *pair) for number, pair in zip(numbers, stored, strict=True))


def _numbers_in(document: TableRow) -> range:
    first = document.number * RECORDS_A_DOCUMENT
    reading = document.row and document.row.reading
    return range(first + 1, first + 1 + reading.records) if reading else range(first, first + 1)


def row_name(table: TableState, number: int) -> str:
    """Return a row's `task`, such as t1.7, or t1.7.2 for a document's second record."""
    if not table.has_records:
        return table.step(number)
    document, record = divmod(number, RECORDS_A_DOCUMENT)
    return table.step(document) + (f".{record}" if record else "")


def without_duplicates(rows: Sequence[TableRow]) -> list[TableRow]:
    """Keep one row of each thing. Rows are about the same thing if they share any name."""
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
    best = max(group, key=_completeness)
    said = [name for found in (best, *group) if found.row for name in found.row.names]
    if best.row is None or not said:
        return best
    names: dict[str, str] = {}
    for name in (*said, *(found.subject.source for found in group)):
        names.setdefault(name_key(name), name)
    return best._replace(row=best.row.model_copy(update={"names": tuple(names.values())}))


def _completeness(found: TableRow) -> tuple[bool, bool, int, bool]:
    """Return a key that ranks duplicate rows by how much they know.

    An excluded row comes first, as it may have a quote that the other row missed.
    """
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
