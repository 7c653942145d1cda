"""What is stored about an objective. A change here that old data can't meet needs a new FORMAT."""

import time
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from taskmill_planner.columns import Column
from taskmill_planner.types import Criterion, Task, Tokens, Value

FORMAT = 2
LOST = "Lost: its worker stopped during the call."  # stored, and looked for: never reword it
UNKNOWN = "Unknown"  # the `error_type` of a call with side effects that may have taken effect
# A user's tool may have any other name, so a built-in tool that is added must give way to it.
BUILT_IN_TOOLS = (
    *("Search", "TODO", "Fetch", "ListFiles", "ReadFile", "WriteFile"),
    *("Profile", "SQL", "Chart", "ExportCSV", "Python"),
)
FIND = "Find"  # which does give way


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    PAUSED = "paused"
    DONE = "done"
    PARTIAL = "partial"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def finished(self) -> bool:
        return self in (State.DONE, State.PARTIAL, State.FAILED, State.CANCELLED)


class StopReason(StrEnum):
    MET = "met"
    STALLED = "stalled"
    NO_EVIDENCE = "no_evidence"
    MAX_ITERATIONS = "max_iterations"
    MAX_TOKENS = "max_tokens"
    MAX_COST = "max_cost"
    MAX_TIME = "max_time"
    SAMPLE = "sample"
    REFUSED = "refused"
    CANCELLED = "cancelled"
    ERROR = "error"


class Price(Value):
    """Dollars a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float

    def nanodollars(self, tokens: Tokens) -> int:
        """An estimate is charged at the dearest rate that could apply."""
        rate = max(self.input, self.cache_write) if tokens.estimated else self.input
        fresh = max(0, tokens.input - tokens.cache_read - tokens.cache_write)
        cached = tokens.cache_read * self.cache_read + tokens.cache_write * self.cache_write
        return round((fresh * rate + cached + tokens.output * self.output) * 1000)


class ModelRef(Value):
    name: str
    price: Price | None = None
    effort: str | None = None  # of its reasoning


def index_tool_name(name: str) -> str:
    return f"Search_{name}"


class IndexRef(Value):
    """A named collection, as it stood when it was looked up."""

    name: str
    description: str
    language: str
    collection: str
    files: int
    passages: int

    @property
    def tool(self) -> str:
        return index_tool_name(self.name)


class Budget(Value):
    max_iterations: int
    max_tokens: int
    max_cost: float | None
    max_time: float
    max_parallel: int


class Approval(Value):
    """A question for the user. `tool` is None when it is about the plan."""

    id: str
    step: str
    tool: str | None
    arguments: dict[str, Any]
    reason: str


class Decision(Value):
    approved: bool
    reason: str = ""


class PastDecision(Value):
    """What became of a request for approval, for whoever answers it a second time."""

    request: str
    step: str
    tool: str | None
    decision: Decision


class Failure(Value):
    """A step that failed, kept until it is retried. `task` is None for a step that isn't one."""

    step: str
    reason: str
    task: Task | None = None


class Turn(Value):
    """What makes an objective one turn of the conversation on another, whose sources it shares."""

    about: str  # the other objective's id
    earlier: tuple[str, ...]  # the ids of the turns that it remembers
    persona: str = ""
    report: str | None = None  # the id of the objective or turn with the report's latest version
    revises: bool = False


def row_id(number: int) -> str:
    """A row is a task. An objective with a table has no others."""
    return f"t{number}"


def row_number(task_id: str) -> int:
    return int(task_id.removeprefix("t"))


