"""How an objective moves from state to state. Pure: each function only changes the record."""

from collections.abc import Sequence
from enum import StrEnum

from taskmill.store.records import (
    Approval,
    Budget,
    Decision,
    Failure,
    Objective,
    PastDecision,
    State,
    StopReason,
    TableState,
    row_id,
    row_number,
)
from taskmill_config.errors import UsageError, concerning
from taskmill_planner.types import Criterion, Task

_MOST_BARREN_ROUNDS = 3
_MOST_NOTES = 20
_MOST_PAST_DECISIONS = 20
MOST_FAILURES = 10
_MOST_READERS = 8
_READER = "read"  # the steps that read a large upload are read1, read2 and so on
FIRST_READER = f"{_READER}1"


class Step(StrEnum):
    """The steps that aren't tasks. A task's step has the task's id."""

    PLAN = "plan"
    FINISH = "finish"
    REPLY = "reply"  # the one step of a turn of conversation
    ASSEMBLE = "assemble"  # finishing without a model, after finishing has failed


def schedule(objective: Objective) -> None:
    """Give a slot to each step that can run now."""
    if objective.state.finished or objective.state is State.PAUSED:
        return
    if objective.stop_reason:
        objective.pending = []
        objective.steps = objective.steps or [Step.FINISH]
    elif objective.unread_batches:
        count = min(_MOST_READERS, objective.unread_batches)
        objective.steps = [f"{_READER}{number}" for number in range(1, count + 1)]
    elif objective.turn:
        objective.steps = [] if objective.pending else [Step.REPLY]
    elif objective.table:
        _schedule_table(objective, objective.table)
    else:
        _start_tasks(objective)
        if not objective.steps and not objective.pending:
            objective.steps = [Step.PLAN]
    if not objective.steps:
        objective.state = State.WAITING
    elif objective.state is State.WAITING:
        objective.state = State.RUNNING


def _start_tasks(objective: Objective) -> None:
    if Step.PLAN in _busy(objective):
        return
    unfinished = {task.id for task in objective.open}
    for task in objective.open:
        if len(objective.steps) >= objective.budget.max_parallel:
            return
        if task.id in _busy(objective) or unfinished.intersection(task.depends_on):
            continue
        if task.id not in objective.started:
            if objective.iterations + len(objective.started) >= objective.budget.max_iterations:
                continue
            objective.started.append(task.id)
        objective.steps.append(task.id)


def _schedule_table(objective: Objective, table: TableState) -> None:
    """Only a few rows are begun at a time, so that the record and the queue stay short."""
    if not table.is_planned:
        objective.steps = [] if objective.pending else [Step.PLAN]
        return
    budget, busy = objective.budget, _busy(objective)
    most = min(table.rows, budget.max_iterations, table.sample or table.rows)
    while len(table.open) < budget.max_parallel and table.worked + len(table.open) < most:
        table.begin_next()
    idle = [step for step in map(row_id, table.open) if step not in busy]
    objective.steps += idle[: max(0, budget.max_parallel - len(objective.steps))]
    if table.open:
        return
    objective.steps = [Step.FINISH]
    if table.worked < table.rows:
        is_a_sample = table.sample is not None and table.worked >= table.sample
        objective.stop_reason = StopReason.SAMPLE if is_a_sample else StopReason.MAX_ITERATIONS
    elif table.done:
        objective.stop_reason = StopReason.MET
    else:
        objective.stop_reason = StopReason.ERROR
        objective.reason = f"Every row failed. Try them again with: taskmill rerun {objective.id}"


def is_row(objective: Objective, step: str) -> bool:
    return objective.table is not None and step.removeprefix("t").isdigit()


def table_planned(objective: Objective, table: TableState) -> None:
    _vacate(objective, Step.PLAN)
    objective.table = table.model_copy(update={"is_planned": True}, deep=True)
    objective.round += 1
    schedule(objective)


def row_worked(objective: Objective, step: str, *, failed: bool, seconds: float = 0) -> None:
    table = objective.table
    assert table is not None
    table.open.remove(row_number(step))
    if failed:
        table.failed += 1
    else:
        table.done += 1
    table.seconds += seconds
    _vacate(objective, step)
    schedule(objective)


def _busy(objective: Objective) -> set[str]:
    return {*objective.steps, *(approval.step for approval in objective.pending)}


def _vacate(objective: Objective, step: str, *, over: bool = True) -> None:
    objective.steps = [name for name in objective.steps if name != step]
    if over:
        answers = objective.decisions.items()
        objective.decisions = {key: d for key, d in answers if not key.startswith(f"{step}-")}


def begun(objective: Objective) -> None:
    if objective.state is State.QUEUED:
        objective.state = State.RUNNING


def is_reader(step: str) -> bool:
    return step.startswith(_READER)


def files_read(objective: Objective) -> None:
    """The first reader to see that all is read ends the others, which may be waiting."""
    objective.unread_batches = 0
    objective.steps = [step for step in objective.steps if not is_reader(step)]
    schedule(objective)


