"""This module defines what callers see. These fields are a promise; stored records are not."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from taskmill.exports import markdown
from taskmill.store.outputs import REPORT_FILE as REPORT_FILE
from taskmill.store.records import State, StopReason
from taskmill_planner.types import Value


class Usage(Value):
    iterations: int
    model_calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    seconds: float
    estimated: bool  # some calls were charged an estimate or an upper bound


class Budget(Value):
    max_iterations: int
    max_tokens: int
    max_cost: float | None  # dollars
    max_time: float  # seconds
    max_parallel: int


class Box(Value):
    """A rectangle on a page, in fractions of the page as it is displayed, from its top left."""

    page: int
    left: float
    top: float
    right: float
    bottom: float


class Citation(Value):
    """A quote with its source.

    `verified` says that the quote is in that source, not that the claim is right.
    """

    n: int
    source: str
    quote: str
    verified: bool
    location: str  # the page, heading or row, if there is one
    passage: str  # the text around the quote
    published: str | None
    retrieved: str | None
    page: int | None = None  # on which the quote starts, in a PDF or a picture
    boxes: tuple[Box, ...] = ()  # the printed lines that it stands on
    document: str | None = None  # the id of the stored file, if it quotes one
    query: str | None = None  # the SQL or program, if the quote is its output


class Claim(Value):
    """A sentence, list item or table cell of the deliverable, and what its check found."""

    text: str
    citations: list[int]
    verdict: Literal["supported", "computed", "contradicted", "unsupported", "unchecked"]
    reason: str
    file: str | None  # the written file that it stands in; None for the report


class Criterion(Value):
    text: str
    met: bool
    tasks: list[str]


class Task(Value):
    id: str
    title: str
    state: Literal["pending", "running", "waiting", "done", "failed", "interrupted"]
    depends_on: list[str]
    result: str | None
    parent: str | None
    activity: str | None
    table: str | None = None  # the name of the table that it fills in


class ApprovalRequest(Value):
    """Something that waits for `approve` or `reject`, or a question that waits for `answer`."""

    id: str
    kind: Literal["plan", "tool", "question"]
    task: str | None
    tool: str | None
    arguments: dict[str, Any]
    reason: str


class Column(Value):
    name: str
    type: str  # text, bool, number, date, list, or choices such as "low|high"
    question: str


class OutdatedReview(Value):
    """What a person confirmed or corrected a cell to, before its document or question changed."""

    review: Literal["confirmed", "corrected"]
    value: bool | int | float | str | list[str] | None
    unit: str | None
    note: str


class Cell(Value):
    value: bool | int | float | str | list[str] | None  # a date is in ISO form
    unit: str | None = None  # of a number: its currency, measure and period
    state: Literal["found", "not_stated", "redacted", "unverified"]
    citations: list[int]
    reason: str
    coverage: Literal["read", "searched"]  # whether the whole document was read for it
    review: Literal["confirmed", "corrected"] | None = None  # by a person
    was: bool | int | float | str | list[str] | None = None  # the model's value, if corrected
    was_unit: str | None = None
    note: str = ""  # the reviewer's
    outdated_review: OutdatedReview | None = None  # so that the cell needs another look


class Row(Value):
    source: str
    task: str
    state: Literal["pending", "done", "excluded", "failed"]
    reason: str | None
    input: dict[str, Any] | None  # its entry of the user's list
    cells: dict[str, Cell]
    other_names: list[str] = Field(default_factory=list)  # of a thing that was found


class Counts(Value):
    rows: int
    done: int
    failed: int
    pending: int
    excluded: int = 0


class Estimate(Value):
    """What a whole table will take, going by the rows so far."""

    tokens: int
    cost_usd: float | None
    seconds: float


class Search(Value):
    """How far a table looked for its rows."""

    searches: int
    pages: int
    complete: bool  # it went on until it found nothing new


class Check(Value):
    """Something that a document prints about its records, beside what they come to."""

    what: str
    printed: int | float
    extracted: int | float
    agrees: bool


class Document(Value):
    """A document of a table whose rows are records. Only a PDF has `pages`."""

    source: str
    pages: int | None
    pages_read: int | None
    records: int
    checks: list[Check]
    review: Literal["confirmed"] | None = None  # a person has accepted its records
    note: str = ""


class SourceFile(Value):
    source: str
    document: str  # the id of the stored file
    has_pages: bool  # that can be drawn, as a PDF or a picture has


class ReviewItem(Value):
    """A cell with all that is needed to check it, or a document whose records don't add up."""

    table: str
    row: str  # its `task`
    source: str
    column: Column | None  # None for a document
    cell: Cell | None
    document: Document | None
    citations: list[Citation]
    files: list[SourceFile]  # that the row was read from
    context: dict[str, str]  # the other values of its record, or its entry of the user's list
    version: int  # which changes whenever someone reviews it


