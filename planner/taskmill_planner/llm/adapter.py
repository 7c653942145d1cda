"""One door to any LangChain chat model. It learns what an endpoint refuses from its errors."""

import json
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_openai.chat_models.base import BaseChatOpenAI

from taskmill_planner.llm.failures import Refusal, classify
from taskmill_planner.llm.replies import without_reasoning
from taskmill_planner.llm.requests import (
    ModelError,
    PromptTooLong,
    Reply,
    Request,
    ToolCall,
    ToolsRefused,
)
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.text.strings import clean
from taskmill_planner.types import AgentProtocol, Tokens

_LONGEST_REPLY = 100_000  # characters
_MOST_TOOL_CALLS = 256
_FRAME_TOKENS = 32  # the most that a chat template is expected to add to a message
_TEMPLATE_TOKENS = 128  # and to a whole request, as a default system prompt
_CAP_FIELDS = ("max_tokens", "max_output_tokens", "max_new_tokens", "num_predict")
_PARAMETERS = {
    "temperature": r"temperature",
    "stop": r"\bstop\b|stop_sequences",
    "response_format": r"response_format|json_schema|text\.format|grammar",
    "tools": r"\btools?\b|tool_choice|function.call",
    "max_tokens": r"\bmax_tokens",
    "max_completion_tokens": r"max_completion_tokens|max_output_tokens",
}


class Adapted(Exception):
    """The endpoint refused a parameter. The same request will now be sent without it."""


class ChatModel:
    """Makes single attempts. Retries belong to the caller, who pays for each."""

    def __init__(self, llm: BaseChatModel, label: str, context_tokens: int) -> None:
        self.llm, self.label, self.context_tokens = llm, label, context_tokens
        self._refused: set[str] = set()
        self._most_output_tokens = context_tokens
        if not isinstance(llm, BaseChatOpenAI):
            self._refused |= {"temperature", "response_format"}
        if type(llm).bind_tools is BaseChatModel.bind_tools:
            self._refused.add("tools")

    @property
    def protocol(self) -> AgentProtocol:
        """The best way to call tools that the model has not refused."""
        if "tools" not in self._refused:
            return AgentProtocol.TOOLS
        return AgentProtocol.REACT if "response_format" in self._refused else AgentProtocol.JSON

    def upper_bound(self, request: Request) -> Tokens:
        """No tokenizer makes more tokens than bytes, so a budget that allows this is safe."""
        size = len(_wire_text(request).encode()) + len(json.dumps(request.schema or ""))
        frames = _FRAME_TOKENS * len(request.messages) + _TEMPLATE_TOKENS
        if request.tools:  # which the template introduces with a text of its own
            frames += _TEMPLATE_TOKENS
        capped = any(name.startswith("max_") for name in self._options(request))
        output = request.max_output_tokens if capped else self.context_tokens
        return Tokens(input=size + frames, output=output, estimated=True)

    def complete(self, request: Request, timeout_s: float) -> tuple[Reply, Tokens]:
        if request.tools and "tools" in self._refused:
            raise ToolsRefused(f"{self.label} has no native tool calls.")
        options = self._options(request)
        try:
            message = self._invoke(request, options, timeout_s)
        except Exception as error:  # any provider's client may raise anything
            raise self._explain(error, request, options) from None
        reply = _read(message)
        return reply, _count(message, request)

    def _options(self, request: Request) -> dict[str, Any]:
        """The parameters to send, under their Chat Completions names."""
        cap = min(request.max_output_tokens, self._most_output_tokens)
        schema = {"name": request.purpose, "schema": request.schema, "strict": True}
        options: dict[str, Any] = {
            "temperature": 0,
            "stop": list(request.stop) or None,
            "response_format": request.schema and {"type": "json_schema", "json_schema": schema},
            "tools": list(request.tools) or None,
            # Compatible servers may ignore the newer name, and an ignored cap breaks the budget.
            "max_completion_tokens" if self._new_cap_name() else "max_tokens": cap,
        }
        return {k: v for k, v in options.items() if v is not None and k not in self._refused}

    def _new_cap_name(self) -> bool:
        return "max_tokens" in self._refused or self._speaks_responses()

    def _speaks_responses(self) -> bool:
        return isinstance(self.llm, BaseChatOpenAI) and bool(self.llm.use_responses_api)

    def _invoke(self, request: Request, options: dict[str, Any], timeout_s: float) -> AIMessage:
        llm, extra = self.llm, dict(options)
        tools = extra.pop("tools", None)
        if not isinstance(llm, BaseChatOpenAI):
            cap = extra.pop("max_tokens", None) or extra.pop("max_completion_tokens", None)
            fields = [name for name in _CAP_FIELDS if name in type(llm).model_fields and cap]
            llm = llm.model_copy(update=dict.fromkeys(fields, cap))
        else:
            extra["timeout"] = timeout_s
            if llm.temperature is not None:
                extra.pop("temperature", None)
            if not self._speaks_responses():
                # In the body as they are: the client would rename one, and raise on cut-off JSON.
                raw = {k: extra.pop(k) for k in ("max_tokens", "response_format") if k in extra}
                extra["extra_body"] = {**(llm.extra_body or {}), **raw}
        runnable = llm.bind_tools(tools) if tools else llm
        return runnable.invoke(list(request.messages), **extra)

    def _explain(self, error: Exception, request: Request, options: dict[str, Any]) -> Exception:
        if isinstance(error, NotImplementedError) and request.tools:
            error = Refusal("it does not support tools")
        failure = error if isinstance(error, Refusal) else classify(error, self.label)
        if isinstance(failure, PromptTooLong):
            stated = re.search(
                r"(?:maximum context length is|context size \(?)\s?(\d+)", str(failure)
            )
            self.context_tokens = min(self.context_tokens, int(stated[1]) if stated else 10**9)
        return self._adapt(failure, options) if isinstance(failure, Refusal) else failure

    def _adapt(self, refusal: Refusal, options: dict[str, Any]) -> Exception:
        said = str(refusal)
        named = [name for name in options if re.search(_PARAMETERS[name], said, re.IGNORECASE)]
        if not named:
            return ModelError(f"{self.label} refused the request: {said}")
        name = named[0]
        too_large = re.search(r"too (?:large|high|big)|at most|less than|exceed|<=", said)
        if name.startswith("max_") and too_large and options[name] > 256:
            self._most_output_tokens = options[name] // 2
        else:
            self._refused.add(name)
        if name == "tools":
            return ToolsRefused(f"{self.label} has no native tool calls: {said}")
        return Adapted(f"{self.label} refused {name}: {said}")


