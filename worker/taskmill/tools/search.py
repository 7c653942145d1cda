"""Search: the objective's documents, and what earlier rounds found."""

from dataclasses import dataclass

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, Field

from taskmill.knowledge.embedding import Embedder
from taskmill.knowledge.memory import Memory
from taskmill.knowledge.shelf import Shelf
from taskmill_planner.execution import SEARCH
from taskmill_planner.values import Limits, Observation


class _Input(BaseModel):
    query: str = Field(min_length=1, max_length=2000, description="A question, or some keywords")


@dataclass(frozen=True)
class Search:
    embedder: Embedder
    shelf: Shelf | None
    memory: Memory
    settled: int  # how many outcomes are from earlier rounds
    limits: Limits

    def __call__(self, query: str) -> Observation:
        vector = self.embedder.embed([query]) if self.embedder.reads(query) else None
        found = self.shelf.search(query, vector, self.limits) if self.shelf else Observation()
        recalled = self.memory.recall(
            query, vector, self.settled, max(2, self.limits.passages // 2)
        )
        if not (found.passages or recalled):
            return found.model_copy(update={"text": "No results."})
        return found.model_copy(update={"findings": tuple(recalled)})

    def as_tool(self) -> BaseTool:
        return StructuredTool(
            name=SEARCH,
            description="Find passages in the user's documents and in earlier findings.",
            args_schema=_Input,
            func=self.__call__,
            metadata={"side_effects": False},
        )
