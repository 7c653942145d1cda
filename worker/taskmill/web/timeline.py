"""This module says in words what a model call or a tool call did."""

import json
from typing import Any, NamedTuple

from taskmill.service.views import Call
from taskmill_planner.rendering import remarks
from taskmill_planner.text.strings import counted, one_line, shorten
from taskmill_planner.types import Observation

_LONGEST_DETAIL = 120
_BY_PURPOSE = {
    "task_creation": "Planned or reviewed the work",
    "task_screening": "Checked the new tasks for repeats",
    "task_prioritization": "Put the tasks in order",
    "task_execution": "Answered",
    "table_design": "Designed the table",
    "discovery": "Looked for the table's rows",
    "row": "Filled in a row",
    "records": "Read records from a document",
    "finishing": "Wrote the report",
    "conversation": "Replied",
    "claim_check": "Checked claims against their quotes",
    "absence_check": "Checked that the sources lack something",
    "claim_repair": "Corrected the claims that failed",
    "comparison": "Compared with the last run",
}
# What each tool did, and the argument that says with what.
_BY_TOOL = {
    "Search": ("Searched for", "query"),
    "Find": ("Looked for the words", "text"),
    "Fetch": ("Opened", "url"),
    "ListFiles": ("Listed the files", "containing"),
    "ReadFile": ("Read", "name"),
    "WriteFile": ("Wrote", "name"),
    "TODO": ("Asked for more tasks", "tasks"),
    "Profile": ("Looked over the table", "table"),
    "SQL": ("Queried the tables", ""),
    "Chart": ("Drew a chart", "title"),
    "ExportCSV": ("Exported", "name"),
    "Python": ("Ran Python code", ""),
    "Embedding": ("Prepared text for searching", ""),
    "Notice": ("Sent a notice", "target"),
}
_FINAL_ANSWER = "FinalAnswer"


class Headline(NamedTuple):
    action: str
    detail: str = ""  # in the model's or the user's words
    outcome: str = ""


def headline(call: Call) -> Headline:
    if call.kind == "model":
        asked = [tool["name"] for tool in _tool_calls(call) if tool["name"] != _FINAL_ANSWER]
        if asked:
            return Headline(f"Chose to use {', '.join(dict.fromkeys(asked))}")
        return Headline(
            _BY_PURPOSE.get(call.name, "Asked the model") if call.output else "Asked the model"
        )
    tool, _, index = call.name.partition("_")
    if tool == "Search" and index:
        action, argument = f"Searched {index} for", "query"
    else:
        action, argument = _BY_TOOL.get(call.name, (f"Called {call.name}", ""))
    detail = shorten(one_line(str(call.input.get(argument, ""))), _LONGEST_DETAIL)
    return Headline(action, detail, _outcome(Observation.model_validate(call.output or {})))


def explained(call: Call) -> list[tuple[str, Any]]:
    """Return what came of a call, as pairs of a label and a text, a list or a mapping."""
    parts: list[tuple[str, Any]]
    if call.kind == "model":
        parts = [("The model's reply", _unpacked((call.output or {}).get("text") or ""))]
        for tool in _tool_calls(call):
            is_final = tool["name"] == _FINAL_ANSWER
            parts.append(("Its answer" if is_final else f"For {tool['name']}", tool["arguments"]))
    else:
        seen = Observation.model_validate(call.output or {})
        parts = [("Given", call.input)]
        parts += [(passage.source, passage.text) for passage in seen.passages]
        parts += [(f"Found by {finding.task_id}", finding.text) for finding in seen.findings]
        parts.append(("Result", "\n".join(remarks(seen))))
    return [(label, said) for label, said in [("Error", call.error), *parts] if said]


def _tool_calls(call: Call) -> list[dict[str, Any]]:
    return list((call.output or {}).get("tool_calls") or ())


def _unpacked(reply: str) -> Any:
    try:
        return json.loads(reply) if reply.lstrip().startswith("{") else reply
    except (ValueError, RecursionError):
        return reply


def _outcome(seen: Observation) -> str:
    if seen.error:
        return shorten(one_line(seen.error), _LONGEST_DETAIL)
    if seen.rows:
        return counted(len(seen.rows.cells), "row")
    return counted(len(seen.passages), "passage") if seen.passages else ""
