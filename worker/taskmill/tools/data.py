"""Which tables an objective has, and the tools that work on them."""

from typing import NamedTuple

from langchain_core.tools import BaseTool

from taskmill.tools.workspace import Workspace


class TableBriefing(NamedTuple):
    lines: tuple[str, ...] = ()
    about_tables: bool = False


def briefing(workspace: Workspace) -> TableBriefing:
    return TableBriefing()


def data_tools(workspace: Workspace) -> list[BaseTool]:
    return []
