"""Fetch: read a page that the user, a search result or another page gave."""

import math

from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from taskmill.internet.fetching import LONGEST_URL, FetchError
from taskmill.internet.urls import as_sent
from taskmill.tools.built_in import built_in
from taskmill.tools.context import ToolContext
from taskmill.tools.pages import MOST_PASSAGES, Pages, ReadPage
from taskmill.tools.relevance import ranked
from taskmill_planner.text.words import term_set
from taskmill_planner.types import Cut, Observation, Page, Part

FETCH = "Fetch"
_LINKS_A_PASSAGE = 2
_LONGEST_SHOWN_URL = 300
_NOT_GIVEN = (
    "Not fetched. Fetch opens only a URL that the user, a search result or a fetched page gave, "
    "exactly as it was given. Search for the page."
)


class _Input(BaseModel):
    url: str = Field(min_length=1, max_length=LONGEST_URL)
    find: str = Field("", max_length=500, description="What to look for; by default, your task")
    part: int = Field(1, ge=1, description="2 for the next best passages, and so on")


def fetch_tool(context: ToolContext) -> BaseTool:
    def fetch(url: str, find: str = "", part: int = 1) -> Observation:
        pages, url = Pages(context), as_sent(url)
        if not pages.was_given(url):
            return Observation(error=_NOT_GIVEN)
        try:
            reading = pages.read(url)
        except FetchError as error:
            return Observation(error=unread(url, error), failed=True)
        return _part_of(reading, part, find.strip() or context.subject, context)

    description = "Read a web page or PDF. The URL must be one that you were shown, unchanged."
    return built_in(FETCH, description, _Input, fetch)


def unread(url: str, error: FetchError) -> str:
    return f"{url} can't be read: {str(error).rstrip('.')}."


def _part_of(reading: ReadPage, number: int, query: str, context: ToolContext) -> Observation:
    """The first part has the best passages and links for the query, and so on down."""
    size, passages, wanted = context.limits.passages, list(reading.passages), term_set(query)
    if len(passages) > size:
        passages = ranked(passages, query, context.embedder)
    links = [
        Page(url=url, label=label)
        for url, label in reading.links.items()
        if len(url) <= _LONGEST_SHOWN_URL
    ]
    links.sort(key=lambda link: -len(wanted & term_set(link.label, link.url)))
    total = max(1, math.ceil(max(len(passages), len(links) / _LINKS_A_PASSAGE) / size))
    start, end = (number - 1) * size, number * size
    return Observation(
        passages=tuple(sorted(passages[start:end], key=reading.passages.index)),
        pages=tuple(links[start * _LINKS_A_PASSAGE : end * _LINKS_A_PASSAGE]),
        part=Part(number=number, total=total) if max(number, total) > 1 else None,
        cut=Cut(kept=MOST_PASSAGES, unit="passages") if reading.cut else None,
        error="" if passages else "The page has no text that can be read.",
    )