class TableState(BaseModel):
    """How far a table has come. Its size doesn't depend on the number of rows."""

    each: Literal["file", "row"]
    columns: list[Column]
    rows: int
    kept: list[str] = []  # the columns of the list that it works down
    is_planned: bool = False  # it has its columns, and any approval of them
    sample: int | None = None  # it stops after this many rows
    spread: int = 0  # this many rows, at even steps, come first
    last: int = 0  # the last row that was begun, apart from those
    open: list[int] = []  # rows that are begun
    done: int = 0
    failed: int = 0
    seconds: float = 0  # that the rows took, each by itself

    @property
    def worked(self) -> int:
        return self.done + self.failed

    def begin_next(self) -> int:
        begun = self.worked + len(self.open)
        if begun < self.spread:
            self.open.append(begun * self.rows // self.spread + 1)
            return self.open[-1]
        self.last += 1
        while self._came_first(self.last):
            self.last += 1
        self.open.append(self.last)
        return self.last

    def _came_first(self, number: int) -> bool:
        step = -(-(number - 1) * self.spread // self.rows)
        return step < self.spread and step * self.rows // self.spread + 1 == number


class Origin(Value):
    """What `rerun` needs to know of how an objective was submitted."""

    folder: str = ""  # that relative paths start from
    docs: tuple[str, ...] = ()  # paths and URLs; none if some were uploads
    encoding: str | None = None
    unset: tuple[str, ...] = ()  # the limits that the user left alone


class Objective(BaseModel):
    """Only open tasks are kept here, so the record stays small however many are done."""

    model_config = ConfigDict(extra="allow")  # so that an older worker keeps a newer one's fields

    id: str
    text: str
    created_at: float
    model: ModelRef
    budget: Budget
    check_claims: Literal["auto", "model", "code"] = "auto"
    check_model: ModelRef | None = None
    collection: str | None = None
    unread: list[str] = []  # the first files that were left out at submission, with the reason
    unread_batches: int = 0  # of its collection, until reading steps have been through them all
    indexes: list[IndexRef] = []
    web: bool = False
    tool_sources: list[str] = []  # what the submitter's settings named; a worker must have them too
    review_plan: bool = False
    approve: list[str] = []
    turn: Turn | None = None
    table: TableState | None = None
    origin: Origin | None = None
    since: str | None = None  # the objective that it is compared with
    schedule: str | None = None  # whose run it is
    notify: list[str] = []
    python_llm: bool = False  # given `llm=`, which only the caller's process has
    python_tools: list[str] = []

    queue: str
    state: State = State.QUEUED
    stop_reason: StopReason | None = None  # set once the work is ending, before the deliverable
    reason: str | None = None  # why it is paused or failed
    extended: bool = False  # given more budget while finishing, so it carries on afterwards
    notes: list[str] = []
    unused_notes: list[str] = []  # those that no model has been shown yet

    round: int = 0
    barren_rounds: int = 0
    criteria: list[Criterion] = []
    open: list[Task] = []  # in priority order
    started: list[str] = []  # open tasks that have claimed an iteration
    iterations: int = 0
    settled: int = 0  # outcomes from earlier rounds, which tasks may recall

    steps: list[str] = []  # those that hold one of the objective's parallel slots
    pending: list[Approval] = []
    decisions: dict[str, Decision] = {}
    past_decisions: list[PastDecision] = []  # the latest ones
    failures: list[Failure] = []  # the latest ones

    @property
    def collections(self) -> list[str]:
        own = [self.collection] if self.collection else []
        return list(dict.fromkeys([*own, *(index.collection for index in self.indexes)]))

    def asks_before(self, tool: str) -> bool:
        return tool.lower() in map(str.lower, self.approve)

    @property
    def needs_a_person(self) -> bool:
        return bool(self.pending) or self.state is State.PAUSED

    @property
    def runnable(self) -> list[str]:
        return self.steps if self.state in (State.QUEUED, State.RUNNING) else []


class Meter(Value):
    """What has been spent, and what is reserved for calls in flight."""

    input: int = 0
    output: int = 0
    nanodollars: int = 0
    held_input: int = 0
    held_output: int = 0
    held_nanodollars: int = 0
    calls: int = 0
    estimated: int = 0  # calls whose tokens nobody reported
    ms: int = 0


class Entry(Value):
    """One attempt at a call, or one read of something that can change."""

    step: str
    position: int
    kind: Literal["model", "tool", "read"]
    name: str
    digest: str = ""  # of the request, which a replay must repeat exactly
    at: float
    seconds: float = 0
    input: Any = None
    output: Any = None
    error: str | None = None
    error_type: str | None = None  # of an error that a replay must raise, or a user's rejection
    tokens: Tokens = Tokens()
    nanodollars: int = 0

    def ended(self, **outcome: Any) -> "Entry":
        return self.model_copy(update={"seconds": max(0, time.time() - self.at), **outcome})


class Manifest(Value):
    """A collection: each document's name and digest, and the files that were left out."""

    documents: tuple[tuple[str, str], ...]
    unread: tuple[str, ...] = ()
    retrieved: tuple[tuple[str, str], ...] = ()  # each URL among them, and the day it was fetched
    batch_ends: tuple[int, ...] = ()  # positions in `documents`; none if there is little to read

    @property
    def digests(self) -> list[str]:
        return [digest for _, digest in self.documents]

    def batch(self, number: int) -> list[str]:
        start = self.batch_ends[number - 1] if number else 0
        return [digest for _, digest in self.documents[start : self.batch_ends[number]]]
