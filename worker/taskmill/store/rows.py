"""This module stores the rows of tables, apart from the record, so that each costs the same.

Redis has a row's values. Its quotes follow on a second line, or else in a blob that this names.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from typing import Literal, TypeVar

from pydantic import Field

from taskmill.store.connection import Connection
from taskmill.store.records import Parts
from taskmill.store.storage import Storage
from taskmill_config.errors import NotFound
from taskmill_planner.columns import Cell, TotalCheck
from taskmill_planner.types import CellValue, Item, Passage, Quote, Value

MOST_ROWS = 200_000
_AT_ONCE = 200
RECORDS_A_PAGE = 100
RECORDS_A_DOCUMENT = 10**7  # a record's number is its document's times this, plus its own


class Reading(Value):
    """What came of reading a document for its records."""

    records: int
    checks: tuple[TotalCheck, ...] = ()
    pages: int | None = None
    pages_read: int | None = None
    # A person's review is stored apart, and fills in these fields when the row is read.
    review: Literal["confirmed"] | None = None
    note: str = ""


class Subject(Value):
    """What a row is about: a file, a folder, an entry of a list, or a thing that was found."""

    source: str
    document: str = ""  # the file's digest
    retrieved: str = ""  # the day, if it came from a URL
    problem: str = ""  # why it was left out at submission
    files: tuple[tuple[str, str], ...] = ()  # of a folder, by name and digest
    entry: dict[str, CellValue] | None = None
    item: Item | None = None
    known: dict[str, Cell] = Field(default_factory=dict)  # from an earlier run
    names: tuple[str, ...] = ()  # the names that an earlier run found for its thing
    reading: Reading | None = None  # of an earlier run, whose records have been copied

    @property
    def documents(self) -> tuple[tuple[str, str], ...]:
        return ((self.source, self.document),) if self.document else self.files


class Row(Value):
    """A row that was worked. With a reason, it failed."""

    cells: dict[str, Cell] = Field(default_factory=dict)
    reason: str | None = None
    is_unreadable: bool = False  # trying the same file again is then no use
    is_excluded: bool = False  # by its table's condition
    names: tuple[str, ...] = ()  # of its thing, the current one first, if it has several
    reused: tuple[str, ...] = ()  # the columns whose cells are stored only with its subject
    reading: Reading | None = None  # if it stands for a document's records


class _Page(Value):
    """Some of a document's records, with each cell under its record's place and its column."""

    cells: dict[str, Cell]


class _Quotes(Value):
    """The quotes of some cells. Each is the number of a passage, and its span there or its text."""

    passages: list[Passage]
    spans: dict[str, dict[str, list[tuple[int, int, int] | tuple[int, str]]]]  # by field and column


_Stored = TypeVar("_Stored", Subject, Row, _Page)
Cells = dict[str, Cell]


def row_field(step: str) -> str:
    """Return the field under which a row and its subject are stored."""
    return step.removeprefix("t")


class Rows:
    def __init__(self, connection: Connection, storage: Storage) -> None:
        self._redis, self._key, self._storage = connection.redis, connection.key, storage

    def lay_out(self, objective_id: str, table: Parts, subjects: Iterable[Subject]) -> None:
        numbered = enumerate(subjects, 1)
        while some := list(islice(numbered, _AT_ONCE)):
            fields = {row_field(table.step(n)): self.packed(objective_id, s) for n, s in some}
            self._redis.hset(self._key("subjects", objective_id), mapping=fields)

    def packed(self, objective_id: str, whole: Subject | Row | _Page) -> bytes:
        """Return a subject, a row or a page of records as Redis is to hold it."""
        cells = {name: some for name, some in whole if name in ("cells", "known") and some}
        without = {field: {"__all__": {"quotes"}} for field in cells}
        values = whole.model_dump_json(exclude=without, exclude_defaults=True).encode()
        if not (quotes := _quotes_of(cells)).passages:
            return values
        data = quotes.model_dump_json(exclude_defaults=True).encode()
        is_paid_for = not isinstance(whole, Subject)
        return values + b"\n" + self._storage.packed(objective_id, data, is_paid_for=is_paid_for)

    def fields(
        self, objective_id: str, step: str, row: Row | None, records: Iterable[Cells]
    ) -> dict[str, bytes]:
        """Return the fields that store a row, and the records that it stands for."""
        fields = {row_field(step): self.packed(objective_id, row)} if row else {}
        waiting = iter(records)
        for page in count():
            if not (some := list(islice(waiting, RECORDS_A_PAGE))):
                break
            cells = {f"{at}:{n}": cell for at, own in enumerate(some) for n, cell in own.items()}
            fields[_page_field(step, page)] = self.packed(objective_id, _Page(cells=cells))
        return fields

    def take_over(self, objective_id: str, step: str, records: Iterable[Cells]) -> None:
        """Store an earlier run's records, before the step of their document has run."""
        if fields := self.fields(objective_id, step, None, records):
            self._redis.hset(self._key("rows", objective_id), mapping=fields)

    def records(self, objective_id: str, step: str, page: int, *, with_quotes: bool) -> list[Cells]:
        """Return one page of a document's records."""
        stored = self._redis.hget(self._key("rows", objective_id), _page_field(step, page))
        if stored is None:
            raise NotFound(f"{objective_id} has no such records. It may have been deleted.")
        records: dict[str, Cells] = {}
        for key, cell in self._read(_Page, [stored], with_quotes)[0].cells.items():
            at, _, name = key.partition(":")
            records.setdefault(at, {})[name] = cell
        return list(records.values())

    def forget(self, objective_id: str) -> None:
        self._redis.unlink(*(self._key(part, objective_id) for part in ("subjects", "rows")))

    def subject(self, objective_id: str, step: str) -> Subject:
        stored = self._redis.hget(self._key("subjects", objective_id), row_field(step))
        if stored is None:
            raise NotFound(f"{objective_id} has been deleted.")
        return self._read(Subject, [stored], with_quotes=True)[0]

    def worked(self, objective_id: str, table: Parts) -> set[int]:
        """Return the numbers of the rows that have been worked."""
        fields = set(self._redis.hkeys(self._key("rows", objective_id)))
        numbers = range(1, table.count + 1)
        return {number for number in numbers if row_field(table.step(number)).encode() in fields}

    def some(
        self, objective_id: str, table: Parts, numbers: Sequence[int], *, with_quotes: bool
    ) -> Iterator[tuple[Subject, Row | None]]:
        """Yield the rows with these numbers. One that is still to do is None."""
        for start in range(0, len(numbers), _AT_ONCE):
            fields = [row_field(table.step(n)) for n in numbers[start : start + _AT_ONCE]]
            pipeline = self._redis.pipeline(transaction=False)
            for part in ("subjects", "rows"):
                pipeline.hmget(self._key(part, objective_id), fields)
            subjects, rows = pipeline.execute()
            if None in subjects:
                raise NotFound(f"{objective_id} has been deleted.")
            worked = iter(self._read(Row, list(filter(None, rows)), with_quotes))
            for subject, row in zip(self._read(Subject, subjects, with_quotes), rows, strict=True):
                yield subject, _with_reused_cells(next(worked), subject) if row else None

    def _read(
        self, kind: type[_Stored], stored: Sequence[bytes], with_quotes: bool
    ) -> list[_Stored]:
        parted = [one.partition(b"\n") for one in stored]
        found = [kind.model_validate_json(values) for values, _, _ in parted]
        if not with_quotes:
            return found
        quotes = self._storage.all_unpacked([rest for _, _, rest in parted])
        return [
            _quoted(one, data) if data else one for one, data in zip(found, quotes, strict=True)
        ]


