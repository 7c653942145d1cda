"""The loop: plan and execute in rounds, then finish.

Each function does one step's work and says what to commit. A step may run many times; only its
journalled calls reach the outside, and only one run's commit is accepted.
"""

import time
from collections.abc import Callable
from datetime import date
from functools import partial
from typing import NamedTuple

from taskmill.engine import reading, rows, table_report, transitions
from taskmill.engine.approvals import review_plan
from taskmill.engine.changes import with_changes
from taskmill.engine.context import StepContext
from taskmill.engine.conversing import background
from taskmill.engine.transitions import Step
from taskmill.store.objectives import StepResult
from taskmill.store.records import Objective, StopReason, TableState
from taskmill.store.rows import Row, file_subjects
from taskmill_planner.briefs import FinishingBrief, Plan, PlanningBrief, Proposal, TaskBrief
from taskmill_planner.chains.criteria import judge, lacks_evidence, progressed
from taskmill_planner.chains.report import finishing_chain
from taskmill_planner.columns import Column
from taskmill_planner.types import Criterion, Finding, Limits, Outcome, Task


class Commit(NamedTuple):
    change: Callable[[Objective], None]
    result: StepResult = StepResult()


def perform(step: StepContext) -> Commit:
    match step.name:
        case name if transitions.is_reader(name):
            reading.read(step)
            return Commit(transitions.files_read)
        case name if transitions.is_row(step.objective, name):
            return _row(step)
        case Step.PLAN if step.objective.table:
            return _plan_table(step, step.objective.table)
        case Step.PLAN:
            return _plan(step)
        case Step.REPLY:
            return _reply(step)
        case Step.FINISH | Step.ASSEMBLE if step.objective.table:
            return _finish_table(step)
        case Step.FINISH | Step.ASSEMBLE:
            return _finish(step)
        case _:
            return _execute(step)


def failure(objective: Objective, step: str, reason: str) -> Commit:
    """A failed task is an outcome like any other, and the objective goes on."""
    if transitions.is_row(objective, step):
        failed = partial(transitions.row_worked, step=step, failed=True)
        return Commit(failed, StepResult(row=Row(reason=reason)))
    task = next((task for task in objective.open if task.id == step), None)
    if task is None:
        return Commit(partial(transitions.broke, step=step, reason=reason))
    outcome = Outcome(task=task, finding=task.finding(""), error=reason)
    return Commit(partial(transitions.task_failed, task=task, reason=reason), StepResult(outcome))


def refusal(objective: Objective, step: str, reason: str) -> Commit:
    """It ends the objective; but one document that is refused doesn't cost a table the others."""
    if transitions.is_row(objective, step):
        return failure(objective, step, reason)
    return Commit(partial(transitions.refused, step=step, reason=reason))


def _plan(step: StepContext) -> Commit:
    now, objective, outcomes = step.situation(), step.objective, step.outcomes()
    latest = step.memory.since(objective.settled, objective.iterations)
    runtime, sources = step.equip(now.limits, objective.text)
    brief = PlanningBrief(
        **dict(now),
        sources=sources,
        criteria=tuple(objective.criteria),
        done=tuple(outcome.task for outcome in outcomes),
        queued=tuple(objective.open),
        findings=tuple(outcome.finding for outcome in outcomes),
        subtasks=tuple(
            Proposal(title=title, criteria=o.task.criteria, needs=(o.task.id,), parent=o.task.id)
            for o in latest
            for title in o.subtasks
        ),
    )
    plan = _approved_plan(step, partial(now.strategy.plan, runtime), brief)
    if plan.columns:
        return _lay_out_table(step, plan.columns)
    if outcomes and all(outcome.error for outcome in outcomes) and not plan.tasks:
        return failure(objective, Step.PLAN, f"Every task failed. {outcomes[-1].error}")
    found_nothing = lacks_evidence(plan.criteria, brief.findings)
    change = partial(
        transitions.planned,
        criteria=plan.criteria,
        tasks=plan.tasks,
        progressed=not latest or progressed(brief, plan.criteria, [o.finding for o in latest]),
        dead_end=StopReason.NO_EVIDENCE if found_nothing else StopReason.STALLED,
    )
    return Commit(change)


def _approved_plan(
    step: StepContext, make_plan: Callable[[PlanningBrief], Plan], brief: PlanningBrief
) -> Plan:
    """With --review-plan, the first plan is made again until the user approves one."""
    needs_approval = step.objective.review_plan and not step.objective.round
    while True:
        plan = make_plan(brief)
        if not needs_approval:
            return plan
        decision = review_plan(step.journal, plan)
        if decision.approved:
            return plan
        titles = "; ".join([*(t.title for t in plan.tasks), *(c.question for c in plan.columns)])
        feedback = (*brief.feedback, f"{titles}: {decision.reason or 'try another'}")
        brief = brief.model_copy(update={"feedback": feedback})


