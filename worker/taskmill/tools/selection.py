"""Which tools a task is offered: only those that can be of use, so that its prompt stays small."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from langchain_core.tools import BaseTool

from taskmill.knowledge.shelf import Shelf
from taskmill.tools import files
from taskmill.tools.data.briefing import TableBriefing, briefing
from taskmill.tools.data.offering import data_tools
from taskmill.tools.data.tables import Tables
from taskmill.tools.fetch import fetch_tools
from taskmill.tools.search import Recall, index_tool, search_tools
from taskmill.tools.todo import TODO
from taskmill.tools.workspace import Workspace
from taskmill_planner.agent import SEARCH
from taskmill_planner.text import term_set

_ASKS_FOR_A_FILE = re.compile(
    r"\.(?:md|txt|json)\b|\b(?:files?|save|export|datei|fichier|archivo)\b|ファイル|文件|保存|파일",
    re.IGNORECASE,
)


class Offer(NamedTuple):
    tools: list[BaseTool]
    opening: str | None  # the search that is so obviously the first that code runs it
    tables: TableBriefing
    gathering: bool  # the searches are for code that assembles a report


def offer(
    workspace: Workspace,
    open_shelf: Callable[[str], Shelf],
    recall: Recall | None,
    custom: Sequence[BaseTool],
    gathered: Shelf | None,
) -> Offer:
    objective, compact = workspace.objective, workspace.limits.compact
    shelves = {collection: open_shelf(collection) for collection in objective.collections}
    own = [shelf for shelf in (shelves.get(objective.collection or ""), gathered) if shelf]
    tools = search_tools(workspace, own, recall)
    tools += [
        index_tool(workspace, index, shelves[index.collection]) for index in objective.indexes
    ]
    tools += fetch_tools(workspace) if objective.web else []
    briefed = briefing(tables := Tables(workspace))
    tools += data_tools(tables, about_tables=briefed.about_tables)
    if shelves and not compact:
        tools += files.reading_tools(workspace, list(shelves.values()))
    if _ASKS_FOR_A_FILE.search(f"{objective.text} {workspace.subject}") and not compact:
        tools.append(files.writing_tool(workspace))
    tools += _likeliest(workspace, custom, most=max(5, workspace.limits.window_tokens // 1500))
    opening = _opening(workspace, tools)
    return Offer([*tools, TODO], opening, briefed, workspace.limits.gathering)


def _opening(workspace: Workspace, tools: list[BaseTool]) -> str | None:
    """Among several collections an agent picks for itself, unless its model is small."""
    objective = workspace.objective
    sources = {index.tool for index in objective.indexes}
    if objective.collection or objective.web or not sources:
        sources.add(SEARCH)
    searches = [tool for tool in tools if tool.name in sources]
    if not searches or (len(searches) > 1 and not workspace.limits.compact):
        return None
    return _likeliest(workspace, searches, most=1)[0].name


def _likeliest(workspace: Workspace, tools: Sequence[BaseTool], most: int) -> list[BaseTool]:
    if len(tools) <= most:
        return list(tools)
    texts = [f"{tool.name.replace('_', ' ')} {tool.description}" for tool in tools]
    wanted = term_set(workspace.subject)
    near = workspace.embedder.similarity(workspace.subject, texts) or [0] * len(texts)
    scores = [n + len(wanted & term_set(text)) / 10 for n, text in zip(near, texts, strict=True)]
    best = sorted(range(len(tools)), key=lambda at: -scores[at])[:most]
    return [tools[at] for at in sorted(best)]
