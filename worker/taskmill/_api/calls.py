"""A call as people read it: labelled texts, from its input to its output."""

import json
from functools import partial

from taskmill._api.views import Call

_as_json = partial(json.dumps, ensure_ascii=False)


def parts_of(call: Call) -> list[tuple[str, str]]:
    said = call.output or {}
    if call.kind == "model":
        rows = [(m["role"], m["content"] or _as_json(m.get("tool_calls"))) for m in call.input]
        rows += [("reply", said["text"] or _as_json(said["tool_calls"]))] if said else []
    else:
        rows = [("input", _as_json(call.input))]
        rows += [(passage["source"], passage["text"]) for passage in said.get("passages", ())]
        rows += [(finding["task_id"], finding["text"]) for finding in said.get("findings", ())]
        rows += [("output", said["text"])] if "text" in said else []
    return [*rows, ("error", call.error)] if call.error else rows
