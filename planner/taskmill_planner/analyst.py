"""A task about tables, for a small model: code leads, and the model fills in the blanks."""

from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.tools import BaseTool

from taskmill_planner.briefs import TaskBrief
from taskmill_planner.model import Model
from taskmill_planner.values import Observation, Outcome


def analyse(
    model: Model,
    tools: Mapping[str, BaseTool],
    use_tool: Callable[[BaseTool, dict[str, Any]], Observation],
    brief: TaskBrief,
) -> Outcome:
    raise NotImplementedError
