"""This module stores the rows of tables, apart from the record, so that each costs the same."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from taskmill.store.connection import Connection
from taskmill.store.records import Parts
from taskmill_config.errors import NotFound
from taskmill_planner.columns import Cell
from taskmill_planner.types import CellValue, Item, Value

MOST_ROWS = 20_000
_AT_ONCE = 500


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


def row_field(step: str) -> str:
    """Return the field under which a row and its subject are stored."""
    return step.removeprefix("t")


class Rows:
    def __init__(self, connection: Connection) -> None:
        self._redis, self._key = connection.redis, connection.key

    def lay_out(self, objective_id: str, table: Parts, subjects: Sequence[Subject]) -> None:
        for start in range(0, len(subjects), _AT_ONCE):
            fields = {
                row_field(table.step(number)): subject.model_dump_json(exclude_defaults=True)
                for number, subject in enumerate(subjects[start : start + _AT_ONCE], start + 1)
            }
            self._redis.hset(self._key("subjects", objective_id), mapping=fields)

    def forget(self, objective_id: str) -> None:
        self._redis.unlink(self._key("subjects", objective_id))

    def subject(self, objective_id: str, step: str) -> Subject:
        stored = self._redis.hget(self._key("subjects", objective_id), row_field(step))
        if stored is None:
            raise NotFound(f"{objective_id} has been deleted.")
        return Subject.model_validate_json(stored)

    def worked(self, objective_id: str, table: Parts) -> set[int]:
        """Return the numbers of the rows that have been worked."""
        fields = set(self._redis.hkeys(self._key("rows", objective_id)))
        numbers = range(1, table.count + 1)
        return {number for number in numbers if row_field(table.step(number)).encode() in fields}

    def some(
        self, objective_id: str, table: Parts, numbers: Sequence[int]
    ) -> Iterator[tuple[Subject, Row | None]]:
        """Yield the rows with these numbers. One that is still to do is None."""
        for start in range(0, len(numbers), _AT_ONCE):
            fields = [row_field(table.step(n)) for n in numbers[start : start + _AT_ONCE]]
            pipeline = self._redis.pipeline(transaction=False)
            for part in ("subjects", "rows"):
                pipeline.hmget(self._key(part, objective_id), fields)
            for subject, row in zip(*pipeline.execute(), strict=True):
                if subject is None:
                    raise NotFound(f"{objective_id} has been deleted.")
                yield (
                    Subject.model_validate_json(subject),
                    Row.model_validate_json(row) if row else None,
                )
