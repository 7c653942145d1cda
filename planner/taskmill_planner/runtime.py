"""This module defines what a step lends to the chains: the model and tools, both journalled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool

from taskmill_planner.llm.requests import Model, Prefetch
from taskmill_planner.text.words import Similarity
from taskmill_planner.types import Limits, Observation, Passage, Quote

InSource = Callable[[Quote], bool]


def has_side_effects(tool: BaseTool) -> bool:
    return bool((tool.metadata or {}).get("side_effects", True))


@dataclass(frozen=True)
class Judge:
    """The model that checks claims."""

    model: Model
    limits: Limits
    prefetch: Prefetch | None = None
    sees_pictures: bool = False


class Whole(NamedTuple):
    """The whole text of a source: one file, or all that the web gave."""

    passages: Sequence[Passage]
    problem: str = ""  # why some of it couldn't be read
    searches: Sequence[str] = ()  # if it is what the web gave, the queries that were sent


@dataclass(frozen=True)
class Shelf:
    """The sources that a claim of absence can be checked against."""

    files: Sequence[str] = ()
    read_file: Callable[[str], Whole] = lambda _: Whole(())
    read_the_web: Callable[[], Whole] | None = None


@dataclass(frozen=True)
class Runtime:
    model: Model
    use_tool: Callable[[BaseTool, dict[str, Any]], Observation]
    similarity: Similarity
    in_source: InSource  # whether a quote stands in its file
    tools: Mapping[str, BaseTool] = field(default_factory=dict)
    judge: Judge | None = None  # without one, code alone checks
    prefetch: Prefetch | None = None
    shelf: Callable[[], Shelf] = Shelf
    config: RunnableConfig | None = None  # for tracing

    def call(self, tool: str, /, **arguments: Any) -> Observation:
        return self.use_tool(self.tools[tool], arguments)
