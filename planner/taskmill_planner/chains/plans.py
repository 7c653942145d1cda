"""This module defines the form of a plan, and reads one from whatever a model sent."""

from typing import Any

from taskmill_planner.briefs import Doubt, PlanningBrief, Proposal, Proposals
from taskmill_planner.llm.replies import (
    as_flag,
    as_list,
    as_numbers,
    as_text,
    as_title,
    json_object,
    json_values,
    list_items,
)
from taskmill_planner.llm.requests import BOOLEAN, INTEGER, STRING, Reply, array_of, object_schema
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Criterion

MOST_TASKS = 30
_MOST_CRITERIA = 12
_LONGEST_CRITERION = 500
_TITLE_KEYS = ("title", "task", "task_name", "name", "question", "description", "text")
_TASK = {"title": STRING, "table": BOOLEAN, "criteria": array_of(INTEGER), "search": STRING}
FIRST_SCHEMA = object_schema(
    question=STRING,
    assumption=STRING,
    criteria=array_of(object_schema(text=STRING, needs_evidence=BOOLEAN, depends_on_today=BOOLEAN)),
    tasks=array_of(object_schema(**_TASK, after=array_of(INTEGER))),
)


def review_schema(tables: tuple[str, ...]) -> dict[str, Any]:
    """Return the form of a review. Among several tables, it also picks the main one."""
    choice = {"main_table": STRING | {"enum": list(tables)}} if len(tables) > 1 else {}
    return object_schema(
        met=array_of(object_schema(criterion=INTEGER, tasks=array_of(STRING))),
        unmet=array_of(object_schema(criterion=INTEGER, missing=STRING)),
        tasks=array_of(object_schema(**_TASK, after=array_of(STRING))),
        **choice,
    )


def read_first_plan(reply: Reply, brief: PlanningBrief) -> Proposals:
    """Read a first plan. If it has no criteria, the objective itself is the one criterion."""
    data = json_object(reply.text, "criteria", "tasks", "question", cut_off=reply.cut_off) or {}
    criteria = []
    for item in as_list(data.get("criteria"))[:_MOST_CRITERIA]:
        waived = isinstance(item, dict) and as_flag(item.get("needs_evidence")) is False
        if text := as_title(item, "text", "criterion")[:_LONGEST_CRITERION]:
            needs_evidence = brief.sources.has_documents or not waived
            is_dated = isinstance(item, dict) and as_flag(item.get("depends_on_today")) is True
            criteria.append(
                Criterion(text=text, needs_evidence=needs_evidence, depends_on_today=is_dated)
            )
    tasks = read_tasks(reply)
    if not criteria:
        criteria = [Criterion(text=one_line(brief.objective))]
        tasks = tuple(task.model_copy(update={"criteria": None}) for task in tasks)
    said = {name: as_title(data.get(name))[:_LONGEST_CRITERION] for name in Doubt.model_fields}
    doubt = Doubt(**said) if any(said.values()) else None
    return Proposals(criteria=tuple(criteria), tasks=tasks, doubt=doubt)


def read_main_table(reply: Reply, tables: tuple[str, ...]) -> str:
    data = json_object(reply.text, "main_table", cut_off=reply.cut_off) or {}
    return name if (name := as_text(data.get("main_table"))) in tables else ""


def read_verdict(reply: Reply) -> dict[int, list[str]] | None:
    """Return the position of each criterion that a review thinks met, with its tasks."""
    data = json_object(reply.text, "met", cut_off=reply.cut_off)
    if data is None:
        return None
    entries = [e if isinstance(e, dict) else {"criterion": e} for e in as_list(data["met"])]
    return {
        number - 1: [f"t{n}" for n in as_numbers(entry.get("tasks"))]
        for entry in entries
        for number in as_numbers(entry.get("criterion"))
    }


def read_missing(reply: Reply) -> dict[int, str]:
    """Return what a review says that each unmet criterion lacks, by its position."""
    data = json_object(reply.text, "unmet", cut_off=reply.cut_off) or {}
    return {
        number - 1: as_title(entry, "missing")[:_LONGEST_CRITERION]
        for entry in as_list(data.get("unmet"))
        if isinstance(entry, dict)
        for number in as_numbers(entry.get("criterion"))
    }


def read_tasks(reply: Reply) -> tuple[Proposal, ...]:
    items = _task_items(reply)
    if reply.cut_off and items and isinstance(items[-1], dict) and "after" not in items[-1]:
        items.pop()  # a fragment
    return tuple(map(_proposal, items[:MOST_TASKS]))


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
        query=as_title(item["search"]) if "search" in item else None,
        is_a_table=as_flag(item.get("table")) is True,
    )
