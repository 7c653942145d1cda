"""This module defines the Search tool, over documents, earlier findings and perhaps the web.

Each named index is a search tool of its own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from taskmill.documents.page_pictures import shown_pages
from taskmill.retrieval.collection import Collection
from taskmill.retrieval.embedding import Vectors
from taskmill.store.records import IndexRef
from taskmill.tools.built_in import built_in
from taskmill.tools.context import ToolContext
from taskmill.tools.uploads import NoSuchFile, full_name
from taskmill.tools.web_search import WebSearch
from taskmill_planner.passages import picture_of
from taskmill_planner.text.language import language_of
from taskmill_planner.types import Finding, Observation, Passage

SEARCH = "Search"
_HITS_WITH_PICTURES = 3
Recall = Callable[[str, Vectors | None, int], list[Finding]]


class _Input(BaseModel):
    query: str = Field(min_length=1, max_length=2000, description="A question, or some keywords")


class _InputWithFile(_Input):
    file: str = Field("", description="Search this one of the user's files alone")


@dataclass(frozen=True)
class _Search:
    context: ToolContext
    collections: Sequence[Collection]
    recall: Recall | None = None
    web: WebSearch | None = None
    prefix: str = ""  # what its files' names may start with, to tell them from other collections'

    def search(self, query: str, file: str = "") -> Observation:
        seen = self._search_file(query, file) if file else self._search_all(query)
        return seen.model_copy(update={"passages": (*seen.passages, *self._pictures(seen))})

    def _pictures(self, seen: Observation) -> list[Passage]:
        """Return the pictures of the best hits' pages, where the text doesn't tell all."""
        page_images, library = self.context.page_images, self.context.library
        pictures = (
            picture_of(hit.page).model_copy(
                update=hit.model_dump(include={"source", "document", "retrieved"})
            )
            for hit in seen.passages[:_HITS_WITH_PICTURES]
            if hit.page and hit.document and page_images != "never"
            if hit.page in shown_pages(library.extract(hit.document), page_images)
        )
        return list(dict.fromkeys(pictures))

    def _search_all(self, query: str) -> Observation:
        most = self.context.limits.passages
        needs_a_vector = self.collections or self.recall
        vector = self.context.embedder.query_vector(query) if needs_a_vector else None
        for collection in self.collections:
            self.context.library.keep_up(collection)
        unread = sum(len(collection.unread) for collection in self.collections)
        found = [collection.search(query, vector, most) for collection in self.collections]
        web = self.web(query) if self.web else Observation()
        merged = {
            "passages": tuple(dict.fromkeys(p for part in (*found, web) for p in part.passages)),
            "findings": tuple(self.recall(query, vector, max(2, most // 2)) if self.recall else ()),
            "links": tuple(link for part in found for link in part.links),
        }
        seen = web.model_copy(update=merged)  # this keeps the web search's charge or failure
        if unread:
            read = sum(len(collection.files) for collection in self.collections)
            return seen.of_some_files(read, read + unread)
        lacks_vectors = any(collection.lacks_vectors for collection in self.collections)
        return seen.model_copy(update={"lacks_vectors": lacks_vectors})

    def _search_file(self, query: str, file: str) -> Observation:
        try:
            names = [name for found in self.collections for name in (*found.files, *found.unread)]
            name = full_name(file.removeprefix(self.prefix), list(dict.fromkeys(names)))
        except NoSuchFile as problem:
            return Observation(error=str(problem))
        home = next((found for found in self.collections if name in found.files), None)
        if home is None:
            return Observation(error="That file can't be searched yet. Use ReadFile or Find.")
        vector = self.context.embedder.query_vector(query)
        return home.search_file(name, query, vector, self.context.limits.passages)

    def as_tool(self, name: str, description: str) -> BaseTool:
        """Return the tool. Its description names the text's language, if that is another."""
        languages = {code for collection in self.collections for code in collection.languages}
        which = "The text" if len(languages) == 1 else "Some of the text"
        for code in sorted(languages - {language_of(self.context.objective.text)}):
            description += f' {which} is in the language "{code}": write the query in that.'
        most_charge = self.web.most_charge if self.web else None
        arguments = _InputWithFile if self.collections else _Input
        return built_in(name, description, arguments, self.search, most_charge)


def search_tools(
    context: ToolContext, collections: Sequence[Collection], recall: Recall | None
) -> list[BaseTool]:
    """Return the Search tool, unless there is nothing to search."""
    web = WebSearch(context) if context.objective.web else None
    places = {"the documents": collections, "the web": web, "earlier findings": recall}
    if not (named := [name for name, place in places.items() if place]):
        return []
    description = f"Find passages in {' and '.join(named)}."
    return [_Search(context, collections, recall, web).as_tool(SEARCH, description)]


def index_tool(context: ToolContext, index: IndexRef, collection: Collection) -> BaseTool:
    description = f"Find passages in this collection: {index.description.rstrip('.')}."
    return _Search(context, [collection], prefix=f"{index.name}:").as_tool(index.tool, description)
