"""Fetch: read a page that the user, a search result or another page gave."""

import math
from dataclasses import dataclass

from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from taskmill.internet.fetching import LONGEST_URL, FetchError
from taskmill.internet.urls import as_sent
from taskmill.tools.built_in import built_in
from taskmill.tools.context import ToolContext
from taskmill.tools.pages import MOST_PASSAGES, Pages, Reading
from taskmill.tools.relevance import best_few, ranked
from taskmill_planner.text.words import term_set
from taskmill_planner.types import Observation, Passage

FETCH = "Fetch"
_LINKS_A_PASSAGE = 2
_LONGEST_SHOWN_URL = 300
_NOT_GIVEN = (
    "Not fetched. Fetch opens only a URL that the user, a search result or a fetched page gave, "
    "exactly as it was given. Search for the page."
)


class _Url(BaseModel):
    url: str = Field(min_length=1, max_length=LONGEST_URL)


class _Input(_Url):
    find: str = Field("", max_length=500, description="What to look for; by default, your task")
    part: int = Field(1, ge=1, description="2 for the next best passages, and so on")


@dataclass(frozen=True)
class _Fetch:
    context: ToolContext

    def fetch(self, url: str, find: str = "", part: int = 1) -> Observation:
        context, pages, url = self.context, Pages(self.context), as_sent(url)
        if not pages.was_given(url):
            return Observation(text=_NOT_GIVEN)
        try:
            reading = pages.read(url)
        except FetchError as error:
            return Observation(text=unread(url, error), failed=True)
        query = find.strip() or context.subject
        if context.limits.compact:
            ranking = ranked(reading.passages, query, context.embedder)
            return Observation(passages=tuple(best_few(ranking, query, context.limits.passages)))
        shown = self._passages(reading, query, part)
        notes = [self._extent(reading, part), *self._links(reading, query, part)]
        return Observation(passages=shown, text="\n".join(filter(None, notes)))

    def _passages(self, reading: Reading, query: str, part: int) -> tuple[Passage, ...]:
        size, passages = self.context.limits.passages, list(reading.passages)
        if len(passages) > size:
            passages = ranked(passages, query, self.context.embedder)
        return tuple(sorted(passages[(part - 1) * size : part * size], key=reading.passages.index))

    def _extent(self, reading: Reading, part: int) -> str:
        parts = math.ceil(len(reading.passages) / self.context.limits.passages)
        cut = f" Only its first {MOST_PASSAGES:,} passages were read." * reading.cut
        if not parts:
            return "The page has no text that can be read."
        if part < parts:
            return f"Part {part} of {parts}. For more, give part={part + 1} or another `find`.{cut}"
        return f"The page ends with part {parts}.{cut}" if part > 1 else ""

    def _links(self, reading: Reading, query: str, part: int) -> list[str]:
        wanted, size = term_set(query), _LINKS_A_PASSAGE * self.context.limits.passages
        links = [
            f"- {label} <{url}>" if label else f"- <{url}>"
            for url, label in reading.links.items()
            if len(url) <= _LONGEST_SHOWN_URL
        ]
        links.sort(key=lambda line: -len(wanted & term_set(line)))
        shown = links[(part - 1) * size : part * size]
        more = f" (more in part {part + 1})" * (len(links) > part * size)
        return [f"Links{more}:", *shown] if shown else []


def unread(url: str, error: FetchError) -> str:
    return f"{url} can't be read: {str(error).rstrip('.')}."


def fetch_tools(context: ToolContext) -> list[BaseTool]:
    description = "Read a web page or PDF. The URL must be one that you were shown, unchanged."
    arguments = _Url if context.limits.compact else _Input
    return [built_in(FETCH, description, arguments, _Fetch(context).fetch)]
