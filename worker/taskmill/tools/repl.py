"""This module defines the Python_REPL tool, which runs full, unsandboxed Python.

Each call has its own process, and needs approval.
"""

import importlib.util
import os
import re
import signal
import threading
import time
from contextlib import suppress

import psutil
from langchain_core.tools import BaseTool, StructuredTool, ToolException

from taskmill.local.isolation import Killed, isolated
from taskmill.tools.custom import SLACK_S
from taskmill.tools.results import LONGEST_OUTPUT, observe
from taskmill_config.errors import SetupError
from taskmill_planner.types import Observation

_MEMORY_MB = 2000
_RAISED = re.compile(r"\w+\(.*\)", re.DOTALL)  # an exception's repr; printed text ends in a newline


def repl_tool(timeout_s: float) -> BaseTool:
    if importlib.util.find_spec("langchain_experimental") is None:
        raise SetupError(
            "python_repl needs langchain-experimental. Install Taskmill with its extra, as in "
            "`pip install '.[experimental]'`, or turn python_repl off."
        )

    def run(code: str) -> Observation:
        seconds = timeout_s + SLACK_S
        try:
            output = isolated(
                _execute, code, time.time() + seconds, seconds=seconds + 1, memory_mb=_MEMORY_MB
            )
        except Killed as killed:
            raise ToolException(f"The program {killed}.") from None
        if _RAISED.fullmatch(output):
            raise ToolException(output)
        return observe(tool, output, code=code)

    tool = StructuredTool.from_function(
        run,
        name="Python_REPL",
        description="Run full Python on the user's machine, if the user approves. "
        "Print what you want to see. No variable is kept between calls.",
        metadata={"needs_approval": True},
    )
    return tool


def _execute(code: str, deadline: float) -> str:
    """Run the code and return its output.

    This runs in the child, which leads a process group, so whatever the code starts ends with it.
    """
    threading.Timer(deadline - time.time(), os.killpg, (os.getpid(), signal.SIGKILL)).start()
    from langchain_experimental.tools.python.tool import PythonREPLTool

    tool = PythonREPLTool()
    # With two namespaces, a function couldn't see the names defined beside it.
    tool.python_repl.globals = tool.python_repl.locals = {"__name__": "__main__"}
    try:
        return str(tool.invoke(code))[: LONGEST_OUTPUT + 1]
    except SystemExit as error:
        return repr(error)
    finally:
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
