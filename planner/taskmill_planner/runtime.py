"""What a step lends to the chains. Each call to the model or to a tool is journalled."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool

from taskmill_planner.llm.requests import Model
from taskmill_planner.text.words import Similarity
from taskmill_planner.types import Limits, Observation, Quote

InSource = Callable[[Quote], bool]


def has_side_effects(tool: BaseTool) -> bool:
    return bool((tool.metadata or {}).get("side_effects", True))


@dataclass(frozen=True)
class Judge:
    """The model that checks claims."""

    model: Model
    limits: Limits


@dataclass(frozen=True)
class Runtime:
    model: Model
    use_tool: Callable[[BaseTool, dict[str, Any]], Observation]
    similarity: Similarity
    in_source: InSource  # whether a quote stands in its file
    tools: Mapping[str, BaseTool] = field(default_factory=dict)
    judge: Judge | None = None  # without one, code alone checks
    config: RunnableConfig | None = None  # for tracing

    def call(self, tool: str, /, **arguments: Any) -> Observation:
        return self.use_tool(self.tools[tool], arguments)
