"""This module defines what is stored about an objective.

A change that older records can't meet needs a new FORMAT, and a step in `migration.py`.
"""

import time
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel

from taskmill_config.settings import PageImages
from taskmill_planner.types import (
    Criterion,
    RowSource,
    SearchExtent,
    TablePlan,
    Task,
    Tokens,
    Value,
)

FORMAT = 3
LOST = "Lost: its worker stopped during the call."  # stored, and looked for: never reword it
UNKNOWN = "Unknown"  # the `error_type` of a call with side effects that may have taken effect
BUILT_IN_TOOLS = (
    *("Search", "TODO", "Fetch", "ListFiles", "ReadFile", "Find", "WriteFile"),
    *("Profile", "SQL", "Chart", "ExportCSV", "Python"),
)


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
    INCOMPLETE = "incomplete"
    REFUSED = "refused"
    CANCELLED = "cancelled"
    ERROR = "error"


class StepKind(StrEnum):
    INGEST = "ingest"  # reads some of a large upload
    PLAN = "plan"
    TASK = "task"
    PART = "part"  # one part of a divided task, such as a row
    FINISH = "finish"
    ASSEMBLE = "assemble"  # finishes without a model, after finishing has failed
    REPLY = "reply"  # is the one step of a turn of conversation


class Price(Value):
    """A model's price, in dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    step: "tuple[int, Price] | None" = None  # the price of a prompt with more than so many tokens

    def nanodollars(self, tokens: Tokens) -> int:
        """Return the cost. An estimate is charged at the dearest rate that could apply."""
        if self.step and not tokens.estimated and tokens.input > self.step[0]:
            return self.step[1].nanodollars(tokens)
        rate = max(self.input, self.cache_write) if tokens.estimated else self.input
        fresh = max(0, tokens.input - tokens.cache_read - tokens.cache_write)
        cached = tokens.cache_read * self.cache_read + tokens.cache_write * self.cache_write
        return round((fresh * rate + cached + tokens.output * self.output) * 1000)


class ModelRef(Value):
    name: str
    price: Price | None = None
    effort: str | None = None  # the reasoning effort
    is_hosted: bool = False  # whether someone may charge for its calls
    listed_as: str | None = None  # the name that its price was looked up by, unless that was given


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
    """A request that waits for the user: to approve a tool call or a plan, or to answer."""

    id: str
    step: str
    tool: str | None
    arguments: dict[str, Any]
    reason: str
    is_a_question: bool = False


class Decision(Value):
    approved: bool
    reason: str = ""  # the user's reason, or their answer to a question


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


class Round(Value):
    """A plan or a review that added tasks. They are those from `first_task` to the next round's."""

    first_task: int
    missing: tuple[str, ...] = ()  # what the review found lacking


class Turn(Value):
    """The facts that make an objective a turn in the conversation about another objective.

    A turn shares that objective's sources.
    """

    about: str  # the other objective's id
    earlier: tuple[str, ...]  # the ids of the turns that it remembers
    persona: str = ""
    report: str | None = None  # the id of the objective or turn with the report's latest version
    revises: bool = False
    rewrites: bool = False  # that revision is written afresh, from the tables as they now stand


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


