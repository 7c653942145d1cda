"""This module loads the user's tools into a worker.

Only the worker's own settings say what is loaded. A stored record never does.
"""

import atexit
import importlib
import sys
import threading
from collections.abc import Mapping
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from langchain_core.tools import BaseTool

from taskmill.store.records import BUILT_IN_TOOLS, Objective
from taskmill.tools.custom import SLACK_S, by_name, tools_in
from taskmill.tools.repl import repl_tool
from taskmill_config.errors import SetupError, UsageError
from taskmill_config.settings import Settings
from taskmill_planner.text.strings import one_line

if TYPE_CHECKING:
    from taskmill.tools.mcp_sessions import Session


def check_tools(settings: Settings) -> list[str]:
    """Return the names of the tools that these settings give, and leave nothing running."""
    with closing(ToolRegistry(settings)) as tool_registry:
        return list(tool_registry.load())


class ToolRegistry:
    def __init__(self, settings: Settings, given: Mapping[str, BaseTool] | None = None) -> None:
        self._settings, self._given = settings, given or {}
        self._timeout_s = settings.tool_timeout + SLACK_S
        self._sessions: dict[str, Session] = {}
        self._tools: dict[str, BaseTool] | None = None
        self._loading = threading.Lock()

    def load(self) -> dict[str, BaseTool]:
        """Import the modules and start the servers, once. A fault raises SetupError."""
        with self._loading:
            if self._tools is None:
                try:
                    self._tools = by_name(self._gather())
                except (UsageError, SetupError) as error:
                    raise SetupError(self._settings.redact(str(error))) from None
            return self._tools

    def offered(self, objective: Objective) -> list[BaseTool]:
        if missing := [name for name in objective.python_tools if name not in self._given]:
            mend = f"Resume it with taskmill.run(resume={objective.id!r}, tools=...)."
            raise SetupError(f"This worker lacks the tools {', '.join(missing)}. {mend}")
        if missing := [s for s in objective.tool_sources if s not in self._settings.tool_sources]:
            raise SetupError(
                f"This worker's settings lack {', '.join(map(_as_setting, missing))}, which the "
                "submitter's had. Add that to its taskmill.toml, start it again, and resume."
            )
        unasked = self._given.keys() - set(objective.python_tools)
        tools = [tool for name, tool in self.load().items() if name not in unasked]
        _require_approvable(objective, tools)
        return tools

    def close(self) -> None:
        """End the servers, side by side, as a stubborn one takes seconds."""
        atexit.unregister(self.close)
        sessions, self._sessions = self._sessions, {}
        for session in sessions.values():
            session.hang_up()
        for session in sessions.values():
            session.close()

    def _gather(self) -> list[BaseTool]:
        settings = self._settings
        imported = [tool for source in dict.fromkeys(settings.tools) for tool in _imported(source)]
        tools = [
            tool.model_copy(update={"timeout_s": self._timeout_s})
            for tool in (*tools_in(list(self._given.values())), *imported)
        ]
        tools += [repl_tool(settings.tool_timeout)] if settings.python_repl else []
        return tools + [tool for name in settings.mcp_servers for tool in self._served(name)]

    def _served(self, name: str) -> list[BaseTool]:
        from taskmill.tools.mcp_sessions import Session
        from taskmill.tools.mcp_tools import mcp_tools

        if name not in self._sessions:
            self._sessions[name] = Session(name, self._settings.mcp_servers[name])
            atexit.register(self.close)
        return mcp_tools(self._sessions[name], self._timeout_s)


def _imported(source: str) -> list[BaseTool]:
    module_name, name = source.split(":")
    # Last on the path, so that a file here can't take the place of a library that Taskmill loads.
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    try:
        with redirect_stdout(sys.stderr):  # stdout is for results
            module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        absent = isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(
            f"{error.name}."
        )
        mend = f"Put it in {folder}, or install it." if absent else "Mend the module."
        why = one_line(f"{type(error).__name__}: {error}")[:300].rstrip(".")
        raise SetupError(f"Can't import the tool {source}: {why}. {mend}") from None
    if not hasattr(module, name):
        where = getattr(module, "__file__", None) or module_name
        raise SetupError(f"Can't load the tool {source}: {where} has no {name}. Check the name.")
    try:
        return tools_in(getattr(module, name))
    except UsageError as error:
        raise SetupError(f"Can't load the tool {source}: {error}") from None


def _as_setting(source: str) -> str:
    if source.startswith("mcp/"):
        return f"mcp_servers.{source.removeprefix('mcp/')}"
    return "python_repl = true" if source == "python_repl" else f'tools = ["{source}"]'


def _require_approvable(objective: Objective, tools: list[BaseTool]) -> None:
    """Refuse a tool to approve that doesn't exist, lest a misspelt name let one run unasked."""
    names = [*BUILT_IN_TOOLS, *(i.tool for i in objective.indexes), *(t.name for t in tools)]
    for name in objective.approve:
        if name.lower() not in map(str.lower, names):
            raise SetupError(
                f"There is no tool {name} to approve. Submit again with one of "
                f"{', '.join(names)}; or give this worker that tool, and resume."
            )
