"""This module reads a provider's message.

It finds what the message says, what it cost, and what must be sent back with its tool calls.
"""

import json
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage
from pydantic_core import to_jsonable_python

from taskmill_planner.llm.dialect import Dialect
from taskmill_planner.llm.replies import without_reasoning
from taskmill_planner.llm.requests import Parts, Reply, Request, ToolCall
from taskmill_planner.passages import PICTURE_TOKENS
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.text.strings import clean, one_line
from taskmill_planner.types import Tokens

_LONGEST_REPLY = 100_000  # characters
_LONGEST_REFUSAL = 1000
_MOST_TOOL_CALLS = 256
_ENDINGS = ("normalized_finish_reason", "finish_reason", "stop_reason", "done_reason")
_CUT_OFF = {"length", "max_tokens", "model_context_window_exceeded"}
# A reply that ends in one of these ways is unusable, but the same request may succeed.
_SPOILED = (
    "malformed_function_call",
    "malformed_response",
    "recitation",
    "schema_enforcement_failed",
)
_CALL_BLOCKS = ("tool_use", "function_call", "tool_call")
_NOT_PARTS = ("tool_calls", "function_call", "refusal", "parsed")


def read_reply(message: AIMessage) -> Reply:
    given: Sequence[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    text, endings = _final_text(message), _endings(message)
    is_incomplete = message.response_metadata.get("status") == "incomplete"
    is_too_long = len(text) > _LONGEST_REPLY or len(given) > _MOST_TOOL_CALLS
    return Reply(
        text=clean(without_reasoning(text[:_LONGEST_REPLY])),
        tool_calls=tuple(
            ToolCall(
                name=clean(call["name"] or ""),
                arguments=clean(_as_json(call["args"])[:_LONGEST_REPLY]),
                id=clean(call["id"] or ""),
            )
            for call in given[:_MOST_TOOL_CALLS]
        ),
        cut_off=bool(endings & _CUT_OFF) or is_incomplete or is_too_long,
        refusal=one_line(clean(_refusal(message)))[:_LONGEST_REFUSAL],
        parts=_parts(message) if given else None,
    )


def spoiled_ending(message: AIMessage) -> str:
    """Return the provider's word for why the reply must be discarded, or "" if it may be used."""
    endings = (str(message.response_metadata.get(key)) for key in _ENDINGS)
    return next((one for one in endings if one.lower().endswith(_SPOILED)), "")


def count_tokens(message: AIMessage, request: Request, dialect: Dialect) -> Tokens:
    """Return the tokens that a call used, estimating them if the provider reported none.

    Some providers count thinking only in the total, so the output is checked against that.
    """
    usage = message.usage_metadata
    if not usage or usage["input_tokens"] <= 0:
        said = message.text + (_as_json(message.tool_calls) if message.tool_calls else "")
        sent = estimate_tokens(wire_text(request)) + 8 * len(request.messages)
        sent += PICTURE_TOKENS * len(request.pictures)
        output = min(estimate_tokens(said), request.max_output_tokens)
        return Tokens(input=sent, output=output, estimated=True)
    details: dict[str, Any] = dict(usage.get("input_token_details", {}))
    return Tokens(
        input=usage["input_tokens"],
        output=max(0, usage["output_tokens"], usage["total_tokens"] - usage["input_tokens"]),
        cache_read=details.get("cache_read") or 0,
        cache_write=sum(details.get(name) or 0 for name in dialect.cache_writes),
    )


def thinking_tokens(message: AIMessage, reply: Reply, tokens: Tokens) -> int:
    """Return how many of the output tokens were thinking, as far as the reply shows."""
    if reply.cut_off and not (reply.text or reply.tool_calls):
        return tokens.output
    usage = message.usage_metadata
    if not usage or tokens.estimated:
        return 0
    stated = usage.get("output_token_details", {}).get("reasoning") or 0
    return max(stated, tokens.output - usage["output_tokens"])


def wire_text(request: Request) -> str:
    texts = [_as_json(message.content) for message in request.messages]
    said = [message for message in request.messages if isinstance(message, AIMessage)]
    others = [*(m.tool_calls for m in said), *(m.additional_kwargs for m in said), request.tools]
    texts += [picture.label for picture in request.pictures]
    return "".join([*texts, *(json.dumps(part, default=str) for part in others if part)])


def _blocks(message: AIMessage) -> list[dict[str, Any]]:
    return [block for block in message.content if isinstance(block, dict)]


def _final_text(message: AIMessage) -> str:
    """Return the message's text, without the commentary that may come before it."""
    if isinstance(message.content, str):
        return message.content
    final = [b for b in message.content if isinstance(b, str) or b.get("phase") != "commentary"]
    return str(message.model_copy(update={"content": final}).text)


def _endings(message: AIMessage) -> set[str]:
    return {str(message.response_metadata.get(key)).lower() for key in _ENDINGS}


def _refusal(message: AIMessage) -> str:
    """Return the refusal, in the provider's words if it gave any, or "" if it didn't refuse."""
    meta = message.response_metadata
    blocked = meta.get("prompt_feedback") or {}
    stated = [
        message.additional_kwargs.get("refusal"),
        *(b.get("refusal") for b in _blocks(message)),
    ]
    stated += [blocked.get("block_reason_message"), blocked.get("block_reason")]
    if _endings(message) & {"refusal", "content_filter"}:
        stated += [(meta.get("stop_details") or {}).get("explanation"), meta.get("finish_message")]
        ending = (meta.get("incomplete_details") or {}).get("reason") or meta.get("finish_reason")
        stated.append(f"{message.text[:300]} ({ending or 'refusal'})")
    return next((str(to_jsonable_python(words)) for words in stated if words), "")


def _parts(message: AIMessage) -> Parts | None:
    """Return what must be sent back with the message's tool calls, such as its reasoning.

    The calls themselves are left out, as the transcript writes those.
    """
    blocks = [block for block in _blocks(message) if block.get("type") not in _CALL_BLOCKS]
    fields = {k: v for k, v in message.additional_kwargs.items() if v and k not in _NOT_PARTS}
    if not (blocks or fields):
        return None
    meta = message.response_metadata
    origin = {key: meta[key] for key in ("model_provider", "output_version") if meta.get(key)}
    parts = {"blocks": blocks, "fields": fields, "origin": origin}
    return Parts.model_validate_json(clean(_as_json(parts)))


def _as_json(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)