class Parts(BaseModel):
    """The progress of a task that is divided into many parts. Each is a step and an iteration.

    The parts are numbered from 1. Only those that are running or have failed are listed, so the
    record stays small however many there are.
    """

    task: Task
    prefix: str  # a part's step is named by this and its number
    count: int = 0
    is_divided: bool = True  # False until the task's first step has found its parts
    lacks_some: bool = False  # that step had to stop before it had found them all
    sample: int | None = None  # it stops after this many parts
    spread: int = 0  # how many parts, evenly spread over all, are done first
    spread_among: int = 0  # how many parts there were then, if more have been found since
    free_after: int | None = None  # the parts after this one need no work, and so no iteration
    last: int = 0  # the last part that was begun in order, not counting the spread ones
    open: list[int] = []  # those that are begun
    retriable: list[int] = []  # those that failed, and might not fail again
    again: list[int] = []  # those that failed, and wait to be tried again
    done: int = 0
    excluded: int = 0
    failed: int = 0
    failing: int = 0  # how many have failed in a row
    seconds: float = 0  # the sum of the times that the parts took
    at_once: int = 0  # how many may run at once, if that has risen above the objective's limit

    @property
    def worked(self) -> int:
        return self.done + self.excluded + self.failed

    @property
    def next_is_free(self) -> bool:
        is_new = self.worked + len(self.open) + len(self.again) < self.count
        return is_new and self.free_after is not None and self.last >= self.free_after

    @property
    def is_incomplete(self) -> bool:
        """Whether the task falls short even when every part has been worked."""
        return self.lacks_some or bool(self.retriable) or 2 * self.failed > self.count

    def step(self, number: int) -> str:
        return f"{self.prefix}{number}"

    def begin_next(self) -> int:
        """Open the next part. Those that failed come last, so that they can't block the rest."""
        begun = self.worked + len(self.open) + len(self.again)
        if begun == self.count:
            self.open.append(self.again.pop(0))
        elif begun < self.spread:
            self.open.append(self._spread_part(begun))
        else:
            self.last += 1
            while self._came_first(self.last):
                self.last += 1
            self.open.append(self.last)
        return self.open[-1]

    def _came_first(self, number: int) -> bool:
        step = -(-(number - 1) * self.spread // (self.spread_among or self.count))
        return step < self.spread and self._spread_part(step) == number

    def _spread_part(self, step: int) -> int:
        return step * (self.spread_among or self.count) // self.spread + 1


class RowCounts(Value):
    rows: int
    done: int
    excluded: int
    failed: int


class TableState(Parts):
    """A table task, whose parts are its rows."""

    is_the_users: bool = True  # True if the options asked for it, and False if the planner did
    spent_before: Meter = Meter()  # what had been spent before its rows were begun
    kept: list[str] = []  # the input list's own columns, with --each row
    records: int = 0  # if its rows are records, its parts are their documents
    was_searched: bool = False  # a small model saw only parts of its documents
    is_provisional: bool = False  # some cell depends on the day, or was skipped
    row_size: int = 0  # the tokens that a row is likely to take, if its file was measured
    size_done: int = 0  # the same measure, summed over the rows that have been worked
    extent: SearchExtent | None = None  # of the search for its rows
    merged: RowCounts | None = None  # the counts after duplicate rows have been merged

    @property
    def unit(self) -> str:
        """The word for one of this table's parts."""
        return "document" if self.has_records else "row"

    @property
    def has_records(self) -> bool:
        return self.plan.rows is RowSource.RECORDS

    @property
    def plan(self) -> TablePlan:
        assert self.task.table is not None
        return self.task.table


class Objective(BaseModel):
    """An objective's record. It keeps only the open tasks, so it stays small as they are done."""

    format: int = FORMAT
    id: str
    text: str
    created_at: float
    started_at: float = 0  # when it last began to run
    model: ModelRef
    budget: Budget
    spec: dict[str, Any] = {}  # its ObjectiveSpec, without the limits that the user left alone
    folder: str = ""  # the folder that the spec's relative paths start from
    check_claims: Literal["auto", "model", "code"] = "auto"
    check_model: ModelRef | None = None
    row_model: ModelRef | None = None
    page_images: PageImages = "never"
    text_only_models: list[str] = []  # those that turned out to take no pictures
    collection: str | None = None
    unread: list[str] = []  # the first files that were left out at submission, with the reason
    unread_batches: int = 0  # its collection's batches, until the ingest steps have read them all
    indexes: list[IndexRef] = []
    borrowed: list[str] = []  # the collections that the objectives of --from quote
    tool_sources: list[str] = []  # what the submitter's settings named; a worker must have them too
    turn: Turn | None = None
    since: str | None = None  # the objective that it is compared with
    told: dict[str, str] = {}  # fingerprints of the changes that deleted runs reported since then
    first_run: str = ""  # the first run of its series, whose runs share a log of reviews
    generation: int = 0  # it orders the runs of that series: a later run has a larger one
    reviews_at_start: int = 0  # how long that log was when it was made
    stale_sources: list[str] = []  # sources that couldn't be read again, so stored copies are used
    schedule: str | None = None  # the schedule that started it
    python_llm: bool = False  # given `llm=`, which only the caller's process has
    python_tools: list[str] = []

    queue: str
    state: State = State.QUEUED
    stop_reason: StopReason | None = None  # set once the work is ending, before the deliverable
    reason: str | None = None  # why it is paused or failed
    extended: bool = False  # given more budget while finishing, so it carries on afterwards
    notes: list[str] = []
    unused_notes: list[str] = []  # those that no model has been shown yet
    question: str = ""  # the planner's question for the user
    answer: str = ""  # the user's
    assumption: str = ""  # what the work assumes, if there was no answer

    round: int = 0
    rounds: list[Round] = []
    barren_rounds: int = 0
    criteria: list[Criterion] = []
    open: list[Task] = []  # in priority order
    started: list[str] = []  # open tasks that have claimed an iteration
    tables: dict[str, TableState] = {}  # by the id of their task
    main_table: str = ""  # the name of the one that a review chose for the deliverable
    iterations: int = 0  # tasks and parts
    executed: int = 0  # the number of stored outcomes
    settled: int = 0  # outcomes from earlier rounds, which tasks may recall

    steps: dict[str, StepKind] = {}  # by name
    pending: list[Approval] = []
    decisions: dict[str, Decision] = {}
    past_decisions: list[PastDecision] = []  # the latest ones
    failures: list[Failure] = []  # the latest ones
    has_retries: bool = False  # some step that failed has been started afresh

    @property
    def series(self) -> str:
        """The id of the first run in this objective's series of reruns, which may be its own."""
        return self.first_run or self.id

    @property
    def web(self) -> bool:
        return bool(self.spec.get("web"))

    @property
    def approve(self) -> list[str]:
        return list(self.spec.get("approve", ()))

    @property
    def notify(self) -> list[str]:
        return list(self.spec.get("notify", ()))

    @property
    def earlier(self) -> list[str]:
        """The ids of the objectives whose findings, tables and pages are its sources."""
        return list(self.spec.get("from_", ()))

    @property
    def depends_on_today(self) -> bool:
        return any(criterion.depends_on_today for criterion in self.criteria)

    @property
    def clarified_text(self) -> str:
        """The objective's text, with the user's answer or what was assumed in place of one."""
        said = f"{self.question} {self.answer}" if self.answer else self.assumption
        return f"{self.text}\n({said})" if said else self.text

    @property
    def parts(self) -> Mapping[str, Parts]:
        """The divided tasks by id, as the engine sees them."""
        return self.tables

    @property
    def table(self) -> TableState | None:
        """The table that the deliverable is about: the one that was chosen, or else the first."""
        chosen = (table for table in self.tables.values() if table.plan.name == self.main_table)
        return next(chosen, None) or next(iter(self.tables.values()), None)

    def model_for(self, kind: StepKind) -> ModelRef:
        return (self.row_model if kind is StepKind.PART else None) or self.model

    @property
    def models(self) -> list[ModelRef]:
        return [model for model in (self.model, self.row_model, self.check_model) if model]

    def page_images_for(self, model: ModelRef) -> PageImages:
        return "never" if model.name in self.text_only_models else self.page_images

    @property
    def working_steps(self) -> list[str]:
        """The steps that hold one of the objective's parallel slots. Ingest steps hold none."""
        return [name for name, kind in self.steps.items() if kind is not StepKind.INGEST]

    @property
    def most_at_once(self) -> int:
        """How many steps may work at once. A table raises this, unless the user set it."""
        busy = (parts.at_once for parts in self.parts.values() if parts.worked < parts.count)
        return max(self.budget.max_parallel, *busy, 0)

    def part_of(self, step: str) -> tuple[str, int]:
        """Return the id of the task that a running part belongs to, and the part's number."""
        return next((i, n) for i, p in self.parts.items() for n in p.open if p.step(n) == step)

    @property
    def collections(self) -> list[str]:
        own = [self.collection] if self.collection else []
        return list(dict.fromkeys([*own, *(index.collection for index in self.indexes)]))

    def asks_before(self, tool: str) -> bool:
        """Return whether a tool needs approval. "Search" covers the searches of indexes too."""
        names = {tool.lower(), *("search" for index in self.indexes if index.tool == tool)}
        return not names.isdisjoint(map(str.lower, self.approve))

    @property
    def needs_a_person(self) -> bool:
        return bool(self.pending) or self.state is State.PAUSED

    @property
    def runnable(self) -> list[str]:
        return list(self.steps) if self.state in (State.QUEUED, State.RUNNING) else []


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
    input_blob: str = ""  # the name of the blob that holds its input, until that is loaded
    output_blob: str = ""

    def ended(self, **outcome: Any) -> "Entry":
        return self.model_copy(update={"seconds": max(0, time.time() - self.at), **outcome})
