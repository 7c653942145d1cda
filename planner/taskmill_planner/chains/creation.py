"""The task creation chain: first criteria and tasks, later a review and what is still missing."""

from typing import Any

from langchain_core.runnables import Runnable, RunnableLambda

from taskmill_planner import prompts
from taskmill_planner.briefs import Plan, PlanningBrief, Proposal
from taskmill_planner.chains.criteria import judge
from taskmill_planner.chains.planning import PURPOSE, ask_for_a_plan
from taskmill_planner.evidence.ledger import Ledger, without_markers
from taskmill_planner.llm.replies import (
    as_list,
    as_numbers,
    as_text,
    as_title,
    json_object,
    json_values,
    list_items,
)
from taskmill_planner.llm.requests import (
    BOOLEAN,
    INTEGER,
    STRING,
    Model,
    Reply,
    array_of,
    object_schema,
)
from taskmill_planner.small_model.splitting import split
from taskmill_planner.text.sizes import squeeze
from taskmill_planner.text.words import one_line
from taskmill_planner.types import Criterion, Finding

_MOST_CRITERIA = 12
_MOST_PROPOSALS = 30
_TITLE_KEYS = ("title", "task", "task_name", "name", "question", "description", "text")
_TASKS = array_of(object_schema(title=STRING, criteria=array_of(INTEGER), after=array_of(INTEGER)))
_FIRST_SCHEMA = object_schema(
    criteria=array_of(object_schema(text=STRING, needs_evidence=BOOLEAN)), tasks=_TASKS
)
_REVIEW_SCHEMA = object_schema(
    met=array_of(object_schema(criterion=INTEGER, tasks=array_of(STRING))), tasks=_TASKS
)


def creation_chain(model: Model) -> Runnable[PlanningBrief, Plan]:
    def create(brief: PlanningBrief) -> Plan:
        if not brief.criteria:
            return (split if brief.limits.compact else _first_plan)(model, brief)
        if brief.limits.compact:  # its reviews are no better than a guess, so code alone judges
            return Plan(criteria=judge(brief.criteria, brief.done + brief.queued, brief.findings))
        return _review(model, brief)

    return RunnableLambda(create, name=PURPOSE)


def _first_plan(model: Model, brief: PlanningBrief) -> Plan:
    values = _common(brief) | {
        "seen": prompts.section(
            "A first search found", Ledger(brief.objective).show(brief.seen, numbered=False)
        ),
        "feedback": prompts.section("The user rejected earlier plans", "\n".join(brief.feedback)),
    }
    reply = ask_for_a_plan(
        model, brief, _FIRST_SCHEMA, lambda room: prompts.fit("creation", room, **values)
    )
    data = json_object(reply.text, "criteria", "tasks", cut_off=reply.cut_off) or {}
    listed = as_list(data.get("criteria"))[:_MOST_CRITERIA]
    criteria = [_criterion(item, brief) for item in listed if as_title(item, "text", "criterion")]
    proposals = _proposals(reply)
    if not criteria:
        criteria = [Criterion(text=one_line(brief.objective))]
        proposals = [proposal.model_copy(update={"criteria": None}) for proposal in proposals]
    return Plan(criteria=tuple(criteria), proposals=tuple(proposals))


def _review(model: Model, brief: PlanningBrief) -> Plan:
    if len(brief.done) == 1 and not any(criterion.needs_evidence for criterion in brief.criteria):
        criteria = judge(brief.criteria, brief.done + brief.queued, brief.findings)
        if all(criterion.met for criterion in criteria):
            return Plan(criteria=criteria)
    listed = [f"{n}. {c.text}{' (met)' * c.met}" for n, c in enumerate(brief.criteria, start=1)]
    values = _common(brief) | {"criteria": "\n".join(listed)}

    def messages(room: int) -> list[Any]:
        latest = brief.findings[-max(10, min(60, room // 100)) :]
        results = "\n".join(squeeze([_summary(finding) for finding in latest], room // 2))
        return prompts.fit("review", room, findings=results, **values)

    reply = ask_for_a_plan(model, brief, _REVIEW_SCHEMA, messages)
    criteria = judge(brief.criteria, brief.done + brief.queued, brief.findings, _verdict(reply))
    return Plan(criteria=criteria, proposals=tuple(_proposals(reply)))


def _common(brief: PlanningBrief) -> dict[str, str]:
    return {
        "objective": brief.objective,
        "today": brief.today,
        "tools": ", ".join(brief.tools),
        "tables": prompts.section("Tables", "\n".join(brief.tables)),
        "allowance": str(min(brief.allowance, _MOST_PROPOSALS)),
    }


def _summary(finding: Finding) -> str:
    grounds = "with evidence" if finding.quotes else "no evidence"
    result = one_line(without_markers(finding)) if finding.found else "nothing found"
    return f"{finding.task_id}. {finding.title}\n   Result ({grounds}): {result}"


def _criterion(item: Any, brief: PlanningBrief) -> Criterion:
    waived = isinstance(item, dict) and item.get("needs_evidence") in (False, "false")
    text = as_title(item, "text", "criterion")[:500]
    return Criterion(text=text, needs_evidence=brief.has_sources or not waived)


def _verdict(reply: Reply) -> dict[int, list[str]] | None:
    data = json_object(reply.text, "met", cut_off=reply.cut_off)
    if data is None:
        return None
    entries = [e if isinstance(e, dict) else {"criterion": e} for e in as_list(data["met"])]
    return {
        number - 1: [f"t{n}" for n in as_numbers(entry.get("tasks"))]
        for entry in entries
        for number in as_numbers(entry.get("criterion"))
    }


def _proposals(reply: Reply) -> list[Proposal]:
    items = _task_items(reply)
    if reply.cut_off and items and isinstance(items[-1], dict) and "after" not in items[-1]:
        items.pop()
    return [_proposal(item) for item in items[:_MOST_PROPOSALS]]


def _task_items(reply: Reply) -> list[Any]:
    if data := json_object(reply.text, "tasks", "met", "criteria", cut_off=reply.cut_off):
        tasks = data.get("tasks")
        return list_items(tasks) if isinstance(tasks, str) else as_list(tasks)
    if items := list_items(reply.text, cut_off=reply.cut_off):
        return items
    arrays = [v for v in json_values(reply.text, cut_off=reply.cut_off) if isinstance(v, list)]
    return arrays[0] if arrays else []


def _proposal(item: Any) -> Proposal:
    title = as_title(item, *_TITLE_KEYS)
    if not isinstance(item, dict):
        return Proposal(title=title)
    said = [key for key in ("criteria", "criterion") if key in item]
    after = [as_text(entry) for entry in as_list(item.get("after", item.get("depends_on")))]
    return Proposal(
        title=title,
        criteria=tuple(n - 1 for n in as_numbers(item[said[0]])) if said else None,
        after=tuple(n - 1 for n in as_numbers([a for a in after if not a.startswith("t")])),
        needs=tuple(entry for entry in after if entry.startswith("t")),
    )
