"""This module wraps the user's own tools. What they return is a source, and can be cited."""

import hashlib
import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, Tool, ToolException, create_schema_from_function
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import validate_call

from taskmill.store.records import BUILT_IN_TOOLS
from taskmill.tools.background import Loop
from taskmill_config.errors import TaskmillError, UsageError
from taskmill_planner.text.strings import clean, one_line

SLACK_S = 0.5  # past the deadline, so that it is the engine that reports a time-out
_LONGEST_DESCRIPTION = 1000
_LONGEST_NAME = 64
_FLAGS = ("side_effects", "needs_approval")
_LOOP = Loop()


class CustomTool(BaseTool):
    """A tool of any origin, in the one form that the agent and the engine deal with."""

    call: Callable[[dict[str, Any]], object]  # may return an awaitable
    timeout_s: float | None = None

    def _parse_input(self, tool_input: Any, tool_call_id: str | None) -> Any:
        return tool_input  # `call` converts the arguments, and validators must not apply twice

    def _run(self, /, **arguments: Any) -> object:
        try:
            output = self.call(arguments)
            return _LOOP.run(output, self.timeout_s) if inspect.isawaitable(output) else output
        except TaskmillError as error:  # the engine would take it for its own, and retry or pause
            raise ToolException(str(error)) from None


def as_tools(given: Sequence[BaseTool | Callable[..., Any]]) -> dict[str, BaseTool]:
    return by_name(tools_in(given))


def tools_in(given: object) -> list[BaseTool]:
    """Return the tools that a function, a LangChain tool, or a list of them stands for."""
    if isinstance(given, list | tuple):
        return [tool for item in given for tool in tools_in(item)]
    try:
        tool = _from_tool(given) if isinstance(given, BaseTool) else _from_function(given)
        convert_to_openai_tool(tool)  # now, rather than in every task
    except Exception as error:  # pydantic has many ways to refuse a signature
        label = getattr(given, "name", None) or getattr(given, "__name__", type(given).__name__)
        why = one_line(str(error).partition("\n")[0]).partition(". ")[0].rstrip(".")[:200]
        mend = "Give a LangChain tool, or a named function whose arguments have JSON types."
        raise UsageError(f"{label} can't be used as a tool: {why}. {mend}") from None
    return [tool]


def by_name(tools: Iterable[BaseTool]) -> dict[str, BaseTool]:
    """Return the tools by name. Names must differ by more than case, as approvals ignore it."""
    named: dict[str, BaseTool] = {}
    for tool in tools:
        if tool.name.lower() in map(str.lower, BUILT_IN_TOOLS) or tool.name.startswith("Search_"):
            raise UsageError(f"The name {tool.name} is kept for a built-in tool. Rename yours.")
        if tool.name.lower() in map(str.lower, named):
            raise UsageError(f"Two tools are named {tool.name}. Rename one, or leave it out.")
        named[tool.name] = tool
    return named


def valid_name(name: str) -> str:
    """Return a form of the name that OpenAI's API accepts.

    If letters are lost, a digest is added to keep names apart.
    """
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    if name.isascii() and 0 < len(plain) <= _LONGEST_NAME:
        return plain
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]
    return f"{plain[: _LONGEST_NAME - 7].strip('_') or 'tool'}_{digest}"


def described(name: str, description: str | None) -> dict[str, Any]:
    text = clean(description or "").strip() or name.replace("_", " ")
    return {"name": valid_name(name), "description": text[:_LONGEST_DESCRIPTION]}


def _from_function(function: Any) -> BaseTool:
    if not inspect.isroutine(function) or function.__name__ == "<lambda>":
        raise TypeError("it is not a named function")
    checked = validate_call(function)
    return CustomTool(
        **described(function.__name__, inspect.getdoc(function)),
        args_schema=create_schema_from_function("Arguments", function),
        call=lambda arguments: checked(**arguments),
        metadata=_flags(function),
    )


def _from_tool(tool: BaseTool) -> BaseTool:
    if isinstance(tool, CustomTool):
        return tool
    schema = tool.tool_call_schema
    if isinstance(tool, Tool) and tool.args_schema is None:  # it takes one string
        schema = {"type": "object", "properties": tool.args, "required": list(tool.args)}
    return CustomTool(
        **described(tool.name, tool.description),
        args_schema={"properties": {}, **schema} if isinstance(schema, dict) else schema,
        call=partial(_invoke, tool),
        metadata=_flags(tool),
    )


def _flags(given: object) -> dict[str, bool]:
    metadata = getattr(given, "metadata", None) or {}
    return {flag: bool(metadata[flag]) for flag in _FLAGS if flag in metadata}


def _invoke(tool: BaseTool, arguments: dict[str, Any]) -> object:
    """Run a tool, and return its result.

    It is given a whole tool call, as only then does LangChain tell a result from a handled error.
    """
    if tool.args_schema is None and not isinstance(tool, Tool):  # LangChain converts nothing then
        typed = dict(tool.get_input_schema()(**arguments))
        arguments = {name: typed[name] for name in arguments if name in typed}
    call = {"type": "tool_call", "id": "call", "name": tool.name, "args": arguments}

    async def later() -> object:
        return _content(await tool.ainvoke(call))

    try:
        return _content(tool.invoke(call))
    except NotImplementedError:
        is_async = type(tool)._arun is not BaseTool._arun  # noqa: SLF001 - LangChain's own hook
        if not getattr(tool, "coroutine", is_async):
            raise
        return later()


def _content(reply: object) -> object:
    if not isinstance(reply, ToolMessage):
        return reply
    if reply.status == "error":
        raise ToolException(reply.text)
    return reply.text