def planned(
    objective: Objective,
    criteria: Sequence[Criterion],
    tasks: Sequence[Task],
    *,
    progressed: bool,
    dead_end: StopReason,
) -> None:
    """End a planning step. `dead_end` is the stop reason if there is no way forward."""
    _vacate(objective, Step.PLAN)
    if objective.state is State.CANCELLED:
        return
    objective.criteria, objective.open = list(criteria), list(tasks)
    objective.round += 1
    objective.settled = objective.iterations
    objective.barren_rounds = 0 if progressed else objective.barren_rounds + 1
    if all(criterion.met for criterion in criteria):
        objective.stop_reason, objective.open = StopReason.MET, []
    elif not tasks or objective.barren_rounds >= _MOST_BARREN_ROUNDS:
        objective.stop_reason = dead_end
    elif objective.iterations >= objective.budget.max_iterations:
        objective.stop_reason = StopReason.MAX_ITERATIONS
    schedule(objective)


def executed(objective: Objective, task_id: str) -> None:
    objective.open = [task for task in objective.open if task.id != task_id]
    objective.started.remove(task_id)
    objective.iterations += 1
    _vacate(objective, task_id)
    schedule(objective)


def task_failed(objective: Objective, task: Task, reason: str) -> None:
    _note(objective, Failure(step=task.id, reason=reason, task=task))
    executed(objective, task.id)


def _note(objective: Objective, failure: Failure) -> None:
    others = [earlier for earlier in objective.failures if earlier.step != failure.step]
    objective.failures = [*others, failure][-MOST_FAILURES:]


def finished(
    objective: Objective, step: str, criteria: Sequence[Criterion], contradiction: str = ""
) -> None:
    _vacate(objective, step)
    if objective.state is State.CANCELLED:
        return
    objective.criteria = list(criteria)
    if objective.stop_reason is StopReason.REFUSED:
        objective.state = State.FAILED
        return
    if criteria and all(criterion.met for criterion in criteria):
        objective.stop_reason = StopReason.MET
    extended, objective.extended = objective.extended, False
    if extended and objective.stop_reason is not StopReason.MET:
        objective.stop_reason = None
        schedule(objective)
    elif objective.stop_reason is StopReason.ERROR:
        objective.state = State.FAILED
    else:
        objective.reason = None
        objective.state = State.DONE if objective.stop_reason is StopReason.MET else State.PARTIAL
        _doubt(objective, contradiction)


def _doubt(objective: Objective, contradiction: str) -> None:
    """An answer that its own quotes contradict has no evidence."""
    if contradiction and objective.state is State.DONE:
        objective.state, objective.stop_reason = State.PARTIAL, StopReason.NO_EVIDENCE
        objective.reason = f"Its quotes contradict its answer. {contradiction}"


def replied(objective: Objective, *, found: bool, contradiction: str = "") -> None:
    _vacate(objective, Step.REPLY)
    if objective.state is not State.CANCELLED:
        objective.iterations += 1
        objective.stop_reason = StopReason.MET if found else StopReason.NO_EVIDENCE
        objective.state = State.DONE if found else State.PARTIAL
        _doubt(objective, contradiction)


def out_of_budget(objective: Objective, step: str, limit: StopReason, budget: Budget) -> None:
    """The step keeps its journal, so a larger budget carries on from the call that didn't fit."""
    if objective.budget == budget:  # or it was raised meanwhile, and the step can try again
        objective.stop_reason = objective.stop_reason or limit
    _vacate(objective, step, over=False)
    schedule(objective)


def broke(objective: Objective, step: str, reason: str) -> None:
    """A step other than a task has failed for good. The deliverable is still attempted."""
    _vacate(objective, step)
    if objective.state is State.CANCELLED:
        return
    if step == Step.FINISH:
        objective.steps.append(Step.ASSEMBLE)
        return
    objective.stop_reason, objective.reason = StopReason.ERROR, reason
    _note(objective, Failure(step=step, reason=reason))
    if step == Step.ASSEMBLE:
        objective.state = State.FAILED
    schedule(objective)


def refused(objective: Objective, step: str, reason: str) -> None:
    """The other steps make no further call, and code writes up what there is."""
    _vacate(objective, step)
    if objective.state.finished or objective.stop_reason is StopReason.REFUSED:
        return
    objective.stop_reason, objective.reason = StopReason.REFUSED, reason
    objective.steps, objective.extended = [Step.ASSEMBLE], False
    schedule(objective)


def parked(objective: Objective, approval: Approval) -> None:
    _vacate(objective, approval.step, over=False)
    if not objective.state.finished:
        objective.pending.append(approval)
    schedule(objective)


