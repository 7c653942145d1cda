"""This module turns a model call or tool call into text that people can read."""

import json
from functools import partial
from typing import Any

from taskmill.service.views import Call
from taskmill_planner.rendering import remarks
from taskmill_planner.types import Observation

_as_json = partial(json.dumps, ensure_ascii=False)


def parts_of(call: Call) -> list[tuple[str, str]]:
    """Return a call as pairs of a label and a text, from its input to its output."""
    said = call.output or {}
    if call.kind == "model":
        rows = [(m["role"], _spoken(m["content"], m.get("tool_calls"))) for m in call.input]
        rows += [("reply", _spoken(said["text"], said["tool_calls"]))] if said else []
    else:
        rows = [("input", _as_json(call.input))]
        seen = Observation.model_validate(said)
        rows += [(passage.source, passage.text) for passage in seen.passages]
        rows += [(finding.task_id, finding.text) for finding in seen.findings]
        if rest := "\n".join(remarks(seen)):
            rows.append(("output", rest))
    return [*rows, ("error", call.error)] if call.error else rows


def _spoken(text: str | None, calls: Any) -> str:
    return "\n".join(filter(None, [text, calls and _as_json(calls)]))
