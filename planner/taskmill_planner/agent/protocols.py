"""Read an agent's move from its reply, in whichever protocol the model chose to speak."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from langchain_core.tools import BaseTool
from pydantic import BaseModel, ValidationError

from taskmill_planner.llm.replies import as_numbers, as_text, is_bare_json, json_object, json_values
from taskmill_planner.llm.requests import Reply, ToolCall
from taskmill_planner.text.words import clean, sentence_spans

_ACTION = re.compile(
    r"^\W{0,6}Action\W{0,3}:[ \t]*(?P<name>.*)(?:\n\s{0,9}\W{0,6}Action[ _]Input\W{0,3}:(?:\*\*)?"
    r"(?P<input>(?s:.*?))(?=\n\W{0,6}(?:Observation|Final Answer|Thought|Action)\W{0,3}:|\Z))?",
    re.MULTILINE | re.IGNORECASE,
)
_WRITTEN_CALL = re.compile(
    r"^[`* ]{0,6}(?P<name>\w+)\W{0,2}[(\[](?P<input>.*)[)\]][`* ]{0,6}$", re.M
)
_FINAL = re.compile(r"^\W{0,6}Final Answer\W{0,3}:(?:\*\*)?", re.MULTILINE | re.IGNORECASE)
_NOT_FOUND = re.compile(r"\W{0,6}(?:not[ _](?:found|stated)\b|(?:unknown|none|n/a)\W*$)", re.I)
_NAME_KEYS = ("tool", "action", "name", "tool_name")
_INPUT_KEYS = ("input", "action_input", "arguments", "args", "parameters", "tool_input")
_NO_TOOL = ("", "none", "null", "answer", "finalanswer", "finish")


class Move(NamedTuple):
    """Tool calls or an answer, never both: an answer beside a call was made up. Maybe neither."""

    calls: tuple[ToolCall, ...] = ()
    answer: str = ""


class BadCall(Exception):
    """A call that can't be made. The message goes back to the model."""


def gives_up(answer: str) -> bool:
    """An answer that goes on to cite something has found part of what was asked."""
    return bool(_NOT_FOUND.match(answer)) and not re.search(r"[.。\n].*\w.*\[\d+\]", answer[:2000])


def read_move(reply: Reply, tools: Mapping[str, BaseTool]) -> Move:
    if reply.tool_calls:
        return Move(calls=reply.tool_calls)
    if call := _react_call(reply.text, tools):
        return Move(calls=(call,))
    if calls := _json_calls(reply.text, tools) or _written_calls(reply.text, tools):
        return Move(calls=calls)
    data = json_object(reply.text, "answer", "final_answer", "action_input", cut_off=reply.cut_off)
    if data is not None and ("tool" in data or is_bare_json(reply.text)):
        answer = as_text(data.get("answer", data.get("final_answer", data.get("action_input"))))
        if is_bare_json(answer) and set(inner := json_object(answer, "answer") or {}) == {"answer"}:
            answer = as_text(inner["answer"])  # a small model may wrap its reply twice
        cited = "".join(f"[{number}]" for number in as_numbers(data.get("evidence")))
        return Move(answer=f"{answer} {cited}".strip() if answer else "")
    if re.match(r"(?:```\w*\s*)?\{\s*\"(?:answer|tool|action)\"", reply.text):
        return Move()
    answer = _FINAL.split(reply.text)[-1].strip()
    return Move(answer=whole_sentences(answer) if reply.cut_off else answer)


def whole_sentences(text: str) -> str:
    """Text that was cut off, with a mark in place of its last fragment."""
    spans = sentence_spans(text)
    return f"{text[: spans[-2][1]]}\n\n[…]" if len(spans) > 1 else ""


def resolve(call: ToolCall, tools: Mapping[str, BaseTool]) -> tuple[BaseTool, dict[str, Any]]:
    """The tool that was meant and its checked arguments."""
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
        if len(given) == len(parameters) == 1:  # the only argument, under whatever name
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
    """A call in function form counts at the end of a short reply, and not inside a program."""
    lines = [line for line in text.split("\n") if line.strip("` ")]
    match = _WRITTEN_CALL.match(lines[-1]) if 0 < len(lines) <= 3 else None
    written = [match] if match and _find(match["name"], tools) else []
    return tuple(ToolCall(name=match["name"], arguments=match["input"]) for match in written)
