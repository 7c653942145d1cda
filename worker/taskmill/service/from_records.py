"""This module turns stored records into the public views of them."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from taskmill.exports.markdown import would_bury
from taskmill.objectives import estimates
from taskmill.service import table_views, views
from taskmill.service.views import REPORT_FILE, Call, Result, Summary
from taskmill.store.objectives import Snapshot
from taskmill.store.outputs import SOURCES_FILE, TABLE_FORMS
from taskmill.store.records import Approval, Entry, Meter, Objective, State, StepKind
from taskmill.store.schedules import Notice
from taskmill.tables.rows import file_stem
from taskmill_planner.changes import opening_of
from taskmill_planner.deliverable import Deliverable
from taskmill_planner.evidence.markers import without_markers
from taskmill_planner.text.language import phrases_in
from taskmill_planner.text.strings import escaped, one_line
from taskmill_planner.types import Outcome, Task

_DELAYS = ("waiting for", "will try again", "trying again")  # as a step says them
_ABANDONED = "The command that was working on it has ended."


def summary(snapshot: Snapshot, *, abandoned: bool) -> Summary:
    """Return the summary. `abandoned` says that nobody listens to its private queue any more."""
    objective, meter, _ = snapshot
    state, reason = objective.state, objective.reason
    if abandoned and objective.runnable:
        state, reason = State.PAUSED, _ABANDONED
    if what_is_left := table_views.how_to_go_on(objective, meter):
        reason = "".join(map(str, what_is_left))
    rows_left = sum(table.count - table.worked for table in objective.tables.values())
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
        open_tasks=rows_left + sum(task.id not in objective.tables for task in objective.open),
        needs_you=bool(objective.pending) or state is State.PAUSED,
        usage=views.Usage(
            iterations=objective.iterations,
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
    doing: Mapping[str, str] | None,
    outputs: Sequence[str],
    interrupted: Mapping[str, str | None],
    *,
    abandoned: bool,
) -> Result:
    """Return the full view. `interrupted` has what each task had done when it was cut off.

    `doing` has what each step does, and is None if no worker is alive to do anything.
    """
    objective = snapshot.objective
    # A resumed objective's old deliverable isn't shown.
    deliverable = snapshot.deliverable if objective.state.finished else None
    running = {} if doing is None else {step: doing.get(step) for step in _readers_first(objective)}
    changes = deliverable.changes if deliverable else None
    open_ids = {task.id for task in objective.open}
    citations = (
        [views.Citation(**c.model_dump()) for c in deliverable.citations] if deliverable else []
    )
    files = [REPORT_FILE, *outputs] if deliverable else list(outputs)
    if deliverable and SOURCES_FILE not in files and would_bury(deliverable.report, citations):
        files.append(SOURCES_FILE)
    activity = next((what for at, what in running.items() if what and at not in open_ids), None)
    tables = {
        i: table_views.without_rows(objective, t, snapshot.meter)
        for i, t in objective.tables.items()
    }
    for table in objective.tables.values():
        if table.plan.columns and table.count:
            names = (file_stem(objective, table) + form for form in TABLE_FORMS)
            files += [name for name in names if name not in files]
    if row := next((step for step in running if objective.steps[step] is StepKind.PART), None):
        delays = (what for what in running.values() if what and what.startswith(_DELAYS))
        task_id = objective.part_of(row)[0]
        shortfall = estimates.shortfall(objective, objective.tables[task_id], snapshot.meter)
        said = [
            table_views.progress(tables[task_id], objective.tables[task_id]),
            shortfall,
            *islice(delays, 1),
        ]
        activity = "; ".join(filter(None, said))
        running |= {
            objective.part_of(step)[0]: None
            for step in running
            if objective.steps[step] is StepKind.PART
        }
    latest = {outcome.task.id: outcome for outcome in outcomes if outcome.task.id not in open_ids}
    return Result(
        **dict(summary(snapshot, abandoned=abandoned)),
        answer=deliverable.answer if deliverable else None,
        report=_report(objective, deliverable) if deliverable else None,
        changes=views.Changes(**changes.model_dump()) if changes else None,
        citations=citations,
        claims=[views.Claim(**c.model_dump(mode="json")) for c in deliverable.claims]
        if deliverable
        else [],
        criteria=[
            views.Criterion(text=c.text, met=c.met, tasks=list(c.tasks)) for c in objective.criteria
        ],
        pending=list(map(_request, objective.pending)),
        tasks=[
            *map(_done, latest.values()),
            *(_open(task, objective, running, interrupted) for task in objective.open),
        ],
        files=files,
        budget=views.Budget(**dict(objective.budget)),
        notes=objective.notes,
        unused_notes=objective.unused_notes,
        unread=objective.unread,
        language=deliverable.language if deliverable else None,
        short_names=deliverable.short_names if deliverable else {},
        about=objective.turn.about if objective.turn else None,
        activity=activity,
        table=tables[objective.table.task.id] if objective.table else None,
        tables=list(tables.values()),
        assumption=objective.assumption or None,
    )


def _readers_first(objective: Objective) -> list[str]:
    """Return the running steps, with ingest steps first, as the others may wait for those."""
    return sorted(objective.runnable, key=lambda step: objective.steps[step] is not StepKind.INGEST)


def _report(objective: Objective, deliverable: Deliverable) -> str:
    """Return the report, after what was assumed and what has changed."""
    phrases, opening = phrases_in(deliverable.language or "en"), ""
    if not objective.answer and (objective.turn is None or objective.turn.revises):
        if objective.assumption:
            opening = phrases.assumed.format(assumption=escaped(one_line(objective.assumption)))
        elif objective.question:
            opening = phrases.open_question.format(question=escaped(one_line(objective.question)))
    changes = opening_of(deliverable.changes, phrases) if deliverable.changes else ""
    return (f"{opening}\n\n" if opening else "") + changes + deliverable.report


def _request(approval: Approval) -> views.ApprovalRequest:
    return views.ApprovalRequest(
        **approval.model_dump(include={"id", "tool", "arguments", "reason"}),
        kind="question" if approval.is_a_question else "tool" if approval.tool else "plan",
        task=approval.step if approval.tool else None,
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
    text = without_markers(outcome.finding)
    said = outcome.error or (text.partition("\n")[0] if outcome.task.table else text) or None
    return _task(
        outcome.task, state="failed" if outcome.error else "done", result=said, activity=None
    )


def _open(
    task: Task,
    objective: Objective,
    running: Mapping[str, str | None],
    interrupted: Mapping[str, str | None],
) -> views.Task:
    if task.id in interrupted:
        return _task(task, state="interrupted", result=interrupted[task.id], activity=None)
    table = objective.tables.get(task.id)
    steps = {task.id, *(map(table.step, table.open) if table else ())}
    waiting = any(approval.step in steps for approval in objective.pending)
    state = "running" if task.id in running else "waiting" if waiting else "pending"
    return _task(task, state=state, result=None, activity=running.get(task.id))


def _table_name(task: Task) -> str | None:
    return task.table.name if task.table and task.table.is_designed else None


def _task(task: Task, **progress: Any) -> views.Task:
    fields = task.model_dump(include={"id", "title", "depends_on", "parent"})
    return views.Task(**fields, table=_table_name(task), **progress)
