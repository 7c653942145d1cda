"""This module lays people's reviews over the cells that the model filled in.

A review from an earlier run holds while the row's documents, the references and the column's
question are unchanged. If the row has no document, or the cell depends on the day, it holds while
the model says what it said then, or what the person did. Otherwise the cell is flagged.
"""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from taskmill.documents.kinds import content_of
from taskmill.retrieval.file_names import references_of
from taskmill.store import Store
from taskmill.store.records import Objective, TableState
from taskmill.store.reviews import Log, Review
from taskmill.store.rows import RECORDS_A_DOCUMENT, RECORDS_A_PAGE, Cells, Reading, Row, Subject
from taskmill_planner.cell_types import type_of
from taskmill_planner.columns import Cell, CellState, OutdatedReview, TotalCheck, excludes
from taskmill_planner.text.strings import name_key
from taskmill_planner.types import CellValue, Column

DOCUMENT = ""  # the column of a review that is about a document's records as a whole
_TABLES_KEPT = 8
_NOT_ASKED = Cell(
    state=CellState.UNVERIFIED,
    coverage="searched",
    reason="The model had excluded this row, so it wasn't asked. A rerun fills it in.",
)


class Placed(NamedTuple):
    """The latest review of a cell."""

    position: int  # in the log
    review: Review
    is_on_the_same_content: bool


