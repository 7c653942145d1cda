"""The form of a plan, and how one is read from whatever a model sent."""

import re
from collections.abc import Sequence
from typing import Any

from taskmill_planner.briefs import PlanningBrief, Proposal, Proposals
from taskmill_planner.columns import Column, fault_of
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
_TASKS = array_of(
    object_schema(title=STRING, criteria=array_of(INTEGER), after=array_of(INTEGER), search=STRING)
)
COLUMNS = array_of(object_schema(name=STRING, type=STRING, question=STRING))
FIRST_SCHEMA = object_schema(
    columns=COLUMNS,
    criteria=array_of(object_schema(text=STRING, needs_evidence=BOOLEAN)),
    tasks=_TASKS,
)
REVIEW_SCHEMA = object_schema(
    met=array_of(object_schema(criterion=INTEGER, tasks=array_of(STRING))),
    unmet=array_of(object_schema(criterion=INTEGER, missing=STRING)),
    tasks=_TASKS,
)


def read_first_plan(reply: Reply, brief: PlanningBrief) -> Proposals:
    """If it has no criteria, the objective is the one criterion, and every task serves that."""
    data = json_object(reply.text, "criteria", "tasks", "columns", cut_off=reply.cut_off) or {}
    if brief.sources.file_count > 1 and (columns := read_columns(data.get("columns"))):
        return Proposals(criteria=(), columns=columns)
    criteria = []
    for item in as_list(data.get("criteria"))[:_MOST_CRITERIA]:
        waived = isinstance(item, dict) and as_flag(item.get("needs_evidence")) is False
        if text := as_title(item, "text", "criterion")[:_LONGEST_CRITERION]:
            needs_evidence = brief.sources.has_documents or not waived
            criteria.append(Criterion(text=text, needs_evidence=needs_evidence))
    tasks = read_tasks(reply)
    if not criteria:
        criteria = [Criterion(text=one_line(brief.objective))]
        tasks = tuple(task.model_copy(update={"criteria": None}) for task in tasks)
    return Proposals(criteria=tuple(criteria), tasks=tasks)


def read_columns(said: object, kept: Sequence[str] = ()) -> tuple[Column, ...]:
    """A column whose name is taken gets a number, and one of no known type is text."""
    columns: list[Column] = []
    for item in as_list(said):
        name = one_line(re.sub(r"[^\w -]", " ", as_title(item, "name")))[:35].strip(" -")
        kind, question = as_title(item, "type"), as_title(item, "question")
        forms = [
            Column(name=name + number, type=form, question=question)
            for number in ("", "_2")
            for form in (kind, kind.lower(), "text")
        ]
        columns += [form for form in forms if name and not fault_of(form, columns, kept)][:1]
    return tuple(columns)


def read_verdict(reply: Reply) -> dict[int, list[str]] | None:
    """The position of each criterion that a review thinks met, with the tasks that meet it."""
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
    """What a review says that each unmet criterion lacks, by its position."""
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
    )
