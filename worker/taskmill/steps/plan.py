"""The plan step reviews the work so far, and creates and prioritizes the next round's tasks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from taskmill.engine import approvals, transitions
from taskmill.engine.context import StepContext, StepSituation
from taskmill.engine.handlers import Commit, end_in_error
from taskmill.steps.table_layout import designed
from taskmill.steps.toolbox import Toolbox
from taskmill.store.records import Objective, StopReason, TableState
from taskmill_planner.briefs import Plan, PlanningBrief, Proposal
from taskmill_planner.chains.criteria import lacks_evidence, progressed
from taskmill_planner.chains.execution import first_query
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Criterion, Finding, Outcome, Task

Feedback = tuple[str, ...]


def plan(step: StepContext) -> Commit:
    if step.objective.round:
        return _review(step)
    if step.objective.table:
        return _complete_the_users_table(step, step.objective.table)
    return _first_plan(step)


def current_findings(objective: Objective, outcomes: Sequence[Outcome]) -> tuple[Finding, ...]:
    """Return the findings, without those of tables that a later task has replaced."""
    return tuple(
        outcome.finding
        for outcome in outcomes
        if not (outcome.task.table and outcome.finding.found) or outcome.task.id in objective.tables
    )


def _first_plan(step: StepContext) -> Commit:
    now, objective, toolbox = step.situation(), step.objective, Toolbox(step)
    runtime, sources = toolbox.for_a_task(now.limits, objective.text)
    if objective.spec.get("review_plan") and objective.web:  # no query may leave before approval
        sources = sources.model_copy(update={"searches": ()})
    brief = PlanningBrief(**dict(now), sources=sources)
    first = now.strategy.plan(runtime, brief)
    asked, answer = first.doubt, ""
    if asked and asked.question and objective.spec.get("clarify") and not objective.answer:
        answer = approvals.ask_user(step.journal, asked.question, asked.assumption)
    if asked and answer:
        clarified = objective.model_copy(update={"question": asked.question, "answer": answer})
        now = now.model_copy(update={"objective": clarified.clarified_text})
        brief = brief.model_copy(update={"objective": now.objective})
        first = now.strategy.plan(runtime, brief)

    def make(feedback: Feedback) -> Plan:
        again = brief.model_copy(update={"feedback": feedback})
        made = now.strategy.plan(runtime, again) if feedback else first
        return _with_designs(step, toolbox, now, made, feedback)

    made = _approved(step, make)
    doubt = asked if answer else made.doubt

    def change(stored: Objective) -> None:
        if doubt and not objective.answer:  # a rerun has its answer already
            stored.question, stored.answer = doubt.question, answer
            stored.assumption = "" if answer else doubt.assumption
        _planned(stored, made)

    return Commit(change)


def _with_designs(
    step: StepContext, toolbox: Toolbox, now: StepSituation, made: Plan, feedback: Feedback
) -> Plan:
    """Design the tables of a plan that the user will review, unless they await other tasks."""
    if not step.objective.spec.get("review_plan"):
        return made
    tasks = [
        designed(step, toolbox, now, task, feedback) if task.table and not task.depends_on else task
        for task in made.tasks
    ]
    return made.model_copy(update={"tasks": tuple(tasks)})


def _complete_the_users_table(step: StepContext, table: TableState) -> Commit:
    """Make the table that the options ask for the first plan.

    Columns that the user gave are designed anew only if the user rejects them.
    """
    now, toolbox = step.situation(), Toolbox(step)

    def make(feedback: Feedback) -> Plan:
        task = table.task
        if feedback:
            task = task.model_copy(
                update={"table": table.plan.model_copy(update={"columns": (), "condition": ""})}
            )
        return Plan(criteria=(), tasks=(designed(step, toolbox, now, task, feedback),))

    made = _approved(step, make)

    def change(stored: Objective) -> None:
        stored.tables[table.task.id].task = made.tasks[0]
        _planned(stored, made)

    return Commit(change)


def _approved(step: StepContext, make: Callable[[Feedback], Plan]) -> Plan:
    """Return the first plan. With --review-plan, it is made again until the user approves one."""
    feedback: Feedback = ()
    while True:
        made = make(feedback)
        if not step.objective.spec.get("review_plan"):
            return made
        decision = approvals.review_plan(step.journal, _shown(made, step.objective))
        if decision.approved:
            return made
        parts = [task.title for task in made.tasks if made.criteria]
        parts += [c.question for task in made.tasks if task.table for c in task.table.columns]
        feedback += (f"{'; '.join(parts)}: {decision.reason or 'try another'}",)


def _shown(made: Plan, objective: Objective) -> dict[str, Any]:
    """Return a plan as the user reviews it. A table that they asked for is just its columns."""
    tasks = [_shown_task(task, objective) for task in made.tasks]
    shown: dict[str, Any] = {
        "criteria": [criterion.text for criterion in made.criteria],
        "tasks": [task for task in tasks if made.criteria or task.get("queries")],
    }
    if columns := [c for task in made.tasks if task.table for c in task.table.columns]:
        shown["columns"] = [column.model_dump() for column in columns]
    if made.doubt and made.doubt.assumption:
        shown["assumption"] = made.doubt.assumption
    return shown


def _shown_task(task: Task, objective: Objective) -> dict[str, Any]:
    shown = task.model_dump(mode="json", include={"id", "title", "depends_on"})
    if objective.web:
        queries = task.table.searches if task.table else [first_query(task)]
        shown["queries"] = list(filter(None, queries))
    return shown


def _review(step: StepContext) -> Commit:
    now, objective, outcomes = step.situation(), step.objective, step.outcomes()
    latest = step.memory.since(objective.settled, objective.executed)
    runtime, sources = Toolbox(step).for_a_task(now.limits, objective.text)
    whole = [Criterion(text=one_line(objective.text))] if outcomes else []
    open_ids = {task.id for task in objective.open}
    brief = PlanningBrief(
        **dict(now),
        sources=sources,
        criteria=tuple(objective.criteria or whole),  # the user's own table came without any
        done=tuple(outcome.task for outcome in outcomes if outcome.task.id not in open_ids),
        queued=tuple(objective.open),
        findings=current_findings(objective, outcomes),
        subtasks=tuple(
            Proposal(title=title, criteria=o.task.criteria, needs=(o.task.id,), parent=o.task.id)
            for o in latest
            for title in o.subtasks
        ),
        filled_tables=tuple(table.plan.name for table in objective.tables.values()),
    )
    made = now.strategy.plan(runtime, brief)
    if outcomes and all(outcome.error for outcome in outcomes) and not made.tasks:
        return end_in_error(step, f"Every task failed. {outcomes[-1].error}")
    has_progressed = not latest or progressed(brief, made.criteria, [o.finding for o in latest])
    return Commit(partial(_planned, made=made, findings=brief.findings, progressed=has_progressed))


def _planned(
    objective: Objective, made: Plan, findings: Sequence[Finding] = (), *, progressed: bool = True
) -> None:
    objective.main_table = made.main_table or objective.main_table
    found_nothing = lacks_evidence(made.criteria, findings)
    dead_end = StopReason.NO_EVIDENCE if found_nothing else StopReason.STALLED
    transitions.planned(
        objective, made.criteria, made.tasks, progressed=progressed, dead_end=dead_end
    )