def _page_field(step: str, page: int) -> str:
    return f"{row_field(step)}/{page}"


def _quotes_of(fields: dict[str, Cells]) -> _Quotes:
    numbers: dict[Passage, int] = {}

    def span(quote: Quote) -> tuple[int, int, int] | tuple[int, str]:
        number = numbers.setdefault(quote.passage, len(numbers))
        start = quote.passage.text.find(quote.text)
        return (number, start, start + len(quote.text)) if start >= 0 else (number, quote.text)

    spans = {
        field: {name: list(map(span, cell.quotes)) for name, cell in cells.items() if cell.quotes}
        for field, cells in fields.items()
    }
    return _Quotes(passages=list(numbers), spans=spans)


def _quoted(bare: _Stored, data: bytes) -> _Stored:
    stored = _Quotes.model_validate_json(data)

    def quote(span: tuple[int, int, int] | tuple[int, str]) -> Quote:
        passage = stored.passages[span[0]]
        text = span[1] if len(span) == 2 else passage.text[span[1] : span[2]]
        return Quote(passage=passage, text=text)

    changes = {
        field: {
            name: cell.model_copy(update={"quotes": tuple(map(quote, spans.get(name, ())))})
            for name, cell in getattr(bare, field).items()
        }
        for field, spans in stored.spans.items()
    }
    return bare.model_copy(update=changes)


def _with_reused_cells(row: Row, subject: Subject) -> Row:
    if not row.reused:
        return row
    cells = {name: subject.known[name] for name in row.reused if name in subject.known}
    return row.model_copy(update={"cells": cells | row.cells, "reused": ()})