class TableReviews:
    """The reviews that apply to one table of one run."""

    def __init__(self, store: Store, objective: Objective, table: TableState, log: Log) -> None:
        self._store, self._objective, self._table = store, objective, table
        self._columns = {column.name: column for column in table.plan.columns}
        self._by_name: dict[str, dict[int, Review]] = defaultdict(dict)
        self._by_content: dict[str, dict[int, Review]] = defaultdict(dict)
        for position, review in log.reviews.items():
            is_of_records = review.number >= RECORDS_A_DOCUMENT
            if review.table == table.plan.name and is_of_records == table.has_records:
                self._by_name[review.row][position] = review
                self._by_content[review.content][position] = review
        self._placed: dict[int, dict[int, dict[str, Placed]]] = {}
        self._page = lru_cache(2)(self._page_of_records)

    def __bool__(self) -> bool:
        return bool(self._by_name)

    def of_a_row(self, number: int, subject: Subject) -> dict[str, Placed]:
        """Return the latest review of each of a row's cells, by column."""
        if not self._table.has_records:
            return self._of_a_part(number, subject).get(0, {})
        document, record = divmod(number, RECORDS_A_DOCUMENT)
        return self._of_a_part(document, subject).get(record, {})

    def keeps(self, number: int, subject: Subject) -> bool:
        """Return whether a person has said that a row meets the table's condition."""
        placed = self.of_a_row(number, subject).get(self._table.plan.condition)
        return bool(placed and placed.is_on_the_same_content and placed.review.value is True)

    def cells(self, number: int, subject: Subject, cells: Cells) -> Cells:
        """Return a row's cells as they stand after their reviews."""
        placed = self.of_a_row(number, subject)
        return {
            name: self._reviewed(cell, placed[name], subject) if name in placed else cell
            for name, cell in cells.items()
        }

    def row(self, number: int, subject: Subject, row: Row) -> Row:
        """Return a worked row after its reviews, which may exclude it or take it back in."""
        cells, condition = self.cells(number, subject, row.cells), self._table.plan.condition
        if condition not in cells or self._table.has_records:
            return row.model_copy(update={"cells": cells})
        if is_excluded := excludes(cells[condition]):
            cells = {condition: cells[condition]}
        elif missing := [name for name in self._columns if name not in cells]:
            cells |= self.cells(number, subject, dict.fromkeys(missing, _NOT_ASKED))
        return row.model_copy(update={"cells": cells, "is_excluded": is_excluded})

    def reading(self, document: int, subject: Subject, reading: Reading) -> Reading:
        """Return what came of reading a document, with its totals added up after corrections."""
        by_record, checks = self._of_a_part(document, subject), reading.checks
        for record in sorted(by_record.keys() - {0}):
            before = self._record(document, record)
            after = self.cells(document * RECORDS_A_DOCUMENT + record, subject, before)
            checks = tuple(_added_up_again(check, record, before, after) for check in checks)
        changes: dict[str, object] = {"checks": checks}
        placed = by_record.get(0, {}).get(DOCUMENT)
        accepted = what_is_accepted(reading.model_copy(update=changes))
        if placed and placed.is_on_the_same_content and placed.review.value == accepted:
            changes |= {"review": "confirmed", "note": placed.review.note}
        return reading.model_copy(update=changes)

    def new_review(self, number: int, subject: Subject, cells: Cells, **decided: Any) -> Review:
        """Return a review of one of the model's cells, with what a later run needs to place it."""
        if column := self._columns.get(decided["column"]):
            cell = cells.get(column.name, _NOT_ASKED)
            others = {name: other.value for name, other in cells.items() if name != column.name}
            is_confirmed = _says(cell, decided["state"], decided["value"], decided["unit"])
            decided |= {
                "question": _question(column),
                "model_value": cell.value,
                "model_unit": cell.unit,
                "is_a_correction": not is_confirmed,
                "changes_the_table": not is_confirmed or cell.state is CellState.UNVERIFIED,
                "record": others if self._table.has_records else {},
            }
        name, content = _identity(subject)
        return Review(
            objective=self._objective.id,
            generation=self._objective.generation,
            table=self._table.plan.name,
            task=self._table.task.id,
            number=number,
            row=name,
            content=content,
            references=self._references,
            shares_its_name=name in self._shared,
            shares_its_content=content in self._shared,
            **decided,
        )

    def is_own(self, review: Review) -> bool:
        """Return whether a review was made on this very table, so that its row's number holds."""
        return (review.objective, review.task) == (self._objective.id, self._table.task.id)

    def _of_a_part(self, number: int, subject: Subject) -> dict[int, dict[str, Placed]]:
        """Return the reviews of a row or a document, by record (0 if it is none) and column."""
        if number in self._placed or not self:
            return self._placed.get(number, {})
        identity = name, content = _identity(subject)
        candidates = self._by_name.get(name, {}) | self._by_content.get(content, {})
        found: dict[int, dict[str, Placed]] = {}
        for position, review in sorted(candidates.items()):
            part, record = review.number, 0
            if self._table.has_records:
                part, record = divmod(review.number, RECORDS_A_DOCUMENT)
            if self.is_own(review):
                if part == number:
                    found.setdefault(record, {})[review.column] = Placed(position, review, True)
            elif self._has_become(review, identity):
                is_the_same = (review.content, review.references) == (content, self._references)
                if record and (moved := self._place_of(review, number, record)):
                    record, is_the_same = moved[0], is_the_same and moved[1]
                elif record:
                    continue
                found.setdefault(record, {})[review.column] = Placed(position, review, is_the_same)
        if found:
            self._placed[number] = found
        return found

    def _has_become(self, review: Review, identity: tuple[str, str]) -> bool:
        """Return whether an earlier run's reviewed row is this one, perhaps renamed or edited."""
        if (was := (review.row, review.content)) == identity:
            return True
        is_edited = review.row == identity[0]
        is_doubtful = review.shares_its_name if is_edited else review.shares_its_content
        return not is_doubtful and was not in self._identities

    def _place_of(self, review: Review, document: int, before: int) -> tuple[int, bool] | None:
        """Return the record that is most like a reviewed one, and whether it is surely that one.

        A document that was read again may have more records than before, or fewer.
        """
        stored = self._store.rows.some(
            self._objective.id, self._table, [document], with_quotes=False
        )
        row = next(stored)[1]
        if not (count := row.reading.records if row and row.reading else 0):
            return None

        def likeness(record: int) -> tuple[int, bool, int]:
            values = {name: cell.value for name, cell in self._record(document, record).items()}
            differing = sum(values.get(n, value) != value for n, value in review.record.items())
            is_alike = values.get(review.column) in (review.model_value, review.value)
            return -differing, is_alike, -abs(record - before)

        if before <= count and likeness(before) == (0, True, 0):
            return before, True
        differing, is_alike, _, best = max((*likeness(n), n) for n in range(1, count + 1))
        return best, not differing and is_alike

    def _record(self, document: int, record: int) -> Cells:
        page, at = divmod(record - 1, RECORDS_A_PAGE)
        return self._page(document, page)[at]

    def _page_of_records(self, document: int, page: int) -> list[Cells]:
        step = self._table.step(document)
        return self._store.rows.records(self._objective.id, step, page, with_quotes=False)

    @cached_property
    def _identities(self) -> set[tuple[str, str]]:
        """The name and content of each row. Only a row that was renamed or edited needs them."""
        return set(self._each_identity())

    @property
    def _shared(self) -> set[str]:
        """The names and contents that several rows have. A process works them out only once."""
        kept = _kept_for(self._objective.id, self._table.task.id, self._table.count)
        if not kept:
            counts = Counter(part for identity in self._each_identity() for part in identity)
            kept.append({part for part, count in counts.items() if count > 1})
        return kept[0]

    def _each_identity(self) -> Iterator[tuple[str, str]]:
        numbers = range(1, self._table.count + 1)
        stored = self._store.rows.some(self._objective.id, self._table, numbers, with_quotes=False)
        return (_identity(subject) for subject, _ in stored)

    @cached_property
    def _references(self) -> str:
        references = references_of(self._store.documents, self._objective)
        return _digest(sorted(content_of(digest) for _, digest in references))

    def _reviewed(self, cell: Cell, placed: Placed, subject: Subject) -> Cell:
        review = placed.review
        if not self._holds(placed, cell, subject):
            outdated = OutdatedReview(
                review="corrected" if review.is_a_correction else "confirmed",
                **review.model_dump(include={"value", "unit", "note"}),
            )
            return cell.model_copy(update={"outdated_review": outdated})
        changes = review.model_dump(include={"state", "value", "unit", "note"})
        if _says(cell, review.state, review.value, review.unit):
            reason = "" if cell.state is CellState.UNVERIFIED else cell.reason
            return cell.model_copy(update=changes | {"review": "confirmed", "reason": reason})
        changes |= {"review": "corrected", "was": cell.value, "was_unit": cell.unit, "reason": ""}
        return cell.model_copy(update=changes)

    def _holds(self, placed: Placed, cell: Cell, subject: Subject) -> bool:
        review, column = placed.review, self._columns[placed.review.column]
        if not placed.is_on_the_same_content or review.question != _question(column):
            return False
        if self.is_own(review) or (subject.documents and not cell.as_of):
            return True
        comparable = type_of(column).comparable
        return (comparable(cell.value), cell.unit) in (
            (comparable(review.model_value), review.model_unit),
            (comparable(review.value), review.unit),
        )


