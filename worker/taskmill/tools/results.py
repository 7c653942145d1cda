"""This module turns what any tool returned into an observation for the engine."""

import json
from functools import partial

from langchain_core.tools import BaseTool
from pydantic_core import to_jsonable_python

from taskmill.documents import passages
from taskmill_planner.text.strings import clean
from taskmill_planner.types import Cut, Observation, Passage

LONGEST_OUTPUT = 50_000  # characters
_as_json = partial(json.dumps, ensure_ascii=False)


def observe(tool: BaseTool, output: object, code: str = "") -> Observation:
    if isinstance(output, Observation):
        return output
    text = _as_text(output)
    found = passages.split(clean(text[:LONGEST_OUTPUT]))
    source = f"tool:{tool.name}"
    return Observation(
        passages=tuple(Passage(source=source, text=t, heading=h, code=code) for h, t in found),
        cut=Cut(kept=LONGEST_OUTPUT, unit="characters") if len(text) > LONGEST_OUTPUT else None,
    )


def _as_text(output: object) -> str:
    if output is None or isinstance(output, str):
        return output or ""
    if isinstance(output, bytes):
        return output.decode(errors="replace")
    data = to_jsonable_python(output, fallback=str, bytes_mode="base64")
    if isinstance(data, list) and data:  # one item a line, so that one record can be cited
        return "\n".join(item if isinstance(item, str) else _as_json(item) for item in data)
    return _as_json(data)
