"""This module reads an agent's move from its reply, in whichever protocol the model used."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from langchain_core.tools import BaseTool
from pydantic import BaseModel, ValidationError

from taskmill_planner.llm.replies import (
    as_flag,
    as_text,
    is_bare_json,
    json_object,
    json_values,
)
from taskmill_planner.llm.requests import Parts, Reply, ToolCall
from taskmill_planner.text.strings import clean

_ACTION = re.compile(
    r"^\W{0,6}Action\W{0,3}:[ \t]*(?P<name>.*)(?:\n\s{0,9}\W{0,6}Action[ _]Input\W{0,3}:(?:\*\*)?"
    r"(?P<input>(?s:.*?))(?=\n\W{0,6}(?:Observation|Final Answer|Thought|Action)\W{0,3}:|\Z))?",
    re.MULTILINE | re.IGNORECASE,
)
_WRITTEN_CALL = re.compile(
    r"^[`* ]{0,6}(?P<name>\w+)\W{0,2}[(\[](?P<input>.*)[)\]][`* ]{0,6}$", re.M
)
_FINAL = re.compile(r"^\W{0,6}Final Answer\W{0,3}:(?:\*\*)?", re.MULTILINE | re.IGNORECASE)
_FOUND = re.compile(r"^\W{0,6}Found\W{0,3}:\W{0,4}(true|false)\W*$", re.MULTILINE | re.IGNORECASE)
_OPENS_AS_A_MOVE = re.compile(r"(?:```\w*\s*)?\{\s*\"(?:answer|found|tool|action)\"")
_ANSWER_TOOL = "FinalAnswer"
_ANSWER_KEYS = ("answer", "final_answer", "action_input")
_NAME_KEYS = ("tool", "action", "name", "tool_name")
_INPUT_KEYS = ("input", "action_input", "arguments", "args", "parameters", "tool_input")
_NO_TOOL = ("", "none", "null", "answer", "finalanswer", "finish")


class Move(NamedTuple):
    """An agent's next move, which is tool calls, an answer or neither.

    It is never both, because an answer given beside a call was made up.
    """

    calls: tuple[ToolCall, ...] = ()
    answer: str = ""
    found: bool | None = None  # the reply's own field; None if the model left it out
    parts: Parts | None = None
    is_cut: bool = False  # the answer, or the last call, stops at the output limit

    @property
    def is_final(self) -> bool:
        return bool(self.answer) or self.found is False


class BadCall(Exception):
    """A call that can't be made. The message goes back to the model."""


def answer_tool_name(tools: Mapping[str, BaseTool]) -> str:
    """Return the name of the tool through which a model with native tool calls gives its answer.

    The name changes if one of the user's tools already has it.
    """
    name = _ANSWER_TOOL
    while name in tools:
        name += "_"
    return name


def read_move(reply: Reply, tools: Mapping[str, BaseTool]) -> Move:
    if reply.tool_calls:
        calls = tuple(call for call in reply.tool_calls if not _is_the_answer(call, tools))
        if calls:
            return Move(calls=calls, parts=reply.parts, is_cut=reply.cut_off)
        return _answer(reply.tool_calls[0].arguments, reply.cut_off)
    if call := _react_call(reply.text, tools):
        return Move(calls=(call,), is_cut=reply.cut_off)
    if calls := _json_calls(reply.text, tools) or _written_calls(reply.text, tools):
        return Move(calls=calls, is_cut=reply.cut_off)
    data = json_object(reply.text, *_ANSWER_KEYS)
    if _OPENS_AS_A_MOVE.match(reply.text) or (
        data and ("tool" in data or is_bare_json(reply.text))
    ):
        return _answer(reply.text, reply.cut_off)
    found = _FOUND.search(reply.text)
    answer = _FINAL.split(_FOUND.sub("", reply.text))[-1].strip()
    return Move(answer=answer, found=as_flag(found[1]) if found else None, is_cut=reply.cut_off)


def _is_the_answer(call: ToolCall, tools: Mapping[str, BaseTool]) -> bool:
    return call.name not in tools and _key(call.name) == _key(_ANSWER_TOOL)


