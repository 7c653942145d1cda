"""This module defines the chains' requests to a model, and asks again if a reply is unusable."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage

from taskmill_config.errors import TaskmillError
from taskmill_planner.llm.replies import json_object
from taskmill_planner.llm.templates import Template, size_of
from taskmill_planner.passages import PICTURE_TOKENS
from taskmill_planner.text.sentences import whole_sentences
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.types import Limits, Value

_MOST_SHRINKS = 4
_MOST_RETRIES = 2
_MOST_CONTINUATIONS = 6
_REPEAT_CHARACTERS = 200
_SLACK_TOKENS = 100  # for the chat template and the user's steering notes


class ModelError(TaskmillError):
    """The model can't serve this request as it stands; the chain may try another way."""


class PromptTooLong(ModelError):
    pass


class OutOfBudget(ModelError):
    """The budget doesn't allow a call that the work can finish without."""


class ToolsRefused(ModelError):
    """The endpoint has no native tool calls."""


class PicturesRefused(Exception):
    """The endpoint takes no pictures. No chain handles this, as the step starts again without."""


class Refused(TaskmillError):
    """The provider won't do this work. No chain tries another way."""

    @classmethod
    def by(cls, label: str, words: str) -> "Refused":
        return cls(f"{label} refused to do it, saying: {words}")


class Parts(Value):
    """The data, such as reasoning, that came with a reply's calls and must be sent back too."""

    blocks: list[dict[str, Any]]  # blocks of the message's content
    fields: dict[str, Any]
    origin: dict[str, str]  # tells LangChain how to read the blocks and fields


class ToolCall(Value):
    name: str
    arguments: Any  # as the model gave them: an object, or text that may not be JSON
    id: str = ""


class Reply(Value):
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False
    refusal: str = ""  # in the provider's words
    parts: Parts | None = None


class Picture(NamedTuple):
    """A reference to a page of an uploaded file, which a request shows."""

    document: str
    page: int
    label: str
    after: int = 0  # the position of the message that it follows
    jpeg: bytes = b""  # added just before the request is sent


@dataclass(frozen=True)
class Request:
    purpose: str
    messages: Sequence[BaseMessage]
    schema: dict[str, Any] | None = None
    tools: Sequence[dict[str, Any]] = ()
    stop: Sequence[str] = ()
    max_output_tokens: int = 256
    effort: str | None = None  # the reasoning effort
    will_grow: bool = False  # later requests extend this one, so it is worth caching
    shared_characters: int = 0  # how much of the start of its last message other requests share
    can_be_split: bool = False  # its chain asks in smaller parts if this one is too long
    pictures: Sequence[Picture] = ()

    @property
    def tokens(self) -> int:
        """The estimated size of its messages and pictures."""
        return size_of(list(self.messages)) + PICTURE_TOKENS * len(self.pictures)

    def between(self, start: int, stop: int) -> "Request":
        """Return a request with only some of these messages, and their pictures."""
        kept = [p._replace(after=p.after - start) for p in self.pictures if start <= p.after < stop]
        return replace(self, messages=self.messages[start:stop], pictures=kept)


Model = Callable[[Request], Reply]
Prefetch = Callable[[Sequence[Request]], None]  # makes calls side by side, for `Model` to replay


class Question(NamedTuple):
    """The arguments of `ask`, for a reply that must be whole."""

    build: Callable[[int], Request]
    output_tokens: int


def ask(
    model: Model,
    limits: Limits,
    build: Callable[[int], Request],
    *,
    output_tokens: int | None = None,
    whole: bool = False,
) -> Reply:
    """Call the model with the request that `build` makes, given the room for the prompt.

    The reply may still be empty. With `whole`, a reply that was cut off is asked for again, if it
    can be given more room.
    """
    output_tokens = output_tokens or limits.reply_tokens
    room = window_tokens = limits.window_tokens
    shrinks = retries = 0
    while True:
        room = min(room, window_tokens - output_tokens - _SLACK_TOKENS)
        request = replace(build(room), max_output_tokens=output_tokens)
        try:
            reply = model(request)
        except PromptTooLong:
            if shrinks == _MOST_SHRINKS or request.can_be_split:
                raise
            shrinks += 1
            room = sum(estimate_tokens(message.text) for message in request.messages)
            room = (room + PICTURE_TOKENS * len(request.pictures)) * 3 // 5
            output_tokens = max(min(output_tokens, 200), min(output_tokens // 2, room))
            continue
        empty = not (reply.text or reply.tool_calls)
        # A cut-off reply that is empty spent its cap on reasoning, so it may take more of the
        # window. Otherwise the prompt must keep its room.
        most = window_tokens * 2 // 3 if empty else window_tokens // 2
        can_grow = reply.cut_off and most > output_tokens
        worth_retrying = empty or (whole and can_grow)
        if not worth_retrying or retries == _MOST_RETRIES:
            return reply
        retries += 1
        if can_grow:
            output_tokens = min(output_tokens * 3, most)


def continued(
    text: str, is_cut: bool, go_on: Callable[[str], tuple[str, bool]]
) -> tuple[str, bool]:
    """Have a cut-off text continued, and return it with whether it is still cut off.

    `go_on` takes the whole sentences so far, and returns what follows and whether that was cut too.
    """
    for _ in range(_MOST_CONTINUATIONS):
        if not is_cut or not (kept := whole_sentences(text)):
            break
        try:
            more, is_cut = go_on(kept)
        except ModelError:
            break
        new, old = more.strip(), kept.strip()
        if not new or new[:_REPEAT_CHARACTERS] in old or old[:_REPEAT_CHARACTERS] in new:
            # The model only started again.
            return kept.strip(), True
        text = kept + more.strip()
    return whole_sentences(text).strip() if is_cut else text, is_cut


def first_attempts(limits: Limits, questions: Sequence[Question]) -> list[Request]:
    """Return the request that `ask` will start with, for each question that fits the window."""
    first = []
    for build, tokens in questions:
        with suppress(ModelError):
            request = build(limits.window_tokens - tokens - _SLACK_TOKENS)
            first.append(replace(request, max_output_tokens=tokens))
    return first


def ask_together(
    model: Model, limits: Limits, questions: Sequence[Question], prefetch: Prefetch | None
) -> list[Reply | ModelError]:
    """Ask questions that don't depend on each other, with their first attempts side by side."""
    first = first_attempts(limits, questions)
    if prefetch and len(first) > 1:
        prefetch(first)
    replies: list[Reply | ModelError] = []
    for build, tokens in questions:
        try:
            replies.append(ask(model, limits, build, output_tokens=tokens, whole=True))
        except ModelError as error:
            replies.append(error)
    return replies


def ask_for_json(
    model: Model,
    limits: Limits,
    purpose: str,
    template: Template,
    schema: dict[str, Any],
    **values: str,
) -> dict[str, Any]:
    """Ask the model, and return its JSON object, which may lack any field, or else an empty
    dict."""
    reply = ask(model, limits, lambda room: Request(purpose, template.fit(room, **values), schema))
    return json_object(reply.text, *schema["properties"], cut_off=reply.cut_off) or {}


def object_schema(**properties: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of an object, in the form that strict structured output accepts."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def array_of(items: dict[str, Any], most: int | None = None) -> dict[str, Any]:
    return {"type": "array", "items": items} | ({"maxItems": most} if most else {})


STRING: dict[str, Any] = {"type": "string"}
INTEGER: dict[str, Any] = {"type": "integer"}
BOOLEAN: dict[str, Any] = {"type": "boolean"}
