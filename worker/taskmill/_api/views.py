"""What callers see of an objective. These fields are a promise; stored records are not."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from taskmill.store.objectives import Snapshot
from taskmill.store.outputs import REPORT_FILE
from taskmill.store.records import Budget, Entry, Objective, State, StopReason
from taskmill_planner.evidence import without_markers
from taskmill_planner.language import Phrases, phrases_for
from taskmill_planner.text import escaped, one_line
from taskmill_planner.values import Citation, Outcome, Task, Value

_ABANDONED = "The `run` that was working on it has ended."


class Usage(Value):
    iterations: int
    model_calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    seconds: float
    estimated: bool  # some calls were charged an estimate or an upper bound


class CriterionView(Value):
    text: str
    met: bool
    tasks: list[str]


class TaskView(Value):
    id: str
    title: str
    state: Literal["pending", "running", "waiting", "done", "failed"]
    depends_on: list[str]
    result: str | None
    parent: str | None
    activity: str | None


class Request(Value):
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
    criteria: list[CriterionView]
    pending: list[Request]
    tasks: list[TaskView]
    files: list[str]
    budget: Budget
    activity: str | None
    notes: list[str]
    unread: list[str]
    about: str | None  # for a follow-up, the id of its objective

    def markdown(self) -> str:
        """The report with its sources, as in report.md."""
        phrases = phrases_for(self.objective)
        marks = {True: "", False: f" [{phrases.unverified}]"}
        sources = [
            f"{c.n}. {_origin(c, phrases)}{_quoted(c, self.report or '')}{marks[c.verified]}"
            for c in self.citations
        ]
        listed = f"\n\n## {phrases.sources}\n\n" + "\n".join(sources) if sources else ""
        return f"{self.report or ''}{listed}\n"


class Call(Value):
    """One attempt at a model call or tool call."""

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


def summary(snapshot: Snapshot, *, abandoned: bool) -> Summary:
    """`abandoned`: it is on a private queue that nobody listens to any more."""
    objective, meter, _ = snapshot
    state, reason = objective.state, objective.reason
    if abandoned and objective.runnable:
        state, reason = State.PAUSED, _ABANDONED
    # Once nothing is running, a reservation that was never settled may be money spent.
    held = state is not State.RUNNING and meter.held_input > 0
    cost = meter.nanodollars + held * meter.held_nanodollars
    return Summary(
        id=objective.id,
        objective=objective.text,
        state=state,
        stop_reason=objective.stop_reason if state.finished else None,
        reason=reason,
        model=objective.model.name,
        created_at=datetime.fromtimestamp(objective.created_at, UTC),
        open_tasks=len(objective.open),
        needs_you=bool(objective.pending) or state is State.PAUSED,
        usage=Usage(
            iterations=objective.iterations,
            model_calls=meter.calls,
            input_tokens=meter.input + held * meter.held_input,
            output_tokens=meter.output + held * meter.held_output,
            cost_usd=cost / 10**9 if objective.model.price else None,
            seconds=round(meter.ms / 1000, 1),
            estimated=held or meter.estimated > 0,
        ),
    )


def result(
    snapshot: Snapshot,
    outcomes: Sequence[Outcome],
    doing: Mapping[str, str],
    outputs: Sequence[str],
    *,
    abandoned: bool,
) -> Result:
    objective, _, deliverable = snapshot
    running = {} if abandoned else {step: doing.get(step) for step in objective.runnable}
    open_ids = {task.id for task in objective.open}
    return Result(
        **dict(summary(snapshot, abandoned=abandoned)),
        answer=deliverable.answer if deliverable else None,
        report=deliverable.report if deliverable else None,
        citations=list(deliverable.citations) if deliverable else [],
        criteria=[
            CriterionView(text=c.text, met=c.met, tasks=list(c.tasks)) for c in objective.criteria
        ],
        pending=[
            Request(
                **approval.model_dump(exclude={"step"}),
                kind="tool" if approval.tool else "plan",
                task=approval.step if approval.tool else None,
            )
            for approval in objective.pending
        ],
        tasks=[
            *map(_done, outcomes),
            *(_open(task, objective, running) for task in objective.open),
        ],
        files=[REPORT_FILE] * bool(deliverable) + list(outputs),
        budget=objective.budget,
        notes=objective.notes,
        unread=objective.unread,
        about=objective.turn.about if objective.turn else None,
        activity=next((what for step, what in running.items() if step not in open_ids), None),
    )


def call(entry: Entry, *, priced: bool) -> Call:
    return Call(
        **entry.model_dump(include={"step", "kind", "name", "input", "output", "error"}),
        started_at=datetime.fromtimestamp(entry.at, UTC),
        seconds=round(entry.seconds, 3),
        input_tokens=entry.tokens.input,
        output_tokens=entry.tokens.output,
        cost_usd=entry.nanodollars / 10**9 if priced else None,
        estimated=entry.tokens.estimated,
    )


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


def _done(outcome: Outcome) -> TaskView:
    said = outcome.error or without_markers(outcome.finding) or None
    return _task(
        outcome.task, state="failed" if outcome.error else "done", result=said, activity=None
    )


def _open(task: Task, objective: Objective, running: Mapping[str, str | None]) -> TaskView:
    waiting = any(approval.step == task.id for approval in objective.pending)
    state = "running" if task.id in running else "waiting" if waiting else "pending"
    return _task(task, state=state, result=None, activity=running.get(task.id))


def _task(task: Task, **progress: Any) -> TaskView:
    return TaskView(**task.model_dump(exclude={"criteria"}), **progress)
