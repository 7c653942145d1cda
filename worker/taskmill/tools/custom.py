"""The user's own tools. What they return is a source, and can be cited."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool

from taskmill.knowledge import passages
from taskmill_config.errors import UsageError
from taskmill_planner.text import clean
from taskmill_planner.values import Observation, Passage

BUILT_IN = ("Search", "TODO")
_LONGEST_OUTPUT = 50_000  # characters


def as_tools(given: Sequence[BaseTool | Callable[..., Any]]) -> dict[str, BaseTool]:
    tools: dict[str, BaseTool] = {}
    for item in given:
        try:
            tool = item if isinstance(item, BaseTool) else StructuredTool.from_function(item)
        except (ValueError, TypeError, AttributeError):
            mend = "Give a LangChain tool, or a function with type hints and a docstring."
            raise UsageError(f"{item!r} can't be used as a tool. {mend}") from None
        if tool.name in tools or tool.name in BUILT_IN:
            raise UsageError(f"Two tools are named {tool.name}. Rename yours.")
        tools[tool.name] = tool
    return tools


def has_side_effects(tool: BaseTool) -> bool:
    return bool((tool.metadata or {}).get("side_effects", True))


def observe(tool: BaseTool, output: object) -> Observation:
    if isinstance(output, Observation):
        return output
    text = (
        output if isinstance(output, str) else json.dumps(output, ensure_ascii=False, default=str)
    )
    found = passages.split(clean(text[:_LONGEST_OUTPUT]))
    note = "The rest of the output was cut." if len(text) > _LONGEST_OUTPUT else ""
    return Observation(
        text=note if found else "The tool returned nothing.",
        passages=tuple(Passage(source=f"tool:{tool.name}", text=t, heading=h) for h, t in found),
    )
