"""This module keeps an agent's conversation.

It only grows, so that a provider can cache it, until it no longer fits and must be cut.
"""

import json
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from taskmill_planner.agent.protocols import answer_tool_name
from taskmill_planner.briefs import TaskBrief
from taskmill_planner.llm.requests import (
    BOOLEAN,
    STRING,
    Parts,
    Picture,
    Request,
    ToolCall,
    object_schema,
)
from taskmill_planner.llm.templates import LEAST_ROOM_TOKENS, section, size_of
from taskmill_planner.passages import MOST_PICTURES, PICTURE_TOKENS
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import render_files, render_tables
from taskmill_planner.text.sizes import clip, estimate_tokens, squeeze
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import AgentProtocol, Finding, Passage

PURPOSE = "task_execution"
_MOST_ARGUMENT_TOKENS = 300
_ANSWER = object_schema(
    answer=STRING,
    found=BOOLEAN | {"description": "False only if nothing that was asked could be found or done"},
)
_NO_PARTS = Parts(blocks=[], fields={}, origin={})
_CUT = "This result was cut to make room. Make the call again if you need it."
_NO_ROOM = "There is no room for the rest. Ask for less at once, or leave some of it to a subtask."


@dataclass
class Exchange:
    """A call and its result."""

    call: ToolCall
    result: str
    signature: str = ""  # identifies the call, for as long as all of its result is shown
    passages: tuple[Passage, ...] = ()  # those that the result shows
    findings: tuple[Finding, ...] = ()  # those that the result shows
    pictures: Sequence[Picture] = ()
    parts: Parts | None = None  # the reply's reasoning, kept on the first of its calls

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.result) + PICTURE_TOKENS * len(self.pictures)

    def shorten(self, result: str) -> None:
        if estimate_tokens(result) < self.tokens:
            self.result = result
            self.forget()

    def forget(self) -> None:
        """Let the call be made again, as not all of its result is shown any more."""
        self.signature, self.passages, self.findings, self.pictures = "", (), (), ()


class Objection(NamedTuple):
    """An answer, and why it wasn't taken."""

    answer: str
    reasons: str


