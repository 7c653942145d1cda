"""This module moves an objective from state to state. Each function only changes the record."""

from collections.abc import Sequence
from typing import Literal

from taskmill.engine.scheduling import schedule
from taskmill.store.records import (
    Approval,
    Budget,
    Decision,
    Failure,
    Objective,
    Parts,
    PastDecision,
    Round,
    State,
    StepKind,
    StopReason,
)
from taskmill_config.errors import Command, Flag, UsageError, concerning
from taskmill_planner.deliverable import Deliverable
from taskmill_planner.types import Criterion, Task

_ROUNDS_WITH_WORDS = 20
_MOST_BARREN_ROUNDS = 3
_MOST_NOTES = 20
_MOST_PAST_DECISIONS = 20
MOST_FAILURES = 10
_MOST_FAILING_PARTS = 10  # in a row, before the objective is paused

PartEnding = Literal["done", "excluded", "failed"]


def _vacate(objective: Objective, step: str, *, over: bool = True) -> None:
    objective.steps.pop(step, None)
    if over:
        answers = objective.decisions.items()
        objective.decisions = {key: d for key, d in answers if not key.startswith(f"{step}-")}


def begun(objective: Objective, now: float = 0) -> None:
    if objective.state is State.QUEUED:
        objective.state, objective.started_at = State.RUNNING, now


def files_read(objective: Objective) -> None:
    """End all the ingest steps, once one of them has seen that every file is read."""
    objective.unread_batches = 0
    objective.steps = {name: objective.steps[name] for name in objective.working_steps}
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
    _vacate(objective, StepKind.PLAN)
    if objective.state is State.CANCELLED:
        return
    _note_round(objective, criteria, tasks)
    objective.criteria, objective.open = list(criteria), list(tasks)
    objective.round += 1
    objective.settled = objective.executed
    objective.barren_rounds = 0 if progressed else objective.barren_rounds + 1
    if criteria and all(criterion.met for criterion in criteria):
        objective.stop_reason, objective.open = StopReason.MET, []
    elif not tasks or objective.barren_rounds >= _MOST_BARREN_ROUNDS:
        objective.stop_reason = dead_end
    elif objective.iterations >= objective.budget.max_iterations:
        objective.stop_reason = StopReason.MAX_ITERATIONS
    schedule(objective)


def _note_round(objective: Objective, criteria: Sequence[Criterion], tasks: Sequence[Task]) -> None:
    """Record the round if it adds tasks. Old rounds lose their words, so the record stays small."""
    if new := {task.number for task in tasks} - {task.number for task in objective.open}:
        unmet = [c.missing or c.text for c in criteria if objective.round and not c.met]
        objective.rounds.append(Round(first_task=min(new), missing=tuple(unmet)))
    if (old := len(objective.rounds) - _ROUNDS_WITH_WORDS - 1) >= 0:
        objective.rounds[old] = Round(first_task=objective.rounds[old].first_task)


def executed(objective: Objective, task_id: str) -> None:
    """End a task, and count it as an iteration, unless its parts were counted instead."""
    objective.open = [task for task in objective.open if task.id != task_id]
    objective.executed += 1
    if task_id in objective.started:
        objective.started.remove(task_id)
        objective.iterations += 1
    _vacate(objective, task_id)
    schedule(objective)


def divided(objective: Objective, task_id: str) -> None:
    """End the first step of a task that has been given parts. Its step runs again after them."""
    task = objective.parts[task_id].task
    objective.open = [task if other.id == task_id else other for other in objective.open]
    objective.started = [other for other in objective.started if other != task_id]
    _vacate(objective, task_id)
    schedule(objective)


def part_ended(
    objective: Objective,
    step: str,
    ending: PartEnding,
    seconds: float = 0,
    error: str = "",
    *,
    is_free: bool = False,
) -> None:
    """End a part. `error` is given for a failure that another attempt might not have."""
    task_id, number = objective.part_of(step)
    parts = objective.parts[task_id]
    parts.open.remove(number)
    setattr(parts, ending, getattr(parts, ending) + 1)
    parts.seconds += seconds
    objective.iterations += not is_free
    if error:
        parts.retriable.append(number)
        parts.failing += 1
    elif ending != "failed":
        parts.failing = 0
    _vacate(objective, step)
    schedule(objective)
    has_many_left = parts.count - parts.worked > 2 * _MOST_FAILING_PARTS
    if error and parts.failing >= _MOST_FAILING_PARTS and has_many_left:
        said = f"{parts.failing} steps in a row failed, so it was paused. The last: {error}"
        obstructed(objective, task_id, said)


