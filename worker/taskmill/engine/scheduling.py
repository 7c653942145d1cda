"""This module decides which of an objective's steps run next. It only changes the record."""

from taskmill.store.records import Objective, Parts, State, StepKind, StopReason

_MOST_READERS = 8
FIRST_READER = "read1"


def schedule(objective: Objective) -> None:
    """Give a slot to each step that can run now."""
    if objective.state.finished or objective.state is State.PAUSED:
        return
    objective.steps = {name: objective.steps[name] for name in objective.working_steps}
    if objective.stop_reason:
        objective.pending = []
        objective.steps = objective.steps or {StepKind.FINISH: StepKind.FINISH}
    elif objective.turn:
        objective.steps = {} if objective.pending else {StepKind.REPLY: StepKind.REPLY}
    else:
        _start_tasks(objective)
        if not objective.steps and not objective.pending:
            objective.stop_reason = _why_parts_are_left(objective)
            following = StepKind.FINISH if objective.stop_reason else StepKind.PLAN
            objective.steps = {following: following}
    if not objective.steps:
        objective.state = State.WAITING
        return
    if objective.state is State.WAITING:
        objective.state = State.RUNNING
    if not objective.stop_reason:  # a large upload is read beside the work
        count = min(_MOST_READERS, objective.unread_batches)
        objective.steps |= {f"read{number}": StepKind.INGEST for number in range(1, count + 1)}


def _start_tasks(objective: Objective) -> None:
    busy = {*objective.steps, *(approval.step for approval in objective.pending)}
    if StepKind.PLAN in busy:
        return
    unfinished = {task.id for task in objective.open}
    for task in objective.open:
        if task.id in busy or unfinished.intersection(task.depends_on):
            continue
        parts = objective.parts.get(task.id)
        if parts and parts.is_divided and parts.worked < parts.count:
            _start_parts(objective, parts, busy)
        elif len(objective.steps) >= objective.budget.max_parallel:
            return
        elif parts or task.id in objective.started:
            objective.steps[task.id] = StepKind.TASK
        elif _has_a_free_iteration(objective):
            objective.started.append(task.id)
            objective.steps[task.id] = StepKind.TASK


def _start_parts(objective: Objective, parts: Parts, busy: set[str]) -> None:
    """Begin only a few parts at a time, so that the record and the queue stay short."""
    most = min(parts.count, parts.sample or parts.count)
    while (
        len(parts.open) < objective.most_at_once
        and parts.worked + len(parts.open) < most
        and (parts.next_is_free or _has_a_free_iteration(objective))
    ):
        parts.begin_next()
    for step in map(parts.step, parts.open):
        if step not in busy and len(objective.steps) < objective.most_at_once:
            objective.steps[step] = StepKind.PART


def _has_a_free_iteration(objective: Objective) -> bool:
    claimed = len(objective.started) + sum(len(parts.open) for parts in objective.parts.values())
    return objective.iterations + claimed < objective.budget.max_iterations


def _why_parts_are_left(objective: Objective) -> StopReason | None:
    """Return why an open task has parts that can't be begun, when nothing else can run."""
    for task in objective.open:
        if (parts := objective.parts.get(task.id)) and parts.worked < parts.count:
            is_a_sample = parts.sample is not None and parts.worked >= parts.sample
            return StopReason.SAMPLE if is_a_sample else StopReason.MAX_ITERATIONS
    return None
