"""From stored records to the public views of them."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from taskmill.engine.transitions import is_row
from taskmill.exports.markdown import would_bury
from taskmill.service import table_views, views
from taskmill.service.views import REPORT_FILE, Call, Result, Summary
from taskmill.store.objectives import Snapshot
from taskmill.store.outputs import SOURCES_FILE, TABLE_FILES
from taskmill.store.records import Entry, Meter, Objective, State
from taskmill.store.schedules import Notice
from taskmill_planner.changes import opening_of
from taskmill_planner.evidence.markers import without_markers
from taskmill_planner.text.language import phrases_in
from taskmill_planner.types import Deliverable, Outcome, Task

_DELAYS = ("waiting for", "will try again", "trying again")  # as a step says them
_ABANDONED = "The command that was working on it has ended."


def summary(snapshot: Snapshot, *, abandoned: bool) -> Summary:
    """`abandoned`: it is on a private queue that nobody listens to any more."""
    objective, meter, _ = snapshot
    state, reason = objective.state, objective.reason
    if abandoned and objective.runnable:
        state, reason = State.PAUSED, _ABANDONED
    table = objective.table
    reason = table_views.how_to_go_on(objective, meter) or reason
    # Once nothing is running, a reservation that was never settled may be money spent.
    held = state is not State.RUNNING and meter.held_input > 0
    unsettled = meter if held else Meter()
    cost = meter.nanodollars + unsettled.held_nanodollars
    return Summary(
        id=objective.id,
        objective=objective.text,
        state=state,
        stop_reason=objective.stop_reason if state.finished else None,
        reason=reason,
        model=objective.model.name,
        created_at=datetime.fromtimestamp(objective.created_at, UTC),
        open_tasks=table.rows - table.worked if table else len(objective.open),
        needs_you=bool(objective.pending) or state is State.PAUSED,
        usage=views.Usage(
            iterations=table.worked if table else objective.iterations,
            model_calls=meter.calls,
            input_tokens=meter.input + unsettled.held_input,
            output_tokens=meter.output + unsettled.held_output,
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
    objective = snapshot.objective
    deliverable = snapshot.deliverable if objective.state.finished else None  # it may be resumed
    running = {} if abandoned else {step: doing.get(step) for step in objective.runnable}
    changes = deliverable.changes if deliverable else None
    open_ids = {task.id for task in objective.open}
    citations = [views.Citation(**dict(c)) for c in deliverable.citations] if deliverable else []
    files = [REPORT_FILE, *outputs] if deliverable else list(outputs)
    if deliverable and SOURCES_FILE not in files and would_bury(deliverable.report, citations):
        files.append(SOURCES_FILE)
    table = table_views.counted(objective, snapshot.meter)
    activity = next((what for at, what in running.items() if what and at not in open_ids), None)
    if table and table.columns:
        files += [name for name in TABLE_FILES if name not in files]
        if any(is_row(objective, step) for step in running):
            delays = (what for what in running.values() if what and what.startswith(_DELAYS))
            activity = "; ".join([table_views.progress(table), *islice(delays, 1)])
    return Result(
        **dict(summary(snapshot, abandoned=abandoned)),
        answer=deliverable.answer if deliverable else None,
        report=_report(deliverable) if deliverable else None,
        changes=views.Changes(**changes.model_dump()) if changes else None,
        citations=citations,
        claims=[views.Claim(**c.model_dump(mode="json")) for c in deliverable.claims]
        if deliverable
        else [],
        criteria=[
            views.Criterion(text=c.text, met=c.met, tasks=list(c.tasks)) for c in objective.criteria
        ],
        pending=[
            views.ApprovalRequest(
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
        files=files,
        budget=views.Budget(**dict(objective.budget)),
        notes=objective.notes,
        unused_notes=objective.unused_notes,
        unread=objective.unread,
        language=deliverable.language if deliverable else None,
        about=objective.turn.about if objective.turn else None,
        activity=activity,
        table=table,
    )


def _report(deliverable: Deliverable) -> str:
    if deliverable.changes is None:
        return deliverable.report
    return (
        opening_of(deliverable.changes, phrases_in(deliverable.language or "en"))
        + deliverable.report
    )


def notice(stored: Notice) -> views.Notice:
    at = datetime.fromtimestamp(stored.at, UTC)
    return views.Notice(
        at=at, id=stored.objective, **stored.model_dump(include={"target", "attempts", "error"})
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
        cached_tokens=entry.tokens.cache_read,
    )


def _done(outcome: Outcome) -> views.Task:
    said = outcome.error or without_markers(outcome.finding) or None
    return _task(
        outcome.task, state="failed" if outcome.error else "done", result=said, activity=None
    )


def _open(task: Task, objective: Objective, running: Mapping[str, str | None]) -> views.Task:
    waiting = any(approval.step == task.id for approval in objective.pending)
    state = "running" if task.id in running else "waiting" if waiting else "pending"
    return _task(task, state=state, result=None, activity=running.get(task.id))


def _task(task: Task, **progress: Any) -> views.Task:
    return views.Task(**task.model_dump(exclude={"criteria"}), **progress)
