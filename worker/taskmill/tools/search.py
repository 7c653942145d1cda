"""Search: the objective's documents, what earlier rounds found, and the web if it is on.

Each named index is a search tool of its own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from taskmill.retrieval.collection import Collection
from taskmill.retrieval.embedding import Vectors
from taskmill.store.records import IndexRef
from taskmill.tools.built_in import built_in
from taskmill.tools.context import ToolContext
from taskmill.tools.web_search import WebSearch
from taskmill_planner.agent.loop import SEARCH
from taskmill_planner.text.language import language_name, language_of
from taskmill_planner.types import Finding, Observation

Recall = Callable[[str, Vectors | None, int], list[Finding]]


class _Input(BaseModel):
    query: str = Field(min_length=1, max_length=2000, description="A question, or some keywords")


@dataclass(frozen=True)
class _Search:
    context: ToolContext
    collections: Sequence[Collection]
    recall: Recall | None = None
    web: WebSearch | None = None

    def search(self, query: str) -> Observation:
        embedder, limits = self.context.embedder, self.context.limits
        embeds = (self.collections or self.recall) and embedder.reads(query)
        vector = embedder.embed([query]) if embeds else None
        parts = [collection.search(query, vector, limits) for collection in self.collections]
        parts += [self.web(query)] if self.web else []
        passages = tuple(dict.fromkeys(passage for part in parts for passage in part.passages))
        recalled = self.recall(query, vector, max(2, limits.passages // 2)) if self.recall else []
        last = parts[-1] if parts else Observation()  # the web's, with its charge or its failure
        merged = {
            "passages": passages,
            "findings": tuple(recalled),
            "links": tuple(link for part in parts for link in part.links),
            "unknown_names": last.unknown_names if len(parts) == 1 else (),
            "text": last.text or ("" if passages or recalled else "No results."),
        }
        return last.model_copy(update=merged)

    def as_tool(self, name: str, description: str) -> BaseTool:
        """The agent is told of a language that isn't the objective's, to search in that."""
        languages = {collection.language for collection in self.collections}
        for code in sorted(languages - {language_of(self.context.objective.text)}):
            if language := language_name(code):
                description += f" The text is in {language}: write the query in {language}."
        most_charge = self.web.most_charge if self.web else None
        return built_in(name, description, _Input, self.search, most_charge)


def search_tools(
    context: ToolContext, collections: Sequence[Collection], recall: Recall | None
) -> list[BaseTool]:
    """Nothing, when there is nothing to search."""
    web = WebSearch(context) if context.objective.web else None
    places = {"the documents": collections, "the web": web, "earlier findings": recall}
    if not (named := [name for name, place in places.items() if place]):
        return []
    description = f"Find passages in {' and '.join(named)}."
    return [_Search(context, collections, recall, web).as_tool(SEARCH, description)]


def index_tool(context: ToolContext, index: IndexRef, collection: Collection) -> BaseTool:
    description = f"Find passages in this collection: {index.description.rstrip('.')}."
    return _Search(context, [collection]).as_tool(index.tool, description)
