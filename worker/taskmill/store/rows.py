"""The rows of an objective's table. They lie apart from its record, so that each costs the same."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from taskmill.store.connection import Connection
from taskmill.store.records import Manifest
from taskmill_config.errors import NotFound
from taskmill_planner.columns import Cell, CellValue
from taskmill_planner.types import Value

MOST_ROWS = 20_000
_AT_ONCE = 500


class Subject(Value):
    """What a row is about: a file, or an entry of a list."""

    source: str
    document: str = ""  # the file's digest
    retrieved: str = ""  # the day, if it came from a URL
    problem: str = ""  # why it was left out at submission
    entry: dict[str, CellValue] | None = None
    known: dict[str, Cell] = Field(default_factory=dict)  # from an earlier run
    before: dict[str, Cell] = Field(default_factory=dict)  # its last cells, in case it now fails


class Row(Value):
    """A row that was worked. With a reason, it failed."""

    cells: dict[str, Cell] = Field(default_factory=dict)
    reason: str | None = None
    is_unreadable: bool = False  # so that trying the same file again is no use


class Rows:
    """Each is known by its number, which counts from 1."""

    def __init__(self, connection: Connection) -> None:
        self._redis, self._key = connection.redis, connection.key

    def lay_out(self, objective_id: str, subjects: Sequence[Subject]) -> None:
        for start in range(0, len(subjects), _AT_ONCE):
            some = enumerate(subjects[start : start + _AT_ONCE], start + 1)
            fields = {n: subject.model_dump_json(exclude_defaults=True) for n, subject in some}
            self._redis.hset(self._key("subjects", objective_id), mapping=fields)

    def forget(self, objective_id: str) -> None:
        self._redis.unlink(self._key("subjects", objective_id))

    def subject(self, objective_id: str, number: int) -> Subject:
        if (stored := self._redis.hget(self._key("subjects", objective_id), number)) is None:
            raise NotFound(f"{objective_id} has been deleted.")
        return Subject.model_validate_json(stored)

    def all(self, objective_id: str, count: int) -> Iterator[tuple[Subject, Row | None]]:
        """In order. A row that is still to do is None."""
        return self.some(objective_id, range(1, count + 1))

    def worked(self, objective_id: str) -> set[int]:
        return set(map(int, self._redis.hkeys(self._key("rows", objective_id))))

    def some(
        self, objective_id: str, numbers: Sequence[int]
    ) -> Iterator[tuple[Subject, Row | None]]:
        for start in range(0, len(numbers), _AT_ONCE):
            pipeline = self._redis.pipeline(transaction=False)
            for part in ("subjects", "rows"):
                pipeline.hmget(self._key(part, objective_id), [*numbers[start : start + _AT_ONCE]])
            for subject, row in zip(*pipeline.execute(), strict=True):
                if subject is None:
                    raise NotFound(f"{objective_id} has been deleted.")
                yield (
                    Subject.model_validate_json(subject),
                    Row.model_validate_json(row) if row else None,
                )


def file_subjects(manifests: Sequence[Manifest]) -> list[Subject]:
    """One for each file, read or not, by name."""
    found: dict[tuple[str, str], Subject] = {}
    for manifest in manifests:
        days = dict(manifest.retrieved)
        for name, digest in manifest.documents:
            found[name, digest] = Subject(
                source=name, document=digest, retrieved=days.get(name, "")
            )
        for line in manifest.unread:
            name, _, problem = line.partition(": ")
            found[name, ""] = Subject(source=name, problem=problem)
    return [found[key] for key in sorted(found)]
