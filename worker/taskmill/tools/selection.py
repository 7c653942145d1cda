"""This module picks the tools for a step, by what its objective has and never by its words."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from langchain_core.tools import BaseTool

from taskmill.retrieval.collection import Collection
from taskmill.tools import files
from taskmill.tools.context import ToolContext
from taskmill.tools.data.chart import chart_tool
from taskmill.tools.data.export import export_tool
from taskmill.tools.data.likeliest import likeliest_tables
from taskmill.tools.data.profile import profile_tool
from taskmill.tools.data.python import python_tool
from taskmill.tools.data.sql import sql_tool
from taskmill.tools.data.tables import Tables
from taskmill.tools.fetch import fetch_tool
from taskmill.tools.find import find_tool
from taskmill.tools.search import SEARCH, Recall, index_tool, search_tools
from taskmill.tools.uploads import Uploads
from taskmill_planner.briefs import Sources
from taskmill_planner.text.words import spaced, term_set

_FIT_OF_THE_WEB = 0.5  # better than a collection on another subject, worse than one on this
_WINDOW_TOKENS_A_TOOL = 1500
_FEWEST_OWN_TOOLS = 5


class OfferedTools(NamedTuple):
    tools: list[BaseTool]
    sources: Sources


class Reach(NamedTuple):
    """What a step's tools can read, beside the web and the tables."""

    opened: Mapping[str, Collection]  # by digest: the collections that can be searched
    uploads: Uploads
    recall: Recall | None
    gathered: Sequence[Collection]  # what tools returned to the objectives that this one builds on


def offer(
    context: ToolContext, reach: Reach, own_tools: Sequence[BaseTool], more: Sequence[BaseTool]
) -> OfferedTools:
    """Return the tools for looking things up and for computing, followed by `more`."""
    tables = Tables(context)
    tools, sources = offer_for_lookups(context, reach, own_tools)
    if tables.by_name:
        tools += [make(tables) for make in (profile_tool, sql_tool, chart_tool, export_tool)]
    described = likeliest_tables(tables)
    others = tuple(sorted(tables.by_name.keys() - {table.name for table in described}))
    sources = sources.model_copy(update={"tables": described, "other_tables": others})
    return OfferedTools([*tools, python_tool(tables), *more], sources)


def offer_for_lookups(
    context: ToolContext, reach: Reach, own_tools: Sequence[BaseTool]
) -> OfferedTools:
    """Return the tools that search and read, and the user's own."""
    objective, opened, uploads = context.objective, reach.opened, reach.uploads
    own = opened.get(objective.collection or "")
    unnamed = [own, *reach.gathered] if own else list(reach.gathered)
    tools = search_tools(context, unnamed, reach.recall)
    tools += [index_tool(context, index, opened[index.collection]) for index in objective.indexes]
    searched = {index.tool: [opened[index.collection]] for index in objective.indexes}
    # With nothing else to search, Search still recalls the earlier findings.
    if own or objective.web or objective.earlier or not searched:
        searched[SEARCH] = unnamed
    searches = _by_fit(context, [tool for tool in tools if tool.name in searched], searched)
    if objective.web:
        tools.append(fetch_tool(context))
    if opened or uploads.names:
        tools += [*files.reading_tools(context, uploads), find_tool(context, uploads)]
    sources = Sources(
        searches=searches,
        has_documents=bool(opened or uploads.names or objective.earlier),
        files=tuple(uploads.sizes(uploads.names[: files.MOST_LISTED])),
        file_count=len(uploads.names),
        own_tools=tuple(tool.name for tool in own_tools),
    )
    return OfferedTools([*tools, *_that_fit_the_window(context, own_tools)], sources)


def offer_for_a_report(context: ToolContext) -> OfferedTools:
    """Return the tools for the report on a table, without any that waits for approval."""
    tables = Tables(context)
    tools = [make(tables) for make in (sql_tool, chart_tool, python_tool)]
    unasked = [tool for tool in tools if not context.objective.asks_before(tool.name)]
    return OfferedTools(unasked, Sources(tables=likeliest_tables(tables)))


def _by_fit(
    context: ToolContext, searches: list[BaseTool], searched: Mapping[str, Sequence[Collection]]
) -> tuple[str, ...]:
    """Return the searches' names, by how well their descriptions and contents suit the task."""
    if len(searches) < 2:
        return tuple(tool.name for tool in searches)
    vector, fit = context.embedder.query_vector(context.subject), {}
    for tool, nearness in zip(searches, _nearness(context, searches), strict=True):
        fits = [collection.fit(context.subject, vector) for collection in searched[tool.name]]
        if tool.name == SEARCH and context.objective.web:
            fits.append(_FIT_OF_THE_WEB)
        fit[tool.name] = nearness + max(fits, default=0)
    return tuple(sorted(fit, key=lambda name: -fit[name]))


def _that_fit_the_window(context: ToolContext, tools: Sequence[BaseTool]) -> list[BaseTool]:
    """Return all tools or, if their schemas would crowd out the work, the nearest to the task."""
    most = max(_FEWEST_OWN_TOOLS, context.limits.window_tokens // _WINDOW_TOKENS_A_TOOL)
    if len(tools) <= most:
        return list(tools)
    scores = _nearness(context, tools)
    best = sorted(range(len(tools)), key=lambda at: -scores[at])[:most]
    return [tools[at] for at in sorted(best)]


def _nearness(context: ToolContext, tools: Sequence[BaseTool]) -> list[float]:
    """Return how near each tool's name and description are to the task."""
    texts = [f"{spaced(tool.name)} {tool.description}" for tool in tools]
    wanted = term_set(context.subject)
    near = context.embedder.similarity(context.subject, texts) or [0] * len(texts)
    return [n + len(wanted & term_set(text)) / 10 for n, text in zip(near, texts, strict=True)]
