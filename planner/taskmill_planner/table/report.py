"""Before a table's rows, its columns; after them, the report that is drawn from it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from taskmill_planner.agent.loop import Agent
from taskmill_planner.briefs import FinishingBrief, PlanningBrief, TaskBrief
from taskmill_planner.chains import plans
from taskmill_planner.chains.creation import PURPOSE
from taskmill_planner.chains.draft import Draft, read_draft
from taskmill_planner.chains.final_report import CitedDraft, deliver, opening
from taskmill_planner.columns import Column
from taskmill_planner.evidence.markers import unmarked
from taskmill_planner.evidence.numbering import Numbering, quotes_of
from taskmill_planner.llm.requests import ModelError, ask_for_json, object_schema
from taskmill_planner.llm.templates import section
from taskmill_planner.prompts import prompt
from taskmill_planner.runtime import Runtime
from taskmill_planner.text.sizes import clip
from taskmill_planner.text.strings import escaped, one_line, unused_name
from taskmill_planner.types import Deliverable, Finding, Observation, Task


def propose_columns(runtime: Runtime, brief: PlanningBrief) -> tuple[Column, ...]:
    values = {
        "unit": "entry of the user's list" if brief.kept_columns else "of the user's files",
        "rules": prompt("column_rules").text,
        "sample": section("A sample", brief.sample),
        "feedback": section("The user rejected earlier plans", "\n".join(brief.feedback)),
        "objective": brief.objective,
    }
    with suppress(ModelError):
        schema = object_schema(columns=plans.COLUMNS)
        said = ask_for_json(
            runtime.model, brief.limits, PURPOSE, prompt("columns"), schema, **values
        )
        if columns := plans.read_columns(said.get("columns"), brief.kept_columns):
            return columns
    return one_column(brief)


def one_column(brief: PlanningBrief) -> tuple[Column, ...]:
    """The objective itself, asked of each row."""
    name = unused_name("answer", [kept.lower() for kept in brief.kept_columns])
    return (Column(name=name, question=clip(one_line(brief.objective), 300)),)


def summary(counts: Sequence[Observation]) -> Finding:
    """Each result has one column's values, with how many rows have each."""
    numbering, parts = Numbering(), []
    for seen in counts:
        if seen.rows and seen.passages:
            lines = zip(seen.rows.cells, quotes_of(seen.passages[0]), strict=True)
            items = [f"- {escaped(value)}: {n}{numbering.cite([q])}" for (value, n), q in lines]
            parts += [f"## {escaped(seen.rows.columns[0])}", "\n".join(items)]
    task = Task(id="table", title="Count the commonest values of each column")
    return task.finding("\n\n".join(parts), numbering.quotes)


def study(runtime: Runtime, brief: TaskBrief) -> Finding | None:
    """The agent's report, if it can be had and rests on the table."""
    task = brief.task.model_copy(update={"title": prompt("table_task").text})
    with suppress(ModelError):
        finding = Agent(runtime, brief.model_copy(update={"task": task})).work().finding
        if finding.quotes:
            return finding
    return None


def table_deliverable(
    runtime: Runtime, brief: FinishingBrief, counted: Finding, written: Finding | None
) -> Deliverable:
    """Without a written report, the counts are the report, and need no judge."""
    shown = Numbering()
    if written:
        answer, body = read_draft(shown.adopt(written))
        draft = Draft(answer or opening(body), body or answer)
    else:
        draft, runtime = (
            Draft("", shown.adopt(counted) or brief.coverage),
            replace(runtime, judge=None),
        )
    script = CitedDraft(draft, shown, brief.objective, makes_claims=bool(shown.quotes))
    ending = brief if shown.quotes else brief.model_copy(update={"coverage": ""})
    deliverable = deliver(runtime, runtime.model, ending, script).deliverable
    if written:
        return deliverable
    return deliverable.model_copy(update={"answer": unmarked(brief.coverage)})