@dataclass
class Transcript:
    brief: TaskBrief
    tools: Mapping[str, BaseTool]
    protocol: AgentProtocol
    report: str = ""  # the report that a conversation is about
    earlier: str = ""  # the dependencies' results
    first_calls: list[Exchange] = field(default_factory=list)  # the calls that code made unasked
    turns: list[list[Exchange] | Objection] = field(default_factory=list)
    _opening_tokens: int = 0

    @property
    def size(self) -> int:
        """The size of the next request, in tokens."""
        return min(self._opening_tokens + self._size(), self.brief.limits.window_tokens)

    @property
    def exchanges(self) -> list[Exchange]:
        made = [exchange for turn in self.turns if isinstance(turn, list) for exchange in turn]
        return [*self.first_calls, *made]

    def request(self, room_tokens: int, reminder: str = "") -> Request:
        """Build the next request. What is cut stays cut, so that later requests extend it."""
        schemas = self._tool_schemas if self.protocol is AgentProtocol.TOOLS else []
        room = room_tokens - estimate_tokens(json.dumps(schemas) + reminder)
        messages = self._opening(room)
        self._opening_tokens = room_tokens - room + size_of(messages)
        self._make_room(room - size_of(messages))
        pictures = _pictures_after(messages, self.first_calls)
        for number, turn in enumerate(self.turns):
            messages += self._turn(number, turn)
            pictures += _pictures_after(messages, turn) if isinstance(turn, list) else ()
        if reminder:  # not a message of its own: some chat templates insist that roles alternate
            messages[-1].content = f"{messages[-1].text}\n\n{reminder}"
        return Request(
            PURPOSE,
            messages,
            schema=self._move_schema() if self.protocol is AgentProtocol.JSON else None,
            tools=schemas,
            stop=["\nObservation:"] if self.protocol is AgentProtocol.REACT else [],
            will_grow=True,
            pictures=pictures,
        )

    def _opening(self, room: int) -> list[BaseMessage]:
        """Return the first messages, which may fill two thirds of the room."""
        brief, chat = self.brief, self.brief.chat
        seen = "\n".join(exchange.result for exchange in self.first_calls)
        texts = {
            "objective": chat.topic if chat else brief.objective,
            "task": brief.task.title,
            "files": render_files(brief.sources, brief.limits),
            "tables": section("Tables", render_tables(brief.sources, brief.limits)),
            "report": section("The report", self.report),
            "earlier": section(
                "So far" if chat else "Results that this task builds on", self.earlier
            ),
            "seen": section("A first search found", seen),
        }
        template = prompt(("revision" if chat.revises else "conversation") if chat else "execution")
        fixed = {
            "persona": section("Speak from this point of view", chat.persona if chat else ""),
            "grounds": prompt(
                "grounds_evidence" if brief.needs_evidence else "grounds_own_work"
            ).text,
            "protocol": self._protocol_text(),
            "today": brief.today,
        }
        room -= size_of(template.fill(**fixed, **dict.fromkeys(texts, "")))
        fitted = squeeze(list(texts.values()), max(room * 2 // 3, LEAST_ROOM_TOKENS))
        for exchange in self.first_calls if fitted[-1] != texts["seen"] else ():
            exchange.forget()
        return template.fill(**fixed, **dict(zip(texts, fitted, strict=True)))

    def _make_room(self, room: int) -> None:
        """Cut results to fit: the oldest first, and enough of them for some turns to come."""
        turns = [turn for turn in self.turns if isinstance(turn, list)]
        size, pictures = self._size(), self._pictures()
        if size <= room and pictures <= MOST_PICTURES:
            return
        for exchange in (exchange for turn in turns[:-1] for exchange in turn):
            if size > room * 2 // 3 or (exchange.pictures and self._pictures() > MOST_PICTURES):
                size -= exchange.tokens
                exchange.shorten(_CUT)
                size += exchange.tokens
        for exchange in self.first_calls if size > room or self._pictures() > MOST_PICTURES else ():
            if exchange.pictures:
                size -= PICTURE_TOKENS * len(exchange.pictures)
                exchange.forget()
        for exchange in reversed(turns[-1] if turns else ()):
            if size > room or (exchange.pictures and self._pictures() > MOST_PICTURES):
                size -= exchange.tokens
                left = room - size - estimate_tokens(_NO_ROOM) - 1
                exchange.shorten(f"{clip(exchange.result, left)}\n{_NO_ROOM}".strip())
                size += exchange.tokens

    def _pictures(self) -> int:
        return sum(len(exchange.pictures) for exchange in self.exchanges)

    def _size(self) -> int:
        messages = [message for turn in self.turns for message in self._turn(0, turn)]
        calls = [json.dumps(m.tool_calls) for m in messages if isinstance(m, AIMessage)]
        pictures = PICTURE_TOKENS * self._pictures()
        return size_of(messages) + estimate_tokens("".join(calls)) + pictures

    @cached_property
    def _tool_schemas(self) -> list[dict[str, Any]]:
        name = answer_tool_name(self.tools)
        answer = {"name": name, "description": "Give your answer.", "parameters": _ANSWER}
        schemas = [convert_to_openai_tool(tool) for tool in self.tools.values()]
        return [*schemas, {"type": "function", "function": answer}]

    def _move_schema(self) -> dict[str, Any]:
        tool = STRING | {"enum": ["none", *self.tools]}
        return object_schema(**_ANSWER["properties"], tool=tool, input=STRING)

    def _protocol_text(self) -> str:
        template = string.Template(prompt(f"protocol_{self.protocol}").text)
        if self.protocol is AgentProtocol.TOOLS:
            return template.substitute(answer_tool=answer_tool_name(self.tools))
        return template.substitute(tools=describe(self.tools))

    def _turn(self, number: int, turn: list[Exchange] | Objection) -> list[BaseMessage]:
        if isinstance(turn, Objection):
            return [AIMessage(turn.answer), HumanMessage(turn.reasons)]
        if self.protocol is AgentProtocol.TOOLS:
            ids = [made.call.id or f"call{number:02}{n:03}" for n, made in enumerate(turn)]
            calls = [
                {"name": made.call.name, "args": _shortened(made.call), "id": call_id}
                for made, call_id in zip(turn, ids, strict=True)
            ]
            replies = [
                ToolMessage(e.result, tool_call_id=i) for e, i in zip(turn, ids, strict=True)
            ]
            # Copied, because a client may change them.
            parts = (turn[0].parts or _NO_PARTS).model_copy(deep=True)
            asked = AIMessage(
                [*parts.blocks] or "",
                tool_calls=calls,
                additional_kwargs=parts.fields,
                response_metadata=parts.origin,
            )
            return [asked, *replies]
        messages: list[BaseMessage] = []
        for made in turn:
            name, given = made.call.name, _written(made.call)
            if self.protocol is AgentProtocol.JSON:
                move = {"answer": "", "found": False, "tool": name, "input": given}
                said = json.dumps(move, ensure_ascii=False)
            else:
                said = f"Action: {name}\nAction Input: {given}"
            messages += [AIMessage(said), HumanMessage(f"Observation:\n{made.result}")]
        return messages


def _pictures_after(messages: list[BaseMessage], exchanges: list[Exchange]) -> list[Picture]:
    """Return the pictures of some tool results, placed after the last of the messages so far."""
    last = len(messages) - 1
    return [picture._replace(after=last) for made in exchanges for picture in made.pictures]


def describe(tools: Mapping[str, BaseTool]) -> str:
    return "\n".join(
        f"{name}({', '.join(tool.args)}): {one_line(tool.description)}"
        for name, tool in tools.items()
    )


def _shortened(call: ToolCall) -> dict[str, Any]:
    given = call.arguments if isinstance(call.arguments, dict) else {}
    return {k: clip(v, _MOST_ARGUMENT_TOKENS) if type(v) is str else v for k, v in given.items()}


def _written(call: ToolCall) -> str:
    values = list((arguments := _shortened(call)).values())
    if len(values) == 1 and isinstance(values[0], str):
        return values[0]
    return clip(json.dumps(arguments, ensure_ascii=False), _MOST_ARGUMENT_TOKENS)
