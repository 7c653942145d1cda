"""An agent's conversation, kept as data so that it can be shown in any protocol at any size."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from taskmill_planner import prompts
from taskmill_planner.briefs import TaskBrief
from taskmill_planner.llm.requests import STRING, Request, ToolCall, object_schema
from taskmill_planner.text.sizes import clip, estimate_tokens, squeeze
from taskmill_planner.text.words import one_line
from taskmill_planner.types import AgentProtocol

PURPOSE = "task_execution"
NOT_STATED = "not stated"
_MOST_ARGUMENT_TOKENS = 300


@dataclass
class Transcript:
    brief: TaskBrief
    tools: Mapping[str, BaseTool]
    protocol: AgentProtocol
    options: Sequence[str] = ()  # if given, a small model can answer nothing else
    reading: bool = False  # a small model reads best when it isn't told of tools
    earlier: str = ""  # the dependencies' results
    seen: str = ""  # the opening search's results
    turns: list[list[tuple[ToolCall, str]]] = field(default_factory=list)

    @property
    def compact(self) -> bool:
        """A small model reads each new result afresh, after worked examples."""
        return self.brief.limits.compact and self.protocol is AgentProtocol.JSON

    @property
    def latest(self) -> str:
        return self.turns[-1][-1][1] if self.turns else self.seen

    def request(self, room_tokens: int, reminder: str = "") -> Request:
        if self.compact:
            return self._compact_request(room_tokens)
        native = self.protocol is AgentProtocol.TOOLS
        schemas = [convert_to_openai_tool(tool) for tool in self.tools.values()] if native else []
        results = [result for turn in self.turns for _, result in turn]
        brief = self.brief
        texts = [
            brief.chat.topic if brief.chat else brief.objective,
            brief.task.title,
            "\n".join(brief.tables),
            self.earlier,
            self.seen,
            *results,
        ]
        calls = " ".join(_written(call) for turn in self.turns for call, _ in turn)
        room = room_tokens - prompts.size_of(self._messages([""] * len(texts), reminder))
        room -= estimate_tokens(json.dumps(schemas) + calls * native)
        return Request(
            PURPOSE,
            self._messages(squeeze(texts, max(room, prompts.LEAST_ROOM_TOKENS)), reminder),
            schema=self._schema() if self.protocol is AgentProtocol.JSON else None,
            tools=schemas,
            stop=["\nObservation:"] if self.protocol is AgentProtocol.REACT else [],
        )

    def _compact_request(self, room_tokens: int) -> Request:
        values = {
            "earlier": f"{self.earlier}\n" if self.earlier else "",
            "task": self.brief.task.title,
        }
        if not self.brief.needs_evidence:
            return Request(PURPOSE, prompts.fit("compact_writing", room_tokens, **values))
        values["seen"] = f"{self.latest}\n\n"
        if self.reading or self.options:
            answer = STRING | ({"enum": [*self.options]} if self.options else {})
            messages = prompts.fit("compact_reading", room_tokens, **values)
            return Request(PURPOSE, messages, object_schema(answer=answer))
        values["protocol"] = describe(self.tools)
        messages = prompts.fit("compact_execution", room_tokens, **values)
        # Allowed both, a small model gives its answer and then calls a tool as well.
        if not self.tools:
            return Request(PURPOSE, messages, object_schema(answer=STRING))
        asks = [
            object_schema(answer={"const": NOT_STATED}, tool={"const": name}, input=_input(tool))
            for name, tool in self.tools.items()
        ]
        return Request(PURPOSE, messages, {"anyOf": [object_schema(answer=STRING), *asks]})

    def _schema(self) -> dict[str, Any]:
        tool = STRING | {"enum": ["none", *self.tools]}
        return object_schema(answer=STRING, tool=tool, input=STRING)

    def _messages(self, texts: list[str], reminder: str) -> list[BaseMessage]:
        objective, task, tables, earlier, seen, *results = texts
        grounds = "evidence" if self.brief.needs_evidence else "own_work"
        protocol = prompts.fragment(f"protocol_{self.protocol}")
        if self.protocol is not AgentProtocol.TOOLS:
            protocol += f"\n{describe(self.tools)}"
        chat = self.brief.chat
        messages = prompts.fill(
            "conversation" if chat else "execution",
            persona=prompts.section("Speak from this point of view", chat.persona if chat else ""),
            grounds=prompts.fragment(f"grounds_{grounds}"),
            protocol=protocol,
            today=self.brief.today,
            objective=objective,
            task=task,
            tables=prompts.section("Tables", tables),
            earlier=prompts.section(
                "So far" if chat else "Results that this task builds on", earlier
            ),
            seen=prompts.section("A first search found", seen),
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
                move = {"answer": "", "tool": call.name, "input": _written(call)}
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


def _input(tool: BaseTool) -> dict[str, Any]:
    """One string can't fill several arguments. Each is text, which the tool converts."""
    required = convert_to_openai_tool(tool)["function"]["parameters"].get("required", [])
    return object_schema(**dict.fromkeys(required, STRING)) if len(required) > 1 else STRING


def _shortened(call: ToolCall) -> dict[str, Any]:
    given = call.arguments if isinstance(call.arguments, dict) else {}
    return {k: clip(v, _MOST_ARGUMENT_TOKENS) if type(v) is str else v for k, v in given.items()}


def _written(call: ToolCall) -> str:
    values = list((arguments := _shortened(call)).values())
    if len(values) == 1 and isinstance(values[0], str):
        return values[0]
    return clip(json.dumps(arguments, ensure_ascii=False), _MOST_ARGUMENT_TOKENS)
