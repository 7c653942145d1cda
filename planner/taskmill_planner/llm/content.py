"""This module builds the messages as they are sent, with their pictures and marks for caching."""

from base64 import b64encode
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


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}
