"""Which tools a task is offered. That follows from what its objective has, never from its words."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from langchain_core.tools import BaseTool

from taskmill.retrieval.collection import Collection
from taskmill.store.records import FIND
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
from taskmill.tools.todo import TODO
from taskmill.tools.uploads import Uploads
from taskmill_planner.briefs import Sources
from taskmill_planner.text.words import spaced, term_set

_FIT_OF_THE_WEB = 0.5  # better than a collection on another subject, worse than one on this
_WINDOW_TOKENS_A_TOOL = 1500
_FEWEST_OWN_TOOLS = 5


class OfferedTools(NamedTuple):
    tools: list[BaseTool]
    sources: Sources


def offer(
    context: ToolContext,
    open_collection: Callable[[str], Collection],
    recall: Recall | None,
    own_tools: Sequence[BaseTool],
    gathered: Collection | None,
) -> OfferedTools:
    """`gathered` has what tools returned to the objective that a conversation is about."""
    objective = context.objective
    opened = {digest: open_collection(digest) for digest in objective.collections}
    tables = Tables(context)
    unnamed = [found for found in (opened.get(objective.collection or ""), gathered) if found]
    tools = search_tools(context, unnamed, recall)
    tools += [index_tool(context, index, opened[index.collection]) for index in objective.indexes]
    searched = {index.tool: [opened[index.collection]] for index in objective.indexes}
    if objective.collection or objective.web or not searched:  # or it has only earlier findings
        searched[SEARCH] = unnamed
    searches = _by_fit(context, [tool for tool in tools if tool.name in searched], searched)

    if objective.web:
        tools.append(fetch_tool(context))
    if tables.by_name:
        tools += [make(tables) for make in (profile_tool, sql_tool, chart_tool, export_tool)]
    tools.append(python_tool(tables))
    uploads = Uploads(list(opened.values()))
    if opened:
        tools += files.reading_tools(context, uploads)
    if opened and FIND.lower() not in (tool.name.lower() for tool in own_tools):
        tools.append(find_tool(context, uploads))
    if not objective.table:
        tools.append(files.writing_tool(context))
    tools += _that_fit_the_window(context, own_tools)
    if not (objective.turn or objective.table):  # as no planning step follows either
        tools.append(TODO)

    described = likeliest_tables(tables)
    sources = Sources(
        searches=searches,
        tables=described,
        other_tables=tuple(sorted(tables.by_name.keys() - {table.name for table in described})),
        has_documents=bool(opened),
        files=tuple(map(uploads.size, uploads.names[: files.MOST_LISTED])),
        file_count=len(uploads.names),
        own_tools=tuple(tool.name for tool in own_tools),
    )
    return OfferedTools(tools, sources)


def offer_for_a_report(context: ToolContext) -> OfferedTools:
    """For the report on a table. The work is over, so no tool that waits for approval is there."""
    tables = Tables(context)
    tools = [make(tables) for make in (sql_tool, chart_tool, python_tool)]
    unasked = [tool for tool in tools if not context.objective.asks_before(tool.name)]
    return OfferedTools(unasked, Sources(tables=likeliest_tables(tables)))


def _by_fit(
    context: ToolContext, searches: list[BaseTool], searched: Mapping[str, Sequence[Collection]]
) -> tuple[str, ...]:
    """Their names, by how well their descriptions and their contents suit the task."""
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
    """All, unless their schemas would crowd out the work; then the nearest to the task."""
    most = max(_FEWEST_OWN_TOOLS, context.limits.window_tokens // _WINDOW_TOKENS_A_TOOL)
    if len(tools) <= most:
        return list(tools)
    scores = _nearness(context, tools)
    best = sorted(range(len(tools)), key=lambda at: -scores[at])[:most]
    return [tools[at] for at in sorted(best)]


def _nearness(context: ToolContext, tools: Sequence[BaseTool]) -> list[float]:
    """Of each tool's name and description to the task."""
    texts = [f"{spaced(tool.name)} {tool.description}" for tool in tools]
    wanted = term_set(context.subject)
    near = context.embedder.similarity(context.subject, texts) or [0] * len(texts)
    return [n + len(wanted & term_set(text)) / 10 for n, text in zip(near, texts, strict=True)]
