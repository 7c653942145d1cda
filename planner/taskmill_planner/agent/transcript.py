"""An agent's conversation, kept as data so that it can be shown in any protocol at any size."""

import json
import string
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from taskmill_planner.agent.protocols import answer_tool_name
from taskmill_planner.briefs import TaskBrief
from taskmill_planner.llm.requests import BOOLEAN, STRING, Request, ToolCall, object_schema
from taskmill_planner.llm.templates import LEAST_ROOM_TOKENS, section, size_of
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import render_tables
from taskmill_planner.text.sizes import clip, estimate_tokens, squeeze
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import AgentProtocol

PURPOSE = "task_execution"
_MOST_ARGUMENT_TOKENS = 300
_ANSWER = object_schema(
    answer=STRING,
    found=BOOLEAN | {"description": "False only if nothing that was asked could be found or done"},
)


@dataclass
class Transcript:
    brief: TaskBrief
    tools: Mapping[str, BaseTool]
    protocol: AgentProtocol
    earlier: str = ""  # the dependencies' results
    seen: str = ""  # the first search's results
    turns: list[list[tuple[ToolCall, str]]] = field(default_factory=list)

    def request(self, room_tokens: int, reminder: str = "") -> Request:
        brief, native = self.brief, self.protocol is AgentProtocol.TOOLS
        texts = [
            brief.chat.topic if brief.chat else brief.objective,
            brief.task.title,
            render_tables(brief.sources, brief.limits),
            self.earlier,
            self.seen,
            *(result for turn in self.turns for _, result in turn),
        ]
        room = room_tokens - size_of(self._messages([""] * len(texts), reminder))
        schemas = self._tool_schemas() if native else []
        if native:  # then neither the tools nor the calls are in the messages' text
            calls = " ".join(_written(call) for turn in self.turns for call, _ in turn)
            room -= estimate_tokens(json.dumps(schemas) + calls)
        return Request(
            PURPOSE,
            self._messages(squeeze(texts, max(room, LEAST_ROOM_TOKENS)), reminder),
            schema=self._move_schema() if self.protocol is AgentProtocol.JSON else None,
            tools=schemas,
            stop=["\nObservation:"] if self.protocol is AgentProtocol.REACT else [],
        )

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

    def _messages(self, texts: list[str], reminder: str) -> list[BaseMessage]:
        objective, task, tables, earlier, seen, *results = texts
        grounds = "grounds_evidence" if self.brief.needs_evidence else "grounds_own_work"
        chat = self.brief.chat
        messages = prompt("conversation" if chat else "execution").fill(
            persona=section("Speak from this point of view", chat.persona if chat else ""),
            grounds=prompt(grounds).text,
            protocol=self._protocol_text(),
            today=self.brief.today,
            objective=objective,
            task=task,
            tables=section("Tables", tables),
            earlier=section("So far" if chat else "Results that this task builds on", earlier),
            seen=section("A first search found", seen),
        )
        remaining = iter(results)
        for number, turn in enumerate(self.turns):
            messages += self._turn(number, [(call, next(remaining)) for call, _ in turn])
        if reminder:  # not a message of its own: some chat templates insist that roles alternate
            messages[-1].content = f"{messages[-1].text}\n\n{reminder}"
        return messages

    def _turn(self, number: int, turn: list[tuple[ToolCall, str]]) -> list[BaseMessage]:
        if self.protocol is AgentProtocol.TOOLS:
            ids = [call.id or f"call{number:02}{n:03}" for n, (call, _) in enumerate(turn)]
            calls = [
                {"name": call.name, "args": _shortened(call), "id": call_id}
                for (call, _), call_id in zip(turn, ids, strict=True)
            ]
            replies = [ToolMessage(r, tool_call_id=i) for (_, r), i in zip(turn, ids, strict=True)]
            return [AIMessage("", tool_calls=calls), *replies]
        messages: list[BaseMessage] = []
        for call, result in turn:
            if self.protocol is AgentProtocol.JSON:
                move = {"answer": "", "found": False, "tool": call.name, "input": _written(call)}
                said = json.dumps(move, ensure_ascii=False)
            else:
                said = f"Action: {call.name}\nAction Input: {_written(call)}"
            messages += [AIMessage(said), HumanMessage(f"Observation:\n{result}")]
        return messages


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