class Accuracy(Value):
    """How many of a column's randomly drawn cells a person checked, and found right."""

    checked: int
    right: int
    interval: tuple[float, float]  # 95%, of the share of the model's cells that is right


class Table(Value):
    """A table that a task fills in. `status` leaves `rows` empty; `run` and `result` don't."""

    name: str
    task: str
    condition: str | None  # the name of the column that a row must meet, or else be excluded
    search: Search | None
    columns: list[Column]
    counts: Counts
    estimate: Estimate | None
    rows: list[Row]
    documents: list[Document] | None = None  # if its rows are records; `status` leaves it empty
    accuracy: dict[str, Accuracy] = Field(default_factory=dict)  # by column, from audits


class Change(Value):
    """A cell or a claim in two runs. On the side that lacks it, it is None."""

    source: str
    column: str | None  # None for a claim
    old: bool | int | float | str | list[str] | None
    new: bool | int | float | str | list[str] | None
    old_unit: str | None = None
    new_unit: str | None = None
    old_quotes: list[str]
    new_quotes: list[str]
    old_heading: str = ""  # above its quotes
    new_heading: str = ""
    unverified: bool = False  # the new side failed its check


class Changes(Value):
    since: str  # the earlier objective's id
    added: list[Change]
    removed: list[Change]
    changed: list[Change]
    not_compared: list[str]  # the sources and rows that this run couldn't read or answer


class Notice(Value):
    """A notification that has not been delivered yet."""

    target: str
    at: datetime
    id: str | None  # of the objective that it is about
    attempts: int
    error: str | None


class Run(Value):
    at: datetime
    id: str | None  # None if no objective was made
    outcome: Literal["changed", "unchanged", "skipped", "failed", "running"]
    reason: str | None


class Schedule(Value):
    name: str
    objective: str
    every: float | None  # seconds
    cron: str | None
    timezone: str
    paused: bool
    next: list[datetime]  # its next three times
    notify: list[str]
    options: dict[str, Any]  # as `submit` takes them: its sources, columns, limits and so on
    problem: str | None  # why no worker can fire it now
    runs: list[Run]  # the newest first
    undelivered: list[Notice]


class Version(Value):
    """One version of an objective's report."""

    n: int
    id: str  # of the objective or the revision that wrote it
    change: str | None  # what the revision was asked to do
    created_at: datetime


class Summary(Value):
    """An objective in a list."""

    id: str
    objective: str
    state: State
    stop_reason: StopReason | None
    reason: str | None
    model: str
    created_at: datetime
    usage: Usage
    open_tasks: int
    needs_you: bool  # it is paused, or something waits for approval


class Result(Summary):
    """An objective in full. `answer` and `report` are None until it has a deliverable."""

    answer: str | None
    report: str | None
    citations: list[Citation]
    criteria: list[Criterion]
    pending: list[ApprovalRequest]
    tasks: list[Task]
    files: list[str]
    budget: Budget
    activity: str | None
    notes: list[str]
    unread: list[str]
    about: str | None  # for a follow-up, the id of its objective
    language: str | None = None  # a code such as "en", once it has a deliverable
    claims: list[Claim] = Field(default_factory=list)
    table: Table | None = None  # the one that the deliverable is about
    tables: list[Table] = Field(default_factory=list)
    assumption: str | None = None  # on which the work rests, in place of an answer from the user
    changes: Changes | None = None
    undelivered: list[Notice] = Field(default_factory=list)
    unused_notes: list[str] = Field(default_factory=list)  # that no model has been shown
    corrections_since_report: int = 0  # how many cells have changed since it was written
    short_names: dict[str, str] = Field(default_factory=dict)  # of the files it names, by path
    version: int | None = None  # the number of the one that `report` is
    versions: list[Version] = Field(default_factory=list)  # the oldest first

    def markdown(self) -> str:
        """Return the report with its sources, as in report.md."""
        return markdown.with_sources(self, self.report or "")


class Call(Value):
    """One attempt at a model call or tool call. `input` and `output` have no fixed form."""

    step: str
    kind: Literal["model", "tool"]
    name: str
    started_at: datetime
    seconds: float
    input: Any
    output: Any
    error: str | None
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    estimated: bool
    cached_tokens: int = 0  # of the input


class Index(Value):
    """A named collection. `language` is a code such as "en"."""

    name: str
    description: str
    language: str
    files: int
    passages: int
