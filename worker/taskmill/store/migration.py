"""This module reads the records that earlier releases stored, as records of today's format.

A record is migrated whenever it is read, and is stored in today's format when it next changes.
"""

import json
from typing import Any

from taskmill.store.manifest import Manifest
from taskmill.store.records import FORMAT, Objective, State, StepKind
from taskmill_planner.text.strings import one_line

_CURRENT = f'{{"format":{FORMAT},'.encode()
_OPTIONS = ("web", "review_plan", "approve", "notify")  # which had fields of their own


def read_objective(stored: bytes) -> Objective:
    if stored.startswith(_CURRENT):
        return Objective.model_validate_json(stored)
    record = json.loads(stored)
    table, origin = record.pop("table", None), record.pop("origin", None) or {}
    record |= {
        "spec": _spec(record, origin, table),
        "folder": origin.get("folder", ""),
        "executed": record["iterations"],
        "steps": {name: _kind_of(name, has_a_table=bool(table)) for name in record["steps"]},
    }
    if table:
        _make_a_task_of(table, record)
    return Objective.model_validate(record)


def read_manifest(stored: bytes) -> Manifest:
    """Read a manifest. Before format 3, each file that was left out was a line of text."""
    record = json.loads(stored)
    record["unread"] = [
        dict(zip(("name", "reason"), left.partition(": ")[::2], strict=True))
        if isinstance(left, str)
        else left
        for left in record.get("unread", ())
    ]
    return Manifest.model_validate(record)


def _spec(
    record: dict[str, Any], origin: dict[str, Any], table: dict[str, Any] | None
) -> dict[str, Any]:
    unset = origin.get("unset", ())
    spec = {name: value for name, value in record["budget"].items() if name not in unset}
    spec |= {name: record.pop(name, None) for name in _OPTIONS}
    spec |= {
        "model": None if record.get("python_llm") else record["model"]["name"],
        "docs": origin.get("docs"),
        "encoding": origin.get("encoding"),
        "index": [index["name"] for index in record.get("indexes", ())],
    }
    if table:
        spec |= {"each": table["each"], "columns": table["columns"], "sample": table["sample"]}
    return {name: value for name, value in spec.items() if value not in (None, [])}


def _kind_of(step: str, *, has_a_table: bool) -> StepKind:
    if step in list(StepKind):
        return StepKind(step)
    if step.startswith("read"):
        return StepKind.INGEST
    return StepKind.PART if has_a_table else StepKind.TASK


def _make_a_task_of(table: dict[str, Any], record: dict[str, Any]) -> None:
    """Turn format 2's table into a task. Its rows keep their names: t1, t2 and so on."""
    count, worked = table.pop("rows"), table["done"] + table["failed"]
    rows = "files" if table.pop("each") == "file" else "list"
    task = {
        "id": f"t{count + 1}",
        "title": one_line(record["text"]),
        "criteria": [0],
        "table": {"rows": rows, "columns": table.pop("columns")},
    }
    if table["failed"] == count:  # of any other table, its last step finds out which rows failed
        table["retriable"] = list(range(1, count + 1))
    is_planned = table.pop("is_planned")
    is_open = is_planned and worked < count and not State(record["state"]).finished
    record |= {
        "tables": {task["id"]: table | {"task": task, "prefix": "t", "count": count}},
        "open": [task] if is_open else [],
        "round": int(is_planned),
        "iterations": worked,
    }