def decided(objective: Objective, request: str | None, decision: Decision) -> None:
    waiting = [approval.id for approval in objective.pending]
    if request and request not in waiting:
        _require_unanswered(objective, request)
    if not waiting:
        raise UsageError(f"Nothing in {objective.id} is waiting for an answer.")
    if request not in waiting and (request or len(waiting) > 1):
        raise UsageError(f"Say which request with --request: {', '.join(waiting)}.")
    approval = objective.pending.pop(waiting.index(request or waiting[0]))
    objective.decisions[approval.id] = decision
    answer = PastDecision(
        request=approval.id, step=approval.step, tool=approval.tool, decision=decision
    )
    objective.past_decisions = [*objective.past_decisions, answer][-_MOST_PAST_DECISIONS:]
    if approval.step == Step.PLAN:
        objective.steps.append(Step.PLAN)
    schedule(objective)


def _require_unanswered(objective: Objective, request: str) -> None:
    for answer in reversed(objective.past_decisions):
        if answer.request == request:
            what = f"The call of {answer.tool} by {answer.step}" if answer.tool else "That plan"
            verdict = "approved" if answer.decision.approved else "rejected"
            raise UsageError(f"{what} had already been {verdict}. This answer changed nothing.")
    if objective.state.finished:
        raise UsageError(f"{objective.id} is {objective.state}, so the request has lapsed.")


def paused(objective: Objective, reason: str) -> None:
    if not objective.state.finished:
        objective.state, objective.reason = State.PAUSED, reason


def obstructed(objective: Objective, step: str, reason: str) -> None:
    """A step met a fault that only a person can mend."""
    if not objective.state.finished:
        _note(objective, Failure(step=step, reason=reason))
    paused(objective, reason)


def can_retry(objective: Objective, failure: Failure) -> bool:
    """A task can't be added in mid-run, as a planning step may be giving out the next ids."""
    ended = objective.state in (State.PARTIAL, State.FAILED)
    if ended and objective.stop_reason in Budget.model_fields:
        return False
    return ended or (objective.state is State.PAUSED and not failure.task)


def retried(objective: Objective, step: str, queue: str) -> None:
    """Its failed tasks are queued again under new ids: all, as none can be added later."""
    failure = next((failure for failure in objective.failures if failure.step == step), None)
    if failure is None:
        raise UsageError(f"{objective.id} has no failed step {step!r}.")
    if not can_retry(objective, failure):
        when = "once its objective has ended unmet, with budget left"
        raise UsageError(f"{objective.id} is {objective.state}. A task can be retried {when}.")
    if objective.state.finished:
        first = objective.iterations + len(objective.open) + 1
        failed = enumerate((f.task for f in objective.failures if f.task), start=first)
        objective.open[:0] = [task.model_copy(update={"id": f"t{n}"}) for n, task in failed]
        objective.failures = []
    resumed(objective, queue, objective.budget)


def resumed(objective: Objective, queue: str, budget: Budget) -> None:
    if objective.state in (State.DONE, State.CANCELLED):
        raise UsageError(f"{objective.id} is {objective.state}. Submit it again to redo it.")
    limit = str(objective.stop_reason)
    at_limit = limit in Budget.model_fields
    raised = at_limit and getattr(budget, limit) > getattr(objective.budget, limit)
    if objective.state.finished and at_limit and not raised:
        flag = f"--{limit.replace('_', '-')}"
        spent = f"its limit of {getattr(objective.budget, limit):.12g}"
        with concerning(limit):
            raise UsageError(f"{objective.id} stopped at {spent}. Give a larger total with {flag}.")
    if objective.table and objective.stop_reason is StopReason.SAMPLE and objective.state.finished:
        objective.table.sample = None
    if raised and {Step.FINISH, Step.ASSEMBLE}.intersection(objective.steps):
        objective.extended = True
    elif raised or objective.state.finished:
        objective.stop_reason, objective.barren_rounds, objective.extended = None, 0, False
    if objective.state.finished or objective.state is State.PAUSED:
        objective.state = State.QUEUED
    if objective.stop_reason not in (StopReason.ERROR, StopReason.REFUSED):
        objective.reason = None
    objective.failures = [failure for failure in objective.failures if failure.task]
    objective.queue, objective.budget = queue, budget
    schedule(objective)


def cancelled(objective: Objective) -> None:
    if not objective.state.finished:
        objective.state, objective.stop_reason = State.CANCELLED, StopReason.CANCELLED
        objective.pending, objective.reason = [], None


def steered(objective: Objective, note: str) -> None:
    if objective.state in (State.DONE, State.CANCELLED):
        raise UsageError(f"{objective.id} is {objective.state}, so the note came too late.")
    if len(objective.notes) >= _MOST_NOTES:
        raise UsageError(f"An objective takes {_MOST_NOTES} notes at most. Submit a new one.")
    if note not in objective.notes:
        objective.notes.append(note)
        objective.unused_notes.append(note)


def notes_used(objective: Objective, notes: Sequence[str]) -> None:
    objective.unused_notes = [note for note in objective.unused_notes if note not in notes]