def _answer(text: str, cut_off: bool) -> Move:
    if cut_off and not text.rstrip().endswith("}"):  # keep its text, and no other field
        data = json_object(f'{text}"}}', *_ANSWER_KEYS) or {}
        return Move(answer=as_text(data.get("answer")), is_cut=True)
    data = json_object(text, *_ANSWER_KEYS, "found") or {}
    answer = as_text(next((data[key] for key in _ANSWER_KEYS if key in data), ""))
    return Move(answer=answer, found=as_flag(data.get("found")))


def resolve(call: ToolCall, tools: Mapping[str, BaseTool]) -> tuple[BaseTool, dict[str, Any]]:
    """Return the tool that the call meant and its checked arguments, or raise `BadCall`."""
    tool = _find(call.name, tools)
    if tool is None:
        raise BadCall(f"There is no tool named {call.name[:80]}.")
    arguments = _arguments(call.arguments, list(tool.args))
    schema = tool.tool_call_schema
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        try:
            schema.model_validate(arguments)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise BadCall(f"Bad arguments for {tool.name}: {'; '.join(problems)}.") from None
    return tool, arguments


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower().removeprefix("functions."))


def _find(name: str, tools: Mapping[str, BaseTool]) -> BaseTool | None:
    return tools.get(name) or next((t for n, t in tools.items() if _key(n) == _key(name)), None)


def _arguments(given: Any, parameters: list[str]) -> dict[str, Any]:
    if isinstance(given, str) and given.lstrip("`json \n").startswith("{"):
        objects = [value for value in json_values(given) if isinstance(value, dict)]
        if not objects:
            raise BadCall("The arguments are not valid JSON.")
        given = objects[0]
    if isinstance(given, dict):
        # A lone argument with an unknown name is taken for the first parameter.
        if len(given) == 1 and parameters and not given.keys() & parameters:
            return {parameters[0]: next(iter(given.values()))}
        return given
    if isinstance(given, str):
        named = rf"^{re.escape(parameters[0])}\s?=\s?" if parameters else "^"
        given = re.sub(r"(?s)^([\"'`])(.*)\1$", r"\2", re.sub(named, "", clean(given).strip()))
    return {parameters[0]: given} if parameters and given not in (None, "") else {}


def _react_call(text: str, tools: Mapping[str, BaseTool]) -> ToolCall | None:
    match = _ACTION.search(text)
    if not match or _key(match["name"]) in _NO_TOOL:
        return None
    if match["input"] is None and (written := _written_calls(match["name"], tools)):
        return written[0]
    if match["input"] is None and not _find(match["name"], tools):
        return None  # "Action: call the plumber" is part of an answer
    return ToolCall(name=match["name"].strip(), arguments=(match["input"] or "").strip())


def _json_calls(text: str, tools: Mapping[str, BaseTool]) -> tuple[ToolCall, ...]:
    values = [v for found in json_values(text) for v in (found if type(found) is list else [found])]
    calls = []
    for value in values:
        data = value.get("function", value) if isinstance(value, dict) else None
        if isinstance(data, dict):
            name = as_text(next((data[key] for key in _NAME_KEYS if key in data), ""))
            inputs = [data[key] for key in _INPUT_KEYS if key in data]
            rest = {key: item for key, item in data.items() if key not in _NAME_KEYS}
            # The answer itself may be JSON with a name in it, as a configuration file is.
            meant = inputs and data.keys() & {"tool", "action", "arguments"} and is_bare_json(text)
            if _key(name) not in _NO_TOOL and (meant or _find(name, tools)):
                calls.append(ToolCall(name=name, arguments=inputs[0] if inputs else rest))
    return tuple(calls)


def _written_calls(text: str, tools: Mapping[str, BaseTool]) -> tuple[ToolCall, ...]:
    """Return the call that a reply writes in function form, such as Search("x"), if any.

    It counts only at the end of a short reply, and not inside a program.
    """
    lines = [line for line in text.split("\n") if line.strip("` ")]
    match = _WRITTEN_CALL.match(lines[-1]) if 0 < len(lines) <= 3 else None
    written = [match] if match and _find(match["name"], tools) else []
    return tuple(ToolCall(name=match["name"], arguments=match["input"]) for match in written)
