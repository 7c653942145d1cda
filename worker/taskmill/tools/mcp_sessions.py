"""This module manages the connection to one MCP server.

The connection is opened on first need, shared, and opened again if it dies.
"""

import asyncio
import logging
import os
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from langchain_core.tools import ToolException
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types import CallToolResult, Tool
from pydantic import SecretStr

from taskmill.internet.clients import uses_proxy_settings
from taskmill.tools.background import Loop
from taskmill_config.errors import SetupError
from taskmill_config.settings import McpServer
from taskmill_planner.text.strings import one_line

log = logging.getLogger("taskmill.mcp")

START_S = 60
_MOST_PAGES = 50


class Session:
    """The connection to one MCP server.

    Any thread may call its methods. Its state is touched only on its own event loop.
    """

    def __init__(self, name: str, server: McpServer) -> None:
        self.name, self.server = name, server
        self._loop, self._opening = Loop(), asyncio.Lock()
        self._client: Client | None = None
        self._holders: dict[asyncio.Task[None], asyncio.Event] = {}
        self._last_words: deque[str] = deque(maxlen=1)
        self._closed = False
        # The MCP library logs tracebacks for faults that we report ourselves.
        if not log.isEnabledFor(logging.DEBUG):
            logging.getLogger("mcp.client").setLevel(logging.CRITICAL)

    def tools(self) -> list[Tool]:
        try:
            return self._loop.run(self._list(), START_S)
        except Exception as error:
            raise SetupError(self._explained(error)) from None

    def call(self, tool: str, arguments: dict[str, Any], seconds: float) -> CallToolResult:
        return self._loop.run(self._call(tool, arguments), seconds)

    def hang_up(self) -> None:
        """Begin to close, without waiting for the server to end."""
        self._closed = True
        self._loop.run(self._end(wait=False))

    def close(self) -> None:
        self._closed = True
        self._loop.run(self._end(wait=True))
        self._loop.close()

    async def _list(self) -> list[Tool]:
        client, tools, cursor = await self._live(), [], None
        for _ in range(_MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        return tools

    async def _call(self, tool: str, arguments: dict[str, Any]) -> CallToolResult:
        try:
            client = await self._live()
        except Exception as error:
            raise ToolException(self._explained(error)) from None
        try:
            return await client.call_tool(tool, arguments)
        except ConnectionClosedError:
            said = f"The server {self.name} went away during the call."
            raise ConnectionError(said) from None

    async def _live(self) -> Client:
        """Return a working client, reconnecting if the server has died.

        A call can't safely be sent twice, so a harmless request checks the server first.
        """
        if known := self._client:
            try:
                await known.list_tools()
                return known
            except BaseException as error:  # on cancellation too, so a hung server is restarted
                if self._client is known:
                    self._release()
                if not isinstance(error, Exception):
                    raise
        async with self._opening:
            self._client = self._client or await self._open()
            return self._client

    async def _open(self) -> Client:
        if self._closed:
            raise ToolException("the worker is stopping")
        self._last_words.clear()
        ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        released = asyncio.Event()
        holder = asyncio.create_task(self._hold(ready, released))
        self._holders[holder] = released
        holder.add_done_callback(self._holders.pop)
        try:
            return await ready
        except BaseException:
            released.set()
            raise

    async def _hold(self, ready: "asyncio.Future[Client]", released: asyncio.Event) -> None:
        """Open a connection, hand it to `ready`, and hold it until `released` is set.

        A connection must be closed by the task that opened it, so each has a task to itself.
        """

        async def connect() -> None:
            async with self._connected() as client:
                ready.set_result(client)
                await anyio.sleep_forever()

        failure: Exception = ToolException("the worker is stopping")
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(connect)
                await released.wait()
                group.cancel_scope.cancel()
        except Exception as error:
            failure = error
        if not ready.done():
            ready.set_exception(failure)

    def _release(self) -> None:
        self._client = None
        for released in self._holders.values():
            released.set()

    async def _end(self, *, wait: bool) -> None:
        self._release()
        if wait:
            await asyncio.gather(*self._holders)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Client]:
        server = self.server
        if server.url:
            timeout = httpx2.Timeout(None, connect=10)  # each call has a deadline of its own
            headers, proxied = _plain(server.headers), uses_proxy_settings(server.url)
            async with httpx2.AsyncClient(
                headers=headers, timeout=timeout, trust_env=proxied
            ) as http:
                transport = streamable_http_client(
                    server.url, http_client=http, keep_open_on_network_error=True
                )
                async with Client(transport, cache=None) as client:
                    yield client
            return
        # To `env`, the library adds only HOME, LOGNAME, PATH, SHELL, TERM and USER.
        command = sys.executable if server.command == "python" else server.command or ""
        program = StdioServerParameters(
            command=command, args=list(server.args), env=_plain(server.env)
        )
        reading, writing = os.pipe()
        listener = threading.Thread(target=self._listen, args=(reading,), daemon=True)
        listener.start()
        try:
            with os.fdopen(writing, "w") as errors:
                async with Client(stdio_client(program, errors), cache=None) as client:
                    yield client
        finally:
            listener.join(0.2)

    def _listen(self, descriptor: int) -> None:
        with suppress(OSError), os.fdopen(descriptor, errors="replace") as errors:
            while line := errors.readline(1000):
                if line := line.strip():
                    self._last_words.append(line)
                    log.debug("%s: %s", self.name, line)

    def _explained(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        why = one_line(str(error))[:200] or type(error).__name__
        if isinstance(error, TimeoutError):
            why = f"no answer within {START_S} s"
        where = f"mcp_servers.{self.name} in taskmill.toml"
        if self.server.url:
            mend = f"Start it, or check the url and headers of {where}."
            return f"Can't connect to the MCP server {self.name}: {why.rstrip('.')}. {mend}"
        why += "".join(f"; its last words were: {line[:300]}" for line in self._last_words)
        mend = f"Check the command, args and env of {where}."
        return f"The MCP server {self.name} didn't start: {why.rstrip('.')}. {mend}"


def _plain(secrets: dict[str, SecretStr]) -> dict[str, str]:
    return {name: value.get_secret_value() for name, value in secrets.items()}
