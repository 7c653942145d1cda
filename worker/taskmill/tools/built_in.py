"""This module makes a built-in tool for one step."""

from collections.abc import Callable
from functools import lru_cache

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel

from taskmill_planner.types import Charge, Observation


def built_in(
    name: str,
    description: str,
    arguments: type[BaseModel],
    function: Callable[..., Observation],
    most_charge: Charge | None = None,
) -> BaseTool:
    """Return a tool that calls `function`, marked as having no side effects.

    No built-in tool has any, since writing the same output twice does no harm.
    """
    metadata = {"side_effects": False, "most_charge": most_charge}
    blank = _blank(name, description, arguments)
    return blank.model_copy(update={"func": function, "metadata": metadata})


@lru_cache(maxsize=256)
def _blank(name: str, description: str, arguments: type[BaseModel]) -> BaseTool:
    """Return a cached tool that has its schema but no function yet.

    LangChain takes milliseconds to derive a tool's schema, and copies of the tool keep it.
    """
    tool = StructuredTool(name=name, description=description, args_schema=arguments)
    _ = tool.args
    return tool