def _plan_table(step: StepContext, table: TableState) -> Commit:
    """Columns that the user gave are proposed anew only if the user rejects them."""
    now = step.situation()

    def columns(brief: PlanningBrief) -> Plan:
        if table.columns and not brief.feedback:
            return Plan(criteria=(), tasks=(), columns=tuple(table.columns))
        brief = brief.model_copy(update={"sample": rows.sample(step)})
        return now.strategy.plan_columns(step.runtime(), brief)

    plan = _approved_plan(step, columns, PlanningBrief(**dict(now), kept_columns=tuple(table.kept)))
    planned = table.model_copy(update={"columns": list(plan.columns)})
    return Commit(partial(transitions.table_planned, table=planned))


def _lay_out_table(step: StepContext, columns: tuple[Column, ...]) -> Commit:
    store, objective = step.resources.store, step.objective
    subjects = file_subjects([store.documents.manifest(c) for c in objective.collections])
    store.rows.lay_out(objective.id, subjects)
    if not store.objectives.snapshot_if_any(objective.id):  # it was deleted meanwhile
        store.rows.forget(objective.id)
    table = TableState(each="file", columns=list(columns), rows=len(subjects))
    return Commit(partial(transitions.table_planned, table=table))


def _row(step: StepContext) -> Commit:
    started = time.monotonic()
    row = rows.work(step)
    seconds = time.monotonic() - started
    change = partial(
        transitions.row_worked, step=step.name, failed=bool(row.reason), seconds=seconds
    )
    return Commit(change, StepResult(row=row))


def _finish_table(step: StepContext) -> Commit:
    deliverable = table_report.write(step, _ending(step, step.objective, (), ()))
    deliverable = with_changes(step, deliverable)
    change = partial(
        transitions.finished, step=step.name, criteria=(), contradiction=deliverable.contradiction
    )
    return Commit(change, StepResult(deliverable=deliverable))


def _execute(step: StepContext) -> Commit:
    now, objective = step.situation(), step.objective
    task = next(task for task in objective.open if task.id == step.name)
    runtime, sources = step.equip(now.limits, task.title)
    brief = TaskBrief(
        **dict(now),
        task=task,
        sources=sources,
        needs_evidence=any(objective.criteria[at].needs_evidence for at in task.criteria),
        dependencies=tuple(step.memory.findings_of(task.depends_on, objective.iterations)),
    )
    outcome = now.strategy.execute(runtime, brief)
    return Commit(partial(transitions.executed, task_id=task.id), StepResult(outcome))


def _finish(step: StepContext) -> Commit:
    objective, outcomes = step.objective, step.outcomes()
    findings = tuple(outcome.finding for outcome in outcomes)
    criteria = tuple(objective.criteria)
    unreviewed = step.memory.since(objective.settled, objective.iterations)
    if unreviewed and not any(outcome.subtasks for outcome in unreviewed):  # the budget ran out
        criteria = judge(criteria, [*(o.task for o in outcomes), *objective.open], findings)
    drafts = {draft.title: draft for outcome in outcomes for draft in outcome.drafts}
    brief = _ending(step, objective, criteria=criteria, findings=findings)
    brief = brief.model_copy(update={"drafts": tuple(drafts.values())})
    runtime = step.runtime()
    if step.name == Step.FINISH and any(finding.found for finding in findings):
        now = step.situation(finishing=True)
        brief = brief.model_copy(update={"today": now.today, "limits": now.limits})
        deliverable = now.strategy.write(step.runtime(step.judge(now.limits)), brief)
    else:  # the model may be what failed, so not even its endpoint is touched
        deliverable = finishing_chain(runtime, None).invoke(brief, runtime.config)
    deliverable = with_changes(step, deliverable)
    change = partial(
        transitions.finished,
        step=step.name,
        criteria=criteria,
        contradiction=deliverable.contradiction,
    )
    return Commit(change, StepResult(deliverable=deliverable))


def _reply(step: StepContext) -> Commit:
    """One turn of the conversation on what another objective learned."""
    now, (about, chat, findings) = step.situation(), background(step)
    runtime, sources = step.equip(now.limits, step.objective.text, step.judge(now.limits))
    brief = TaskBrief(
        **dict(now),
        task=Task(id=step.name, title=step.objective.text),
        sources=sources,
        needs_evidence=not chat.revises
        or bool(about.table)
        or any(c.needs_evidence for c in about.criteria),
        dependencies=findings,
        chat=chat,
    )
    ending = _ending(step, about, criteria=tuple(about.criteria), findings=findings)
    ending = ending.model_copy(update={"today": now.today, "limits": now.limits, "files": ()})
    if step.results:
        ending = table_report.covering(ending, step.results)
    outcome, deliverable = now.strategy.converse(runtime, brief, ending)
    change = partial(
        transitions.replied, found=outcome.finding.found, contradiction=deliverable.contradiction
    )
    return Commit(change, StepResult(outcome, deliverable))


def _ending(
    step: StepContext,
    objective: Objective,
    criteria: tuple[Criterion, ...],
    findings: tuple[Finding, ...],
) -> FinishingBrief:
    library = step.resources.library
    return FinishingBrief(
        objective=objective.text,
        today=date.today().isoformat(),
        limits=Limits(window_tokens=0),
        criteria=criteria,
        findings=findings,
        unread=tuple(line for found in objective.collections for line in library.unread(found)),
        assumptions=tuple(a for found in objective.collections for a in library.assumptions(found)),
        files=tuple(step.resources.store.outputs.names(objective.id)),
        sources=step.files(),
    )