def widened(objective: Objective, step: str, most: int, *, has_room: bool) -> None:
    """Let one more part run at once, or one fewer if the model's provider has no room for more."""
    if "max_parallel" not in objective.spec:
        parts = objective.parts[objective.part_of(step)[0]]
        parts.at_once = min(most, objective.most_at_once + (1 if has_room else -1))


def task_failed(objective: Objective, task: Task, reason: str) -> None:
    _note(objective, Failure(step=task.id, reason=reason, task=task))
    executed(objective, task.id)


def _note(objective: Objective, failure: Failure) -> None:
    others = [earlier for earlier in objective.failures if earlier.step != failure.step]
    objective.failures = [*others, failure][-MOST_FAILURES:]


def finished(
    objective: Objective,
    step: str,
    criteria: Sequence[Criterion],
    deliverable: Deliverable | None = None,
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
        if objective.state is State.DONE and any(p.is_incomplete for p in objective.parts.values()):
            objective.state, objective.stop_reason = State.PARTIAL, StopReason.INCOMPLETE
        _demote_to_partial(objective, deliverable)


def _demote_to_partial(objective: Objective, deliverable: Deliverable | None) -> None:
    """Change `done` to `partial` if the answer is contradicted, groundless or cut off."""
    if deliverable is None or objective.state is not State.DONE:
        return
    if deliverable.contradiction:
        objective.state, objective.stop_reason = State.PARTIAL, StopReason.NO_EVIDENCE
        objective.reason = f"Its sources contradict its answer. {deliverable.contradiction}"
    elif deliverable.is_groundless:
        objective.state, objective.stop_reason = State.PARTIAL, StopReason.NO_EVIDENCE
        objective.reason = "Its sources support neither its answer nor any of its claims."
    elif deliverable.is_cut:
        objective.state, objective.stop_reason = State.PARTIAL, StopReason.INCOMPLETE
        objective.reason = "Its text was cut off at the model's output limit. Ask for less of it."


def replied(objective: Objective, *, found: bool, deliverable: Deliverable) -> None:
    _vacate(objective, StepKind.REPLY)
    if objective.state is not State.CANCELLED:
        objective.iterations += 1
        objective.executed += 1
        objective.stop_reason = StopReason.MET if found else StopReason.NO_EVIDENCE
        objective.state = State.DONE if found else State.PARTIAL
        _demote_to_partial(objective, deliverable)


def out_of_budget(objective: Objective, step: str, limit: StopReason, budget: Budget) -> None:
    """Stop at a limit. The step keeps its journal, so a larger budget carries on from there."""
    if objective.budget == budget:  # if the budget was raised meanwhile, the step just tries again
        objective.stop_reason = objective.stop_reason or limit
    _vacate(objective, step, over=False)
    schedule(objective)


def broke(objective: Objective, step: str, reason: str) -> None:
    """End a failed step that isn't a task. The deliverable is still attempted."""
    _vacate(objective, step)
    if objective.state is State.CANCELLED:
        return
    if step == StepKind.FINISH:
        objective.steps[StepKind.ASSEMBLE] = StepKind.ASSEMBLE
        return
    objective.stop_reason, objective.reason = StopReason.ERROR, reason
    _note(objective, Failure(step=step, reason=reason))
    if step == StepKind.ASSEMBLE:
        objective.state = State.FAILED
    schedule(objective)


def refused(objective: Objective, step: str, reason: str) -> None:
    """End the work after the provider refused it. Code writes up what there is."""
    _vacate(objective, step)
    if objective.state.finished or objective.stop_reason is StopReason.REFUSED:
        return
    objective.stop_reason, objective.reason = StopReason.REFUSED, reason
    objective.steps, objective.extended = {StepKind.ASSEMBLE: StepKind.ASSEMBLE}, False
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
        raise UsageError("Say which request with ", Flag("request"), f": {', '.join(waiting)}.")
    approval = objective.pending.pop(waiting.index(request or waiting[0]))
    objective.decisions[approval.id] = decision
    answer = PastDecision(
        request=approval.id, step=approval.step, tool=approval.tool, decision=decision
    )
    if not approval.is_a_question:
        objective.past_decisions = [*objective.past_decisions, answer][-_MOST_PAST_DECISIONS:]
    if approval.step == StepKind.PLAN:
        objective.steps[StepKind.PLAN] = StepKind.PLAN
    schedule(objective)


def answered(objective: Objective, text: str) -> None:
    """Take the user's answer to the question that the objective waits with."""
    question = next((request for request in objective.pending if request.is_a_question), None)
    if question is None:
        mend = Command(f"To guide its work, use: taskmill steer {objective.id} NOTE")
        raise UsageError(f"{objective.id} has no question that waits for an answer.", mend)
    decided(objective, question.id, Decision(approved=False, reason=text))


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
    """Pause, because a step met a fault that only a person can mend."""
    if not objective.state.finished:
        _note(objective, Failure(step=step, reason=reason))
    paused(objective, reason)


def can_retry(objective: Objective, failure: Failure) -> bool:
    """Return whether a failed step can be retried now.

    A task can't be added in mid-run, as a planning step may be replacing the open tasks.
    """
    ended = objective.state in (State.PARTIAL, State.FAILED)
    if ended and objective.stop_reason in Budget.model_fields:
        return False
    return ended or (objective.state is State.PAUSED and not failure.task)


def retried(objective: Objective, step: str, queue: str) -> None:
    """Carry on with one failed step. Other failed tasks stay as they are."""
    failure = next((failure for failure in objective.failures if failure.step == step), None)
    if failure is None:
        raise UsageError(f"{objective.id} has no failed step {step!r}.")
    if not can_retry(objective, failure):
        when = "once its objective has ended unmet, with budget left"
        raise UsageError(f"{objective.id} is {objective.state}. A task can be retried {when}.")
    if failure.task:
        objective.open.insert(0, failure.task)
        objective.failures.remove(failure)
        objective.has_retries = True
    if step in objective.parts:
        _reopen_parts(objective, objective.parts[step])
    _carry_on(objective, queue, objective.budget)


def resumed(objective: Objective, queue: str, budget: Budget) -> None:
    for parts in objective.parts.values():
        _reopen_parts(objective, parts)
    _carry_on(objective, queue, budget)


def _carry_on(objective: Objective, queue: str, budget: Budget) -> None:
    if objective.state in (State.DONE, State.CANCELLED):
        raise UsageError(f"{objective.id} is {objective.state}. Submit it again to redo it.")
    limit = str(objective.stop_reason)
    at_limit = limit in Budget.model_fields
    raised = at_limit and getattr(budget, limit) > getattr(objective.budget, limit)
    if objective.state.finished and at_limit and not raised:
        spent = f"its limit of {getattr(objective.budget, limit):.12g}"
        with concerning(limit):
            raise UsageError(
                f"{objective.id} stopped at {spent}. Give a larger total with ", Flag(limit), "."
            )
    if raised and {StepKind.FINISH, StepKind.ASSEMBLE}.intersection(objective.steps):
        objective.extended = True
    elif raised or objective.state.finished:
        objective.stop_reason, objective.barren_rounds, objective.extended = None, 0, False
    if objective.state.finished or objective.state is State.PAUSED:
        objective.state = State.QUEUED
    if objective.stop_reason not in (StopReason.ERROR, StopReason.REFUSED):
        objective.reason = None
    objective.failures = [failure for failure in objective.failures if failure.task]
    objective.spec |= {n: v for n, v in budget if v != getattr(objective.budget, n)}
    objective.queue, objective.budget = queue, budget
    schedule(objective)


def _reopen_parts(objective: Objective, parts: Parts) -> None:
    """Reopen a divided task, so that it does its remaining parts and retries the failed ones."""
    task, is_open = parts.task, any(task.id == parts.task.id for task in objective.open)
    if (
        not (is_open or objective.state.finished)
        or task.id in objective.steps
        or not objective.round
    ):
        return
    if objective.stop_reason is StopReason.SAMPLE and objective.state.finished:
        parts.sample = None
        objective.spec.pop("sample", None)
    if parts.lacks_some and parts.worked == parts.count and objective.state.finished:
        parts.is_divided = False  # so that its first step looks for more
    objective.has_retries |= bool(parts.retriable)
    objective.iterations -= len(parts.retriable)
    parts.failed -= len(parts.retriable)
    parts.again, parts.retriable, parts.failing = [*parts.again, *parts.retriable], [], 0
    if not is_open and (parts.worked < parts.count or not parts.is_divided):
        objective.open.insert(0, task)
        objective.failures = [failure for failure in objective.failures if failure.step != task.id]
        objective.criteria = [c.model_copy(update={"met": False}) for c in objective.criteria]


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


def found_text_only(objective: Objective, model: str) -> None:
    objective.text_only_models = sorted({*objective.text_only_models, model})


def notes_used(objective: Objective, notes: Sequence[str]) -> None:
    objective.unused_notes = [note for note in objective.unused_notes if note not in notes]
