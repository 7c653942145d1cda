"""This module gives one interface to any LangChain chat model.

It learns from an endpoint's errors which parameters the endpoint refuses.
"""

import json
import logging
import re
from collections import deque
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from taskmill_config.errors import ServiceError
from taskmill_planner.llm.content import CACHED, messages_of, signatures_in, without_thinking
from taskmill_planner.llm.dialect import Dialect, Options
from taskmill_planner.llm.failures import DiscardedReply, Rejected, classify
from taskmill_planner.llm.messages import (
    count_tokens,
    read_reply,
    spoiled_ending,
    thinking_tokens,
    wire_text,
)
from taskmill_planner.llm.requests import (
    ModelError,
    PicturesRefused,
    PromptTooLong,
    Reply,
    Request,
    ToolsRefused,
)
from taskmill_planner.passages import PICTURE_TOKENS
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import AgentProtocol, Tokens

log = logging.getLogger("taskmill.model")

_FRAME_TOKENS = 32  # the most that a chat template is expected to add to a message
_TEMPLATE_TOKENS = 128  # the most that it adds to a whole request, such as a system prompt
_MOST_THINKING_TOKENS = 32_000
_THINKING_TOKENS = {"low": 1000, "medium": 4000, "high": 8000, "xhigh": 16_000, "max": 16_000}
_MOST_PICTURE_TOKENS = 5000
_COSTLY_PICTURES = {"gpt-4o-mini": 40_000}  # the most tokens, of models that count many more
_OPTIONAL = {  # each parameter that a dialect may have, and how a server's complaint names it
    "temperature": r"temperature",
    "response_format": r"response.?(?:format|mime|(?:json)?schema)|json_schema|\.format|grammar",
    "reasoning_effort": r"effort|thinking.level|support thinking|think value|adaptive thinking",
    "include": r"encrypted.content is not supported|['\"]include['\"]",
    "cache_control": r"cache_control",
}
_PARAMETERS = _OPTIONAL | {
    "stop": r"\bstop\b|stop_sequences",
    "tools": r"\btools?\b|tool_choice|function.call",
    "max_tokens": r"\bmax_tokens|max_?output_?tokens",
    "max_completion_tokens": r"max_completion_tokens|max_?output_?tokens",
}
_ABOUT_PICTURES = re.compile(r"\bimage|\bvision|multi-?modal", re.I)
# This matches the text of an error with status 500.
_NO_PICTURES = re.compile(r"mmproj|image input|support.{0,20}(?:image|vision)", re.I)
_TOO_MANY_PICTURES = re.compile(r"at most [1-9]\d* image|too many images", re.I)
_ABOUT_PARTS = re.compile(
    r"signature|reasoning_content|thinking`? block|reasoning`?'? item|invalid_encrypted", re.I
)
_ABOUT_A_SCHEMA = re.compile(r"schema|\btools?[.\[]\d|function_?declarations", re.I)
_CHANGED_PREFIX = re.compile(r"bound to a different conversation|prefix_mismatch", re.I)
_MOST_STALE_THOUGHTS = 10_000


class Adapted(Exception):
    """The endpoint refused a parameter. The same request will now be sent without it."""