def _wire_text(request: Request) -> str:
    calls = [message.tool_calls for message in request.messages if isinstance(message, AIMessage)]
    structured = [json.dumps(part, default=str) for part in (*calls, request.tools) if part]
    return "".join([*(message.text for message in request.messages), *structured])


def _read(message: AIMessage) -> Reply:
    given: Sequence[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    meta = message.response_metadata
    reasons = {
        str(meta.get(key)).lower() for key in ("finish_reason", "stop_reason", "done_reason")
    }
    cut_off = bool(reasons & {"length", "max_tokens"}) or meta.get("status") == "incomplete"
    return Reply(
        text=clean(without_reasoning(message.text[:_LONGEST_REPLY])),
        tool_calls=tuple(
            ToolCall(
                name=clean(call["name"] or ""),
                arguments=clean(_as_json(call["args"])[:_LONGEST_REPLY]),
                id=clean(call["id"] or ""),
            )
            for call in given[:_MOST_TOOL_CALLS]
        ),
        cut_off=cut_off or len(message.text) > _LONGEST_REPLY or len(given) > _MOST_TOOL_CALLS,
    )


def _as_json(arguments: Any) -> str:
    if isinstance(arguments, str):
        return arguments
    return json.dumps(arguments, ensure_ascii=False, default=str)


def _count(message: AIMessage, request: Request) -> Tokens:
    usage = message.usage_metadata
    if not usage or usage["input_tokens"] <= 0:
        said = message.text + (_as_json(message.tool_calls) if message.tool_calls else "")
        frames = 8 * len(request.messages)
        sent = estimate_tokens(_wire_text(request)) + frames
        output = min(estimate_tokens(said), request.max_output_tokens)
        return Tokens(input=sent, output=output, estimated=True)
    details = usage.get("input_token_details", {})
    return Tokens(
        input=usage["input_tokens"],
        output=max(0, usage["output_tokens"]),
        cache_read=details.get("cache_read") or 0,
        cache_write=details.get("cache_creation") or 0,
    )
