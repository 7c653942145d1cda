"""The creation chain proposes criteria and tasks, and later reviews what is still missing."""

from collections.abc import Callable
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableLambda

from taskmill_planner.briefs import PlanningBrief, Proposals
from taskmill_planner.chains import plans
from taskmill_planner.chains.criteria import judge
from taskmill_planner.chains.execution import QUERY_TOKENS
from taskmill_planner.llm.requests import ModelError, Reply, Request, ask
from taskmill_planner.llm.templates import section
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import (
    render_files,
    render_observation,
    render_results,
    render_tables,
)
from taskmill_planner.runtime import Runtime
from taskmill_planner.text.sizes import clip

PURPOSE = "task_creation"
_PASSAGES_SHOWN = 5  # enough to see what the files are about


def creation_chain(runtime: Runtime) -> Runnable[PlanningBrief, Proposals]:
    def create(brief: PlanningBrief) -> Proposals:
        return _review(runtime, brief) if brief.criteria else _first_plan(runtime, brief)

    return RunnableLambda(create, name=PURPOSE)


def _first_plan(runtime: Runtime, brief: PlanningBrief) -> Proposals:
    values = _common_values(runtime, brief) | {
        "seen": section("A first search found", _first_search(runtime, brief)),
        "feedback": section("The user rejected earlier plans", "\n".join(brief.feedback)),
    }
    template = prompt("creation")
    reply = _ask(runtime, brief, plans.FIRST_SCHEMA, lambda room: template.fit(room, **values))
    return plans.read_first_plan(reply, brief)


def _first_search(runtime: Runtime, brief: PlanningBrief) -> str:
    """Search the documents for the objective, to show the planner what they are about.

    Without documents nothing is searched, as the objective may be a haiku that needs no web.
    """
    sources = brief.sources
    if not sources.has_documents or len(sources.searches) != 1:
        return ""
    query = clip(brief.objective, QUERY_TOKENS)
    seen = runtime.call(sources.searches[0], query=query)
    return render_observation(seen.model_copy(update={"passages": seen.passages[:_PASSAGES_SHOWN]}))


def _review(runtime: Runtime, brief: PlanningBrief) -> Proposals:
    tasks = brief.done + brief.queued
    if len(brief.done) == 1 and not any(criterion.needs_evidence for criterion in brief.criteria):
        criteria = judge(brief.criteria, tasks, brief.findings)
        # A creative text, such as a haiku, needs no review once it is written.
        if all(criterion.met for criterion in criteria):
            return Proposals(criteria=criteria)
    listed = [
        f"{number}. {criterion.text}" + (" (met)" if criterion.met else "")
        for number, criterion in enumerate(brief.criteria, start=1)
    ]
    tables = brief.filled_tables
    values = _common_values(runtime, brief) | {
        "criteria": "\n".join(listed),
        "main_table": f"\n\n{prompt('main_table').text}" if len(tables) > 1 else "",
    }

    def messages(room: int) -> list[BaseMessage]:
        findings = render_results(brief.findings, room // 2)
        return prompt("review").fit(room, findings=findings, **values)

    reply = _ask(runtime, brief, plans.review_schema(tables), messages)
    criteria = judge(brief.criteria, tasks, brief.findings, plans.read_verdict(reply))
    missing = plans.read_missing(reply)
    criteria = tuple(
        criterion.model_copy(update={"missing": missing.get(at, "")})
        for at, criterion in enumerate(criteria)
    )
    main_table = plans.read_main_table(reply, tables)
    return Proposals(criteria=criteria, tasks=plans.read_tasks(reply), main_table=main_table)


def _common_values(runtime: Runtime, brief: PlanningBrief) -> dict[str, str]:
    return {
        "objective": brief.objective,
        "today": brief.today,
        "tools": ", ".join(runtime.tools),
        "files": render_files(brief.sources, brief.limits),
        "tables": section("Tables", render_tables(brief.sources, brief.limits)),
        "allowance": str(min(brief.iterations_left, plans.MOST_TASKS)),
    }


def _ask(
    runtime: Runtime,
    brief: PlanningBrief,
    schema: dict[str, Any],
    messages: Callable[[int], list[BaseMessage]],
) -> Reply:
    """Return the model's reply, or an empty one: the objective can always be the one task."""
    try:
        return ask(
            runtime.model, brief.limits, lambda room: Request(PURPOSE, messages(room), schema)
        )
    except ModelError:
        return Reply()
