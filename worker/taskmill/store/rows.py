"""This module stores the rows of tables, apart from the record, so that each costs the same.

Redis has a row's values. Its quotes follow on a second line, or else in a blob that this names.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from pydantic import ConfigDict, Field, TypeAdapter

from taskmill.store.connection import Connection
from taskmill.store.records import Parts
from taskmill.store.storage import Storage
from taskmill_config.errors import NotFound
from taskmill_planner.columns import Cell
from taskmill_planner.types import CellValue, Item, Quote, Value

MOST_ROWS = 200_000
_AT_ONCE = 200
_Quotes = dict[str, dict[str, tuple[Quote, ...]]]  # by the field that has cells, and by column
_QUOTES = TypeAdapter(_Quotes, config=ConfigDict(defer_build=True))


class Subject(Value):
    """What a row is about: a file, an entry of a list, or a thing that was found."""

    source: str
    document: str = ""  # the file's digest
    retrieved: str = ""  # the day, if it came from a URL
    problem: str = ""  # why it was left out at submission
    entry: dict[str, CellValue] | None = None
    item: Item | None = None
    known: dict[str, Cell] = Field(default_factory=dict)  # from an earlier run
    names: tuple[str, ...] = ()  # that an earlier run found for its thing
    before: dict[str, Cell] = Field(default_factory=dict)  # its last cells, in case it now fails


class Row(Value):
    """A row that was worked. With a reason, it failed."""

    cells: dict[str, Cell] = Field(default_factory=dict)
    reason: str | None = None
    is_unreadable: bool = False  # so that trying the same file again is no use
    is_excluded: bool = False  # by its table's condition
    names: tuple[str, ...] = ()  # of its thing, the current one first, if it has several
    reused: tuple[str, ...] = ()  # the columns whose cells are stored only with its subject


_Stored = TypeVar("_Stored", Subject, Row)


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

    def packed(self, objective_id: str, whole: Subject | Row) -> bytes:
        """Return a subject or a row as Redis is to hold it."""
        quotes: _Quotes = {
            field: {name: cell.quotes for name, cell in cells.items() if cell.quotes}
            for field, cells in whole
            if field in ("cells", "known", "before") and cells
        }
        without = {field: {"__all__": {"quotes"}} for field in quotes}
        values = whole.model_dump_json(exclude=without, exclude_defaults=True).encode()
        if not any(quotes.values()):
            return values
        data = _QUOTES.dump_json(quotes, exclude_defaults=True)
        is_a_row = isinstance(whole, Row)
        return values + b"\n" + self._storage.packed(objective_id, data, is_paid_for=is_a_row)

    def forget(self, objective_id: str) -> None:
        self._redis.unlink(self._key("subjects", objective_id))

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


def _quoted(bare: _Stored, data: bytes) -> _Stored:
    changes = {
        field: {
            name: cell.model_copy(update={"quotes": quotes.get(name, ())})
            for name, cell in getattr(bare, field).items()
        }
        for field, quotes in _QUOTES.validate_json(data).items()
    }
    return bare.model_copy(update=changes)


def _with_reused_cells(row: Row, subject: Subject) -> Row:
    if not row.reused:
        return row
    cells = {name: subject.known[name] for name in row.reused if name in subject.known}
    return row.model_copy(update={"cells": cells | row.cells, "reused": ()})
