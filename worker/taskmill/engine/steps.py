"""The loop: plan and execute in rounds, then finish.

Each function does one step's work and says what to commit. A step may run many times; only its
journalled calls reach the outside, and only one run's commit is accepted.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from taskmill.engine import budget, transitions
from taskmill.engine.approvals import review_plan
from taskmill.engine.context import StepContext, StepSituation
from taskmill.engine.conversation import reply
from taskmill.engine.journal import BudgetSpent
from taskmill.engine.transitions import Step
from taskmill.store.objectives import StepResult
from taskmill.store.records import Decision, Objective, StopReason
from taskmill_planner.briefs import (
    FinishingBrief,
    Plan,
    PlanningBrief,
    PriorityBrief,
    Proposal,
    TaskBrief,
)
from taskmill_planner.chains.creation import creation_chain
from taskmill_planner.chains.criteria import judge, lacks_evidence, progressed
from taskmill_planner.chains.execution import execution_chain
from taskmill_planner.chains.finishing import finishing_chain
from taskmill_planner.chains.prioritization import order_matters, prioritization_chain
from taskmill_planner.chains.screening import screen
from taskmill_planner.llm.requests import ModelError, Reply, Request
from taskmill_planner.text.sizes import clip
from taskmill_planner.types import Criterion, Finding, Limits, Observation, Outcome, Task


class Commit(NamedTuple):
    change: Callable[[Objective], None]
    result: StepResult = StepResult()


def perform(step: StepContext) -> Commit:
    match step.name:
        case Step.PLAN:
            return _plan(step)
        case Step.REPLY:
            return Commit(*reply(step))
        case Step.FINISH | Step.ASSEMBLE:
            return _finish(step)
        case _:
            return _execute(step)


def failure(objective: Objective, step: str, reason: str) -> Commit:
    """A failed task is an outcome like any other, and the objective goes on."""
    task = next((task for task in objective.open if task.id == step), None)
    if task is None:
        return Commit(partial(transitions.broke, step=step, reason=reason))
    finding = Finding(task_id=task.id, title=task.title, text="", found=False)
    outcome = Outcome(task=task, finding=finding, error=reason)
    return Commit(partial(transitions.task_failed, task=task, reason=reason), StepResult(outcome))


def _plan(step: StepContext) -> Commit:
    now, objective, outcomes = step.snapshot(), step.objective, step.outcomes()
    latest = step.memory.since(objective.settled, objective.iterations)
    brief = _planning_brief(step, now, outcomes)
    criteria, tasks = _propose(step, now, brief, latest)
    while objective.review_plan and not objective.round:
        decision = _review(step, criteria, tasks)
        if decision.approved:
            break
        rejected = f"{'; '.join(task.title for task in tasks)}: {decision.reason or 'try another'}"
        brief = brief.model_copy(update={"feedback": (*brief.feedback, rejected)})
        criteria, tasks = _propose(step, now, brief, latest)
    errors = [outcome.error for outcome in outcomes]
    if errors and all(errors) and not tasks:
        return failure(objective, Step.PLAN, f"Every task failed. {errors[-1]}")
    return Commit(
        partial(
            transitions.planned,
            criteria=criteria,
            tasks=tasks,
            progressed=not latest or progressed(brief, criteria, [o.finding for o in latest]),
            dead_end=StopReason.NO_EVIDENCE
            if lacks_evidence(criteria, brief.findings)
            else StopReason.STALLED,
        )
    )


def _planning_brief(
    step: StepContext, now: StepSituation, outcomes: list[Outcome]
) -> PlanningBrief:
    objective = step.objective
    tools, opening, tables, gathering = step.offer(now.limits, objective.text)
    seen = Observation()
    # Without documents, the objective may be a haiku: it isn't sent to the web on the off chance.
    if opening and objective.collections and not objective.criteria and not now.limits.compact:
        search = next(tool for tool in tools if tool.name == opening)
        seen = step.use_tool(search, {"query": clip(objective.text, 400)})
    return PlanningBrief(
        **now.situation,
        tools=tuple(tool.name for tool in tools),
        tables=tables.lines,
        about_tables=tables.about_tables,
        is_report=gathering,
        has_sources=bool(objective.collections),
        seen=seen,
        criteria=tuple(objective.criteria),
        done=tuple(outcome.task for outcome in outcomes),
        queued=tuple(objective.open),
        findings=tuple(outcome.finding for outcome in outcomes),
        allowance=now.iterations_left,
    )


def _propose(
    step: StepContext, now: StepSituation, brief: PlanningBrief, latest: list[Outcome]
) -> tuple[Sequence[Criterion], list[Task]]:
    """Create, drop repeats, prioritize. Subtasks that agents asked for need no creation call."""
    similarity, config = step.resources.embedder.similarity, step.config
    subtasks = tuple(
        Proposal(title=title, criteria=o.task.criteria, needs=(o.task.id,), parent=o.task.id)
        for o in latest
        for title in o.subtasks
    )
    plan = Plan(criteria=brief.criteria, proposals=subtasks)
    tasks = [*brief.queued, *(screen(step.model, similarity, brief, plan) if subtasks else [])]
    if not tasks or not now.iterations_left:
        brief = brief.model_copy(update={"queued": tuple(tasks)})
        plan = creation_chain(step.model).invoke(brief, config)
        tasks += screen(step.model, similarity, brief, plan)
    if now.iterations_left and order_matters(tasks, now.max_parallel, now.iterations_left):
        unordered = PriorityBrief(**now.situation, tasks=tuple(tasks))
        tasks = prioritization_chain(step.model).invoke(unordered, config)
    return plan.criteria, tasks


def _review(step: StepContext, criteria: Sequence[Criterion], tasks: list[Task]) -> Decision:
    plan = {
        "criteria": [criterion.text for criterion in criteria],
        "tasks": [
            task.model_dump(mode="json", include={"id", "title", "depends_on"}) for task in tasks
        ],
    }
    return review_plan(step.journal, plan)


def _execute(step: StepContext) -> Commit:
    now, objective = step.snapshot(), step.objective
    task = next(task for task in objective.open if task.id == step.name)
    tools, opening, tables, gathering = step.offer(now.limits, task.title)
    brief = TaskBrief(
        **now.situation,
        opening=opening,
        tables=tables.lines,
        about_tables=tables.about_tables,
        is_report=gathering,
        task=task,
        needs_evidence=any(objective.criteria[at].needs_evidence for at in task.criteria),
        dependencies=tuple(step.memory.findings_of(task.depends_on, objective.iterations)),
    )
    chain = execution_chain(step.model, tools, step.use_tool, step.resources.embedder.similarity)
    outcome = chain.invoke(brief, step.config)
    return Commit(partial(transitions.executed, task_id=task.id), StepResult(outcome))


def _finish(step: StepContext) -> Commit:
    objective, outcomes, library = step.objective, step.outcomes(), step.resources.library
    findings = tuple(outcome.finding for outcome in outcomes)
    by_model = step.name == Step.FINISH and any(finding.found for finding in findings)
    criteria = tuple(objective.criteria)
    unreviewed = step.memory.since(objective.settled, objective.iterations)
    if unreviewed and not any(outcome.subtasks for outcome in unreviewed):  # the budget ran out
        criteria = judge(criteria, [*(o.task for o in outcomes), *objective.open], findings)

    def limits() -> Limits:
        if not by_model:
            return Limits(window_tokens=0)
        meter = step.resources.store.objectives.meter(objective.id)
        return budget.finishing_limits(step.endpoint.limits(), objective, meter)

    brief = FinishingBrief(
        **step.snapshot(limits).situation,
        criteria=criteria,
        findings=findings,
        unread=tuple(line for found in objective.collections for line in library.unread(found)),
        files=tuple(step.resources.store.outputs.names(objective.id)),
    )

    def while_affordable(request: Request) -> Reply:
        try:
            return step.model(request)
        except BudgetSpent:
            raise ModelError("The budget is spent.") from None

    chain = finishing_chain(while_affordable if by_model else None, library.holds)
    deliverable = chain.invoke(brief, step.config)
    change = partial(transitions.finished, step=step.name, criteria=criteria)
    return Commit(change, StepResult(deliverable=deliverable))
