"""Search: the objective's documents, what earlier rounds found, and the web if it is on.

Each named index is a search tool of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, Field

from taskmill.knowledge.embedding import Vectors
from taskmill.knowledge.shelf import Shelf
from taskmill.store.records import IndexRef
from taskmill.tools.web import WebSearch
from taskmill.tools.workspace import Workspace
from taskmill_planner.execution import SEARCH
from taskmill_planner.language import language_name
from taskmill_planner.values import Finding, Observation

Recall = Callable[[str, Vectors | None, int], list[Finding]]


class _Input(BaseModel):
    query: str = Field(min_length=1, max_length=2000, description="A question, or some keywords")


@dataclass(frozen=True)
class _Search:
    workspace: Workspace
    shelf: Shelf | None
    recall: Recall | None = None
    web: WebSearch | None = None

    def search(self, query: str) -> Observation:
        embedder, limits = self.workspace.embedder, self.workspace.limits
        embeds = (self.shelf or self.recall) and embedder.reads(query)
        vector = embedder.embed([query]) if embeds else None
        found = self.shelf.search(query, vector, limits) if self.shelf else Observation()
        if self.web:
            online = self.web(query)
            both = {
                "passages": found.passages + online.passages,
                "links": found.links + online.links,
            }
            found = online.model_copy(update=both)
        recalled = self.recall(query, vector, max(2, limits.passages // 2)) if self.recall else []
        if not (found.passages or recalled or found.text):
            return found.model_copy(update={"text": "No results."})
        return found.model_copy(update={"findings": tuple(recalled)})

    def as_tool(self, name: str, description: str) -> BaseTool:
        return StructuredTool(
            name=name,
            description=description,
            args_schema=_Input,
            func=self.search,
            metadata={"side_effects": False, "most_charge": self.web and self.web.most_charge},
        )


def search_tools(
    workspace: Workspace, shelf: Shelf | None, recall: Recall | None
) -> list[BaseTool]:
    """Nothing, when there is nothing to search."""
    web = WebSearch(workspace) if workspace.objective.web else None
    places = {"the user's documents": shelf, "the web": web, "earlier findings": recall}
    if not (named := [name for name, place in places.items() if place]):
        return []
    description = f"Find passages in {' and '.join(named)}."
    return [_Search(workspace, shelf, recall, web).as_tool(SEARCH, description)]


def index_tool(workspace: Workspace, index: IndexRef, shelf: Shelf) -> BaseTool:
    language = language_name(index.language)
    told = f" It is in {language}, so write the query in {language}." if language else ""
    description = f"Find passages in this collection: {index.description.rstrip('.')}.{told}"
    return _Search(workspace, shelf).as_tool(index.tool, description)
