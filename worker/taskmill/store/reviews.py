"""This module stores what people decide about cells, apart from what the model filled in.

The runs of a series (an objective and its reruns, or a schedule's runs) share one log, which only
grows. An entry holds for the run that it was made on and for later ones, never for earlier ones.
"""

import threading
import time
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from taskmill.store.connection import Connection
from taskmill.store.records import Objective
from taskmill_config.errors import NotFound
from taskmill_planner.columns import CellState
from taskmill_planner.types import CellValue, Value

_LOGS_KEPT = 8


class _Entry(Value):
    objective: str  # the id of the run that it was made on
    generation: int
    at: float = Field(default_factory=time.time)


class Review(_Entry):
    """A person's decision on a cell. With no column, it accepts a document's records."""

    kind: Literal["review"] = "review"
    table: str  # its name
    task: str
    number: int  # of the row
    column: str
    note: str = ""
    state: CellState = CellState.FOUND
    value: CellValue = None
    unit: str | None = None
    is_a_correction: bool = False
    changes_the_table: bool = False  # as a correction does, or confirming an unverified value
    # The rest says what the person saw, so that a later run can tell whether it still holds.
    row: str  # its name
    content: str  # a digest of what the row is about
    references: str  # a digest of the reference documents
    shares_its_name: bool = False  # with another row, so the name alone can't identify it
    shares_its_content: bool = False
    question: str = ""
    model_value: CellValue = None
    model_unit: str | None = None
    record: dict[str, CellValue] = Field(default_factory=dict)  # the model's other values in it


class Undo(_Entry):
    kind: Literal["undo"] = "undo"
    undoes: int  # the review's position in the log


class Draw(_Entry):
    """Some cells that an audit drew at random, each as its row's number and its column."""

    kind: Literal["draw"] = "draw"
    task: str
    population: int  # how many rows had been filled in
    cells: tuple[tuple[int, str], ...]


Entry = Review | Undo | Draw


class Log:
    """The log of a series, as one of its runs sees it."""

    def __init__(self, objective: Objective, entries: Sequence[Entry]) -> None:
        self._objective, self._entries, self.length = objective, entries, len(entries)

    def up_to(self, length: int) -> "Log":
        return Log(self._objective, self._entries[:length])

    def since(self, length: int) -> list[Review]:
        """Return the reviews that were made or undone after the log had this length."""
        later = [entry for entry in self._entries[length:] if self._is_visible(entry)]
        touched = (self._entries[e.undoes] if isinstance(e, Undo) else e for e in later)
        return [entry for entry in touched if isinstance(entry, Review)]

    @cached_property
    def reviews(self) -> dict[int, Review]:
        """The reviews that haven't been undone, by their positions."""
        standing: dict[int, Review] = {}
        for position, entry in enumerate(self._entries):
            if isinstance(entry, Review) and self._is_visible(entry):
                standing[position] = entry
            elif isinstance(entry, Undo) and self._is_visible(entry):
                standing.pop(entry.undoes, None)
        return standing

    @property
    def draws(self) -> list[Draw]:
        """The draws of this run's own audits."""
        own = self._objective.id
        return [e for e in self._entries if isinstance(e, Draw) and e.objective == own]

    def _is_visible(self, entry: Entry) -> bool:
        run = self._objective
        return entry.objective == run.id or entry.generation < run.generation


class Reviews:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._redis, self._key = connection, connection.redis, connection.key
        self._read: Callable[[str], list[Entry]] = lru_cache(_LOGS_KEPT)(lambda series: [])
        self._lock = threading.Lock()

    def log(self, objective: Objective) -> Log:
        """Return the log. Only the entries that this process hasn't read yet are fetched."""
        key = self._key("reviews", objective.series)
        with self._lock:
            known = self._read(objective.series)
            last = max(0, len(known) - 1)
            fresh = list(map(_parser().validate_json, self._redis.lrange(key, last, -1)))
            if known and fresh[:1] != known[-1:]:  # Redis was restored from a backup
                last, fresh = 0, list(map(_parser().validate_json, self._redis.lrange(key, 0, -1)))
            known[last:] = fresh
            return Log(objective, tuple(known))

    def add(self, objective: Objective, decide: Callable[[Log], Entry | None]) -> None:
        """Add the entry that `decide` returns. It is asked again if another writer came between."""
        keys = [self._key("objective", objective.id), self._key("reviews", objective.series)]
        while entry := decide(log := self.log(objective)):
            stored = entry.model_dump_json().encode()
            verdict = self._connection.run("review", keys, stored, length=log.length)
            if verdict == b"gone":
                raise NotFound(f"{objective.id} has been deleted.")
            if verdict == b"done":
                return


@cache
def _parser() -> TypeAdapter[Entry]:
    return TypeAdapter(Annotated[Entry, Field(discriminator="kind")])
