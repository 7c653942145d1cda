"""What callers see of an objective. These fields are a promise; stored records are not."""

from datetime import datetime
from typing import Any, Literal

from taskmill.store.outputs import REPORT_FILE as REPORT_FILE
from taskmill.store.records import State, StopReason
from taskmill_planner.text.language import Phrases, language_of, phrases_in
from taskmill_planner.text.strings import escaped, one_line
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


class Citation(Value):
    """`verified` says that the quote is in that source, not that the claim is right."""

    n: int
    source: str
    quote: str
    verified: bool
    location: str  # the page, heading or row, if there is one
    passage: str  # the text around the quote
    published: str | None
    retrieved: str | None


class Criterion(Value):
    text: str
    met: bool
    tasks: list[str]


class Task(Value):
    id: str
    title: str
    state: Literal["pending", "running", "waiting", "done", "failed"]
    depends_on: list[str]
    result: str | None
    parent: str | None
    activity: str | None


class ApprovalRequest(Value):
    """Something that waits for `approve` or `reject`."""

    id: str
    kind: Literal["plan", "tool"]
    task: str | None
    tool: str | None
    arguments: dict[str, Any]
    reason: str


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

    def markdown(self) -> str:
        """The report with its sources, as in report.md."""
        phrases = phrases_of(self)
        marks = {True: "", False: f" [{phrases.unverified}]"}
        sources = [
            f"{c.n}. {_origin(c, phrases)}{_quoted(c, self.report or '')}{marks[c.verified]}"
            for c in self.citations
        ]
        listed = f"\n\n## {phrases.sources}\n\n" + "\n".join(sources) if sources else ""
        return f"{self.report or ''}{listed}\n"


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


class Index(Value):
    """A named collection. `language` is a code such as "en"."""

    name: str
    description: str
    language: str
    files: int
    passages: int


def phrases_of(result: Result) -> Phrases:
    """Telling the language again is slow, and needed only for what an early release stored."""
    return phrases_in(result.language or language_of(result.objective))


def _origin(citation: Citation, phrases: Phrases) -> str:
    dates = {phrases.published: citation.published, phrases.retrieved: citation.retrieved}
    details = [citation.location, *(f"{label} {day}" for label, day in dates.items() if day)]
    said = "; ".join(detail for detail in details if detail)
    return f"{citation.source} ({said})" if said else citation.source


def _quoted(citation: Citation, report: str) -> str:
    """Nothing, if the report has the very words before the citation's number."""
    words = one_line(citation.quote)
    said = words.removeprefix("- ")
    forms = (escaped(said), said.removesuffix("."))
    return "" if any(f"{form} [{citation.n}]" in report for form in forms) else f': "{words}"'
