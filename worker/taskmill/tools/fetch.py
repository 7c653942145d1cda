"""This module defines the Fetch tool, which reads a URL that the user or a source gave."""

import math
from collections.abc import Callable
from functools import partial

from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from taskmill.internet.fetching import LONGEST_URL, FetchError
from taskmill.internet.urls import as_sent
from taskmill.tools.built_in import built_in
from taskmill.tools.context import ToolContext
from taskmill.tools.pages import MOST_PASSAGES, Pages, ReadPage
from taskmill.tools.relevance import ranked
from taskmill_planner.rendering import in_pieces
from taskmill_planner.text.words import term_set
from taskmill_planner.types import Cut, Observation, Page, Part

FETCH = "Fetch"
_LINKS_A_PASSAGE = 2
_LINKS_OF_A_SHORT_PAGE = 100  # a short page may well be a list of links
_MOST_TOKENS_A_PIECE = 1500
_TOKENS_A_LINK = 20
_LONGEST_SHOWN_URL = 300
_NOT_GIVEN = (
    "Not fetched. Fetch opens only a URL that the user, a search result or a fetched page gave, "
    "exactly as it was given. Search for the page."
)


class _Input(BaseModel):
    url: str = Field(min_length=1, max_length=LONGEST_URL)
    find: str = Field("", max_length=500, description="What to look for; by default, your task")
    part: int = Field(1, ge=1, description="2 for the next best passages, and so on")


class _InOrder(BaseModel):
    url: str
    part: int = 1


def fetch_tool(context: ToolContext) -> BaseTool:
    def fetch(url: str, find: str = "", part: int = 1) -> Observation:
        query = find.strip() or context.subject
        return _fetch(context, url, partial(_part_of, number=part, query=query, context=context))

    description = "Read a web page or PDF. The URL must be one that you were shown, unchanged."
    return built_in(FETCH, description, _Input, fetch)


def whole_page_tool(context: ToolContext) -> BaseTool:
    """Return a Fetch for code, whose parts give all of a page and its links, in order."""
    tokens = min(_MOST_TOKENS_A_PIECE, context.limits.window_tokens // 10)

    def fetch(url: str, part: int = 1) -> Observation:
        return _fetch(context, url, partial(_piece_of, number=part, tokens=tokens))

    return built_in(FETCH, f"Read a page in order, {tokens} tokens at a time.", _InOrder, fetch)


def _fetch(context: ToolContext, url: str, show: Callable[[ReadPage], Observation]) -> Observation:
    pages, url = Pages(context), as_sent(url)
    if not pages.was_given(url):
        return Observation(error=_NOT_GIVEN)
    try:
        return show(pages.read(url))
    except FetchError as error:
        return Observation(error=unread(url, error), failed=True)


def unread(url: str, error: FetchError) -> str:
    return f"{url} can't be read: {str(error).rstrip('.')}."


def _part_of(reading: ReadPage, number: int, query: str, context: ToolContext) -> Observation:
    """Return a part of a page. The first has the best passages and links for the query."""
    size, passages, wanted = context.limits.passages, list(reading.passages), term_set(query)
    if len(passages) > size:
        passages = ranked(passages, query, context.embedder)
    links = _links(reading)
    links.sort(key=lambda link: -len(wanted & term_set(link.label, link.url)))
    at_once = size * _LINKS_A_PASSAGE if len(passages) > size else _LINKS_OF_A_SHORT_PAGE
    total = max(1, math.ceil(len(passages) / size), math.ceil(len(links) / at_once))
    start, end = (number - 1) * size, number * size
    return Observation(
        passages=tuple(sorted(passages[start:end], key=reading.passages.index)),
        pages=tuple(links[(number - 1) * at_once : number * at_once]),
        part=Part(number=number, total=total) if max(number, total) > 1 else None,
        cut=Cut(kept=MOST_PASSAGES, unit="passages") if reading.cut else None,
        error="" if passages else "The page has no text that can be read.",
    )


def _piece_of(reading: ReadPage, number: int, tokens: int) -> Observation:
    """Return a piece of a page's text, with the links whose labels stand in it.

    The links that stand in no text, such as those of menus, come with the last pieces.
    """
    texts = in_pieces(reading.passages, tokens) or [[]]
    words = [" ".join(" ".join(p.text for p in piece).split()) for piece in texts]
    links: list[list[Page]] = [[] for _ in texts]
    others: list[Page] = []
    for link in _links(reading):
        at = next((at for at, text in enumerate(words) if link.label and link.label in text), None)
        (others if at is None else links[at]).append(link)
    for link in others:
        if len(links[-1]) >= tokens // _TOKENS_A_LINK:
            texts.append([])
            links.append([])
        links[-1].append(link)
    is_there = number <= len(texts)
    return Observation(
        passages=tuple(texts[number - 1]) if is_there else (),
        pages=tuple(links[number - 1]) if is_there else (),
        part=Part(number=number, total=len(texts)),
        cut=Cut(kept=MOST_PASSAGES, unit="passages") if reading.cut else None,
    )


def _links(reading: ReadPage) -> list[Page]:
    links = reading.links.items()
    return [Page(url=url, label=label) for url, label in links if len(url) <= _LONGEST_SHOWN_URL]
