"""This module builds the messages as they are sent, with their pictures and marks for caching."""

from base64 import b64encode
from collections.abc import Container
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

from taskmill_planner.llm.requests import Request

CACHED = {"type": "ephemeral"}


def messages_of(request: Request, *, marks_the_shared_start: bool) -> list[BaseMessage]:
    messages = list(request.messages)
    if marks_the_shared_start:
        text, end = messages[-1].text, request.shared_characters
        blocks = [_text(text[:end]) | {"cache_control": CACHED}, _text(text[end:])]
        messages[-1] = messages[-1].model_copy(update={"content": blocks})
    for at in sorted({picture.after for picture in request.pictures}, reverse=True):
        shown: list[Any] = []
        for picture in (picture for picture in request.pictures if picture.after == at):
            url = f"data:image/jpeg;base64,{b64encode(picture.jpeg).decode()}"
            shown += [_text(picture.label), {"type": "image_url", "image_url": {"url": url}}]
        if isinstance(messages[at], HumanMessage):
            own = messages[at].content
            messages[at] = HumanMessage([*([_text(own)] if isinstance(own, str) else own), *shown])
        else:  # most APIs take no picture in a tool's result
            messages.insert(at + 1, HumanMessage(shown))
    return messages


def signatures_in(request: Request) -> list[int]:
    """Return a hash of each signed block of thinking in the request."""
    blocks = (b for m in request.messages if isinstance(m.content, list) for b in m.content)
    return list(filter(None, map(_signature, blocks)))


def without_thinking(message: BaseMessage, signatures: Container[int]) -> BaseMessage:
    """Return the message without the blocks of thinking that have these hashes."""
    if isinstance(message.content, str):
        return message
    kept = [block for block in message.content if _signature(block) not in signatures]
    return message.model_copy(update={"content": kept or ""})


def _signature(block: Any) -> int | None:
    if isinstance(block, dict) and block.get("type") in ("thinking", "redacted_thinking"):
        return hash(block.get("signature") or block.get("data"))
    return None


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}
