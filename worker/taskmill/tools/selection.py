"""Which tools a task is offered: only those that can be of use, so that its prompt stays small."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from langchain_core.tools import BaseTool

from taskmill.retrieval.collection import Collection
from taskmill.tools import files
from taskmill.tools.context import ToolContext
from taskmill.tools.data.briefing import TableBriefing, briefing
from taskmill.tools.data.offering import data_tools
from taskmill.tools.data.tables import Tables
from taskmill.tools.fetch import fetch_tools
from taskmill.tools.search import Recall, index_tool, search_tools
from taskmill.tools.todo import TODO
from taskmill_planner.agent.loop import SEARCH
from taskmill_planner.text.words import term_set

_ASKS_FOR_A_FILE = re.compile(
    r"\.(?:md|txt|json)\b|\b(?:files?|save|export|datei|fichier|archivo)\b|ファイル|文件|保存|파일",
    re.IGNORECASE,
)
_FIT_OF_THE_WEB = 0.5  # better than a collection on another subject, worse than one on this


class Offer(NamedTuple):
    tools: list[BaseTool]
    opening: str | None  # the search that is so obviously the first that code runs it
    tables: TableBriefing
    gathering: bool  # the searches are for code that assembles a report


def offer(
    context: ToolContext,
    open_shelf: Callable[[str], Collection],
    recall: Recall | None,
    custom: Sequence[BaseTool],
    gathered: Collection | None,
) -> Offer:
    objective, compact = context.objective, context.limits.compact
    shelves = {collection: open_shelf(collection) for collection in objective.collections}
    own = [shelf for shelf in (shelves.get(objective.collection or ""), gathered) if shelf]
    tools = search_tools(context, own, recall)
    tools += [index_tool(context, index, shelves[index.collection]) for index in objective.indexes]
    tools += fetch_tools(context) if objective.web else []
    briefed = briefing(tables := Tables(context))
    tools += data_tools(tables, about_tables=briefed.about_tables)
    if shelves and not compact:
        tools += files.reading_tools(context, list(shelves.values()))
    if _ASKS_FOR_A_FILE.search(f"{objective.text} {context.subject}") and not compact:
        tools.append(files.writing_tool(context))
    tools += _likeliest(context, custom, most=max(5, context.limits.window_tokens // 1500))
    searched = {index.tool: [shelves[index.collection]] for index in objective.indexes}
    if objective.collection or objective.web or not searched:
        searched[SEARCH] = own
    opening = _opening(context, [tool for tool in tools if tool.name in searched], searched)
    return Offer([*tools, TODO], opening, briefed, context.limits.gathering)


def _opening(
    context: ToolContext, searches: list[BaseTool], shelves: Mapping[str, Sequence[Collection]]
) -> str | None:
    """Among several collections an agent picks for itself, unless its model is small."""
    if len(searches) == 1:
        return searches[0].name
    if not (searches and context.limits.compact):
        return None
    embedder, subject = context.embedder, context.subject
    vector = embedder.embed([subject]) if embedder.reads(subject) else None

    def holds(name: str) -> float:
        least = _FIT_OF_THE_WEB if name == SEARCH and context.objective.web else 0
        return max([least, *(shelf.fit(subject, vector) for shelf in shelves[name])])

    described = dict(zip((t.name for t in searches), _nearness(context, searches), strict=True))
    return max(described, key=lambda name: described[name] + holds(name))


def _likeliest(context: ToolContext, tools: Sequence[BaseTool], most: int) -> list[BaseTool]:
    if len(tools) <= most:
        return list(tools)
    scores = _nearness(context, tools)
    best = sorted(range(len(tools)), key=lambda at: -scores[at])[:most]
    return [tools[at] for at in sorted(best)]


def _nearness(context: ToolContext, tools: Sequence[BaseTool]) -> list[float]:
    """Of each tool's name and description to the task."""
    texts = [f"{tool.name.replace('_', ' ')} {tool.description}" for tool in tools]
    wanted = term_set(context.subject)
    near = context.embedder.similarity(context.subject, texts) or [0] * len(texts)
    return [n + len(wanted & term_set(text)) / 10 for n, text in zip(near, texts, strict=True)]
