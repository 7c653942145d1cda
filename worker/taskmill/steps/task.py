"""The task step has the agent do one task. For a table, it lays out the rows or sums them up."""

from functools import partial

from taskmill.engine import transitions
from taskmill.engine.context import StepContext
from taskmill.engine.handlers import Commit
from taskmill.steps import table_layout, table_summary
from taskmill.steps.toolbox import Toolbox
from taskmill.store.objectives import StepResult
from taskmill_planner.briefs import TaskBrief
from taskmill_planner.types import Outcome, Task


def execute(step: StepContext) -> Commit:
    task, objective = _task(step), step.objective
    if (table := objective.tables.get(task.id)) and table.is_divided:
        return table_summary.sum_up(step, table)
    if task.table:
        return table_layout.lay_out(step, task)
    now = step.situation()
    runtime, sources = Toolbox(step).for_a_task(now.limits, task.title)
    brief = TaskBrief(
        **dict(now),
        task=task,
        sources=sources,
        is_judged_later=step.judge(now.limits) is not None,
        needs_evidence=any(objective.criteria[at].needs_evidence for at in task.criteria),
        dependencies=tuple(step.memory.findings_of(task.depends_on, objective.executed)),
    )
    outcome = now.strategy.execute(runtime, brief)
    return Commit(partial(transitions.executed, task_id=task.id), StepResult(outcome))


def fail(step: StepContext, reason: str) -> Commit:
    """Record a failed task as an outcome like any other, so that the objective goes on."""
    task = _task(step)
    outcome = Outcome(task=task, finding=task.finding(""), error=reason)
    return Commit(partial(transitions.task_failed, task=task, reason=reason), StepResult(outcome))


def _task(step: StepContext) -> Task:
    return next(task for task in step.objective.open if task.id == step.name)