class ChatModel:
    """A chat model that makes one attempt for each call.

    Retries are left to the caller, who pays for each.
    """

    def __init__(
        self,
        llm: BaseChatModel,
        label: str,
        context_tokens: int,
        dialect: Dialect,
        thinking_budget: int = 0,
    ) -> None:
        """Wrap `llm`. If it was given a `thinking_budget`, every output cap must exceed that."""
        self.llm, self.label, self.context_tokens = llm, label, context_tokens
        self._dialect, self._thinking_budget = dialect, thinking_budget
        self._refused = _OPTIONAL.keys() - dialect.parameters
        self._refused_efforts: set[str] = set()
        self._stale_thoughts: deque[int] = deque(maxlen=_MOST_STALE_THOUGHTS)
        self._most_output_tokens = context_tokens
        self._most_thought = 0  # the most thinking tokens in one reply so far
        self._counted = (1000, 4000)  # the tokens of recent prompts, and their bytes
        self._takes_pictures = False  # until a call with some has succeeded
        self._overrun = 0  # the longest output of a reply that passed its cap
        if type(llm).bind_tools is BaseChatModel.bind_tools:
            self._refused.add("tools")

    @property
    def protocol(self) -> AgentProtocol:
        """Return the best way to call tools that the model has not refused."""
        if "tools" not in self._refused:
            return AgentProtocol.TOOLS
        return AgentProtocol.REACT if "response_format" in self._refused else AgentProtocol.JSON

    def with_room_to_think(self, request: Request, affordable_tokens: int) -> Request:
        """Return the request with its output cap raised to leave room for thinking.

        Thinking counts against the cap, so the cap grows by what this model has needed before.
        """
        wanted = max(2 * self._most_thought, _THINKING_TOKENS.get(request.effort or "", 0))
        if wanted:
            used = estimate_tokens(wire_text(request)) * 5 // 4 + request.max_output_tokens
            spare = self.context_tokens - used - PICTURE_TOKENS * len(request.pictures)
            wanted = min(wanted, _MOST_THINKING_TOKENS, affordable_tokens, spare)
        room = max(wanted, self._thinking_budget)
        return replace(request, max_output_tokens=request.max_output_tokens + room)

    def upper_bound(self, request: Request) -> Tokens:
        """Return the most tokens that the request can use.

        No tokenizer makes more tokens than bytes, so a budget that allows this is safe.
        """
        size = len(wire_text(request).encode()) + len(json.dumps(request.schema or ""))
        frames = _FRAME_TOKENS * len(request.messages) + _TEMPLATE_TOKENS
        if request.tools:  # the chat template introduces tools with a text of its own
            frames += _TEMPLATE_TOKENS
        costly = (most for name, most in _COSTLY_PICTURES.items() if name in self.label)
        size += next(costly, _MOST_PICTURE_TOKENS) * len(request.pictures)
        capped = any(name.startswith("max_") for name in self._options(request))
        output = request.max_output_tokens + self._overrun if capped else self.context_tokens
        return Tokens(input=size + frames, output=output, estimated=True)

    def likely_tokens(self, request: Request) -> Tokens:
        """Return what the request will take if it is like recent ones and fills its output cap."""
        most, (tokens, size) = self.upper_bound(request), self._counted
        likely = min(most.input, most.input * tokens // size)
        return Tokens(input=likely, output=min(most.output, request.max_output_tokens))

    def complete(self, request: Request, timeout_s: float) -> tuple[Reply, Tokens]:
        if request.tools and "tools" in self._refused:
            raise ToolsRefused(f"{self.label} has no native tool calls.")
        options = self._options(request)
        if request.tools:
            options["tools"] = list(map(self._fitted, request.tools))
        try:
            message = self._invoke(request, dict(options), timeout_s)
        except Exception as error:  # any provider's client may raise anything
            raise self._explain(error, request, options) from None
        self._takes_pictures |= bool(request.pictures)
        reply, tokens = read_reply(message), count_tokens(message, request, self._dialect)
        if not tokens.estimated:
            counted, size = (before * 9 // 10 for before in self._counted)
            self._counted = counted + tokens.input, size + self.upper_bound(request).input
        self._most_thought = max(self._most_thought, thinking_tokens(message, reply, tokens))
        if tokens.output > request.max_output_tokens:  # this model's thinking ignores the cap
            self._overrun = max(self._overrun, tokens.output)
        if ending := spoiled_ending(message):
            raise DiscardedReply(f"{self.label} ended its reply with {ending}.", tokens)
        return reply, tokens

    def _fitted(self, tool: dict[str, Any]) -> dict[str, Any]:
        try:
            return self._dialect.fit_tool(tool)
        except Exception as error:  # any provider's client may raise anything
            why = f"{tool['function']['name']}: {one_line(str(error))[:300]}"
            raise self._without_these_tools(why) from None

    def _without_these_tools(self, why: str) -> ToolsRefused:
        said = f"{self.label} can't take a tool's schema, so this task has no native calls: {why}"
        log.warning("%s", said)
        return ToolsRefused(said)

    def _options(self, request: Request) -> Options:
        cap = min(request.max_output_tokens, self._most_output_tokens)
        schema = {"name": request.purpose, "schema": request.schema, "strict": True}
        options: Options = {
            "temperature": 0,
            "stop": list(request.stop) or None,
            "response_format": request.schema and {"type": "json_schema", "json_schema": schema},
            "reasoning_effort": None if request.effort in self._refused_efforts else request.effort,
            "include": ["reasoning.encrypted_content"] if request.tools else None,
            "cache_control": CACHED if request.will_grow or request.shared_characters else None,
            "tools": list(request.tools) or None,
            # Compatible servers may ignore the newer name, and an ignored cap breaks the budget.
            "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens": cap,
        }
        return {k: v for k, v in options.items() if v is not None and k not in self._refused}

    def _invoke(self, request: Request, options: Options, timeout_s: float) -> AIMessage:
        tools = options.pop("tools", None)
        marks = bool(request.shared_characters and options.pop("cache_control", None))
        messages = messages_of(request, marks_the_shared_start=marks)
        if stale := set(self._stale_thoughts):
            messages = [without_thinking(message, stale) for message in messages]
        llm, keywords = self._dialect.prepare(self.llm, options, timeout_s)
        runnable = llm.bind_tools(tools) if tools else llm
        message: AIMessage = runnable.invoke(messages, **keywords)
        return message

    def _explain(self, error: Exception, request: Request, options: Options) -> Exception:
        if isinstance(error, NotImplementedError) and request.tools:
            return self._adapt(Rejected("it does not support tools"), options)
        failure = classify(error, self.label, self._dialect)
        if isinstance(failure, PromptTooLong):
            stated = re.search(
                r"(?:maximum context length is|context size \(?|tokens >|tokens allowed \(?)"
                r"\s?(\d+)",
                str(failure),
            )
            self.context_tokens = min(self.context_tokens, int(stated[1]) if stated else 10**9)
        said = str(failure).removeprefix(self.label)
        if request.pictures and type(failure) in (Rejected, ServiceError):
            if len(request.pictures) > 1 and _TOO_MANY_PICTURES.search(said):
                return PromptTooLong(said)
            refusal = _ABOUT_PICTURES if isinstance(failure, Rejected) else _NO_PICTURES
            if refusal.search(said) and not self._takes_pictures:
                return self._without_pictures(said)
        if not isinstance(failure, Rejected):
            return failure
        # A steering note or a cut has changed what came before some thinking, which must now go.
        if _CHANGED_PREFIX.search(said) and (
            stale := set(signatures_in(request)).difference(self._stale_thoughts)
        ):
            self._stale_thoughts.extend(stale)
            return Adapted(f"{self.label} refused its earlier thinking: {said}")
        adapted = self._adapt(failure, options)
        is_unexplained = type(adapted) is ModelError and not self._takes_pictures
        return self._without_pictures(said) if request.pictures and is_unexplained else adapted

    def _without_pictures(self, said: str) -> PicturesRefused:
        log.warning("%s is now called without pictures, as it said: %s", self.label, said)
        return PicturesRefused(f"{self.label} takes no pictures: {said}")

    def _adapt(self, rejection: Rejected, options: Options) -> Exception:
        said = str(rejection)
        # This is about one task's history, so it doesn't mean that all tool calls will fail.
        if "tools" in options and _ABOUT_PARTS.search(said):
            log.warning("%s won't take a task's earlier calls back: %s", self.label, said)
            return ToolsRefused(f"{self.label} won't take this task's earlier calls back: {said}")
        if "tools" in options and _ABOUT_A_SCHEMA.search(said):
            return self._without_these_tools(said)
        named = [name for name in options if re.search(_PARAMETERS[name], said, re.IGNORECASE)]
        if not named:
            return ModelError(f"{self.label} refused the request: {said}")
        name = named[0]
        too_large = re.search(r"too (?:large|high|big)|at most|less than|exceed|<=|maximum", said)
        if name.startswith("max_") and too_large and options[name] > 256:
            self._most_output_tokens = options[name] // 2
        elif name == "reasoning_effort":  # another objective's effort may still be accepted
            self._refused_efforts.add(options[name])
        else:
            self._refused.add(name)
        if name in ("tools", "reasoning_effort"):
            log.warning("%s is now called without %s, as it said: %s", self.label, name, said)
        if name == "tools":
            return ToolsRefused(f"{self.label} has no native tool calls: {said}")
        return Adapted(f"{self.label} refused {name}: {said}")
