"""This module is the MCP server. An agent hands work over, but can't approve or raise a budget."""

import os
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, ParamSpec

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from taskmill.documents.unwanted import has_a_secret_name, is_hidden
from taskmill.objectives.inputs import is_url
from taskmill.objectives.spec import ObjectiveSpec, options_of
from taskmill.service.front_end import FrontEndClient
from taskmill.service.views import Result
from taskmill_config.errors import NotFound, TaskmillError, UsageError

P = ParamSpec("P")
Json = dict[str, Any]

_ID_LENGTH = 8
_LONGEST_WAIT_S = 50  # clients commonly give up on a call after a minute
_MOST_ROWS = 100
_STATUS = {"id", "state", "stop_reason", "reason", "activity", "usage", "pending", "unread"}
_RESULT = {*_STATUS, "answer", "report", "citations", "claims", "table", "assumption"}


def _described(option: str) -> Any:
    return Field(description=options_of()[option].help)


class _Tools:
    def __init__(
        self, client: FrontEndClient, folders: Sequence[Path], indexes: Sequence[str]
    ) -> None:
        self._client, self._folders, self._indexes = client, folders, indexes

    def submit(
        self,
        objective: str,
        docs: Annotated[list[str] | None, _described("docs")] = None,
        index: Annotated[list[str] | None, _described("index")] = None,
        web: Annotated[bool | None, _described("web")] = None,
        column: Annotated[list[str] | None, _described("column")] = None,
    ) -> Json:
        """Queue an objective, and return its id.

        With `column`, it fills a table that has a row for each document or, without any,
        for each thing that it finds on the web.
        """
        if unknown := [name for name in index or () if name.lower() not in self._indexes]:
            raise UsageError(f"The index {unknown[0]!r} was not given to `taskmill mcp`.")
        sources = [source if is_url(source) else self._allowed(source) for source in docs or ()]
        options = ObjectiveSpec(docs=sources, index=index, web=web, column=column)
        return self.status(self._client.submit(objective, **options))

    def status(self, id: str) -> Json:
        """Return an objective's progress. What is in `pending` waits for a person's approval."""
        return self._shown(self._client.status(_whole(id)), _STATUS)

    def result(self, id: str, wait_seconds: float = 0, offset: int = 0, limit: int = 20) -> Json:
        """Return an objective's report with its citations' quotes. It can wait up to 50 seconds.

        A table comes `limit` rows at a time, up to 100. If there are more, give `next_offset`.
        """
        self._client.wait(_whole(id), max(0, min(wait_seconds, _LONGEST_WAIT_S)))
        offset, limit = max(0, offset), max(1, min(limit, _MOST_ROWS))
        page = self._client.page_of_rows(id, offset, limit)
        has_more = page.table and offset + limit < page.table.counts.rows
        return self._shown(page, _RESULT) | {"next_offset": offset + limit if has_more else None}

    def steer(self, id: str, note: str) -> Json:
        """Give an objective guidance, which holds from its next model call on."""
        return self._shown(self._client.steer(_whole(id), note), _STATUS)

    def cancel(self, id: str) -> Json:
        """End an objective for good."""
        return self._shown(self._client.cancel(_whole(id)), _STATUS)

    def _shown(self, result: Result, fields: set[str]) -> Json:
        shown = result.model_dump(mode="json", include=fields)
        if self._client.is_unattended(result.id):
            shown["activity"] = "No worker is alive. A person must start one with: taskmill worker"
        return shown

    def _allowed(self, source: str) -> Path:
        """Return a source's real path, if it is in one of the folders and isn't hidden or a key.

        A relative path may start from any of the folders.
        """
        for start in (Path(), *self._folders):
            path = Path(os.path.realpath(start / source.replace("\0", "")))
            routes = [path.relative_to(f).parts for f in self._folders if path.is_relative_to(f)]
            if any(not any(map(_is_private, parts)) for parts in routes) and path.exists():
                return path
        raise UsageError(
            f"{source[:200]!r} is missing, or not in the folders: {_named(self._folders)}."
        )


def serve(client: FrontEndClient, folders: Sequence[Path], indexes: Sequence[str]) -> None:
    for folder in folders:
        if not folder.expanduser().is_dir():
            raise UsageError(f"There is no folder {folder}. Name those that agents may read.")
    real, names = [f.expanduser().resolve() for f in folders], [name.lower() for name in indexes]
    about = "Taskmill works an objective in the background, and gives a report with checked quotes."
    reach = f"Folders that it may read: {_named(real)}. Indexes: {_named(names)}."
    server = MCPServer("taskmill", instructions=f"{about} {reach}", log_level="WARNING")
    tools = _Tools(client, real, names)
    methods: list[Callable[..., Json]] = [
        tools.submit,
        tools.status,
        tools.result,
        tools.steer,
        tools.cancel,
    ]
    for method in methods:
        server.tool()(_explained(method))
    server.run()


def _explained(tool: Callable[P, Json]) -> Callable[P, Json]:
    @wraps(tool)
    def call(*arguments: P.args, **keywords: P.kwargs) -> Json:
        try:
            return tool(*arguments, **keywords)
        except TaskmillError as error:
            raise ToolError(str(error)) from None

    return call


def _is_private(name: str) -> bool:
    return is_hidden(name) or has_a_secret_name(name)


def _whole(objective_id: str) -> str:
    """Refuse a prefix of an id, so that an agent reaches only objectives whose id it was given."""
    if len(objective_id.strip()) != _ID_LENGTH:
        raise NotFound("Give the whole id that submit returned.")
    return objective_id


def _named(things: Sequence[object]) -> str:
    return ", ".join(map(str, things)) or "none"
