"""Fetch: read a page that the user, a search result or another page gave."""

from langchain_core.tools import BaseTool

from taskmill.tools.workspace import Workspace


def fetch_tools(workspace: Workspace) -> list[BaseTool]:
    return []