@lru_cache(_TABLES_KEPT)
def _kept_for(objective_id: str, task_id: str, rows: int) -> list[set[str]]:
    return []


def what_is_accepted(reading: Reading) -> str:
    """Return a digest of a document's records and sums. A change ends its acceptance."""
    return _digest([str(reading.records), *(str(check.extracted) for check in reading.checks)])


def corrections_since(log: Log, length: int) -> int:
    """Return how many cells have another value now than when the log had this length."""
    if not log.since(length):
        return 0
    before, after = _values_set(log.up_to(length)), _values_set(log)
    return len({cell for cell, _ in before ^ after})


def _values_set(log: Log) -> set[tuple[object, object]]:
    latest = {}
    for review in log.reviews.values():
        record = review.number % RECORDS_A_DOCUMENT if review.record else 0
        latest[review.table, review.row, review.content, record, review.column] = review
    return {(cell, (r.value, r.unit)) for cell, r in latest.items() if r.changes_the_table}


def _says(cell: Cell, state: CellState, value: CellValue, unit: str | None) -> bool:
    """Return whether the model's cell says the same as a person, though it may be unverified."""
    return (cell.value, cell.unit) == (value, unit) and (value is not None or cell.state is state)


def _added_up_again(check: TotalCheck, record: int, before: Cells, after: Cells) -> TotalCheck:
    if not any(first <= record <= last for first, last in check.records):
        return check
    old, new = (_amount(cells[check.column].value) for cells in (before, after))
    if old == new:
        return check
    total = _amount(check.extracted) - old + new
    agrees = abs(total - _amount(check.printed)) <= _amount(check.tolerance)
    extracted = int(total) if total == total.to_integral_value() else float(total)
    return check.model_copy(update={"extracted": extracted, "agrees": agrees})


def _amount(value: CellValue) -> Decimal:
    return Decimal(str(value) if type(value) in (int, float) else 0)


def _identity(subject: Subject) -> tuple[str, str]:
    """Return a row's name, and a digest of what it is about, whichever reader read that."""
    if subject.item:
        return (key := name_key(subject.item.name)), _digest([key])
    if subject.entry is not None:
        return str(next(iter(subject.entry.values()), "")), _digest([json.dumps(subject.entry)])
    contents = sorted(content_of(digest) for _, digest in subject.documents)
    return subject.source, _digest(contents or [subject.source])


def _digest(parts: Sequence[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:20]


def _question(column: Column) -> str:
    return _digest([column.type, column.question])
