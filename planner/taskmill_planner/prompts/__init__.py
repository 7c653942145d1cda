"""Prompts are the files beside this one. `=== role` opens a message; `$name` is a variable."""

import re
from functools import cache
from importlib.resources import files
from string import Template

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from taskmill_planner.text.sizes import estimate_tokens, squeeze

_ROLES = {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}
MESSAGE_TOKENS = 6  # what a chat template adds to each message
LEAST_ROOM_TOKENS = 150


@cache
def fragment(name: str) -> str:
    return files(__name__).joinpath(f"{name}.md").read_text(encoding="utf-8").strip()


def fill(name: str, **values: str) -> list[BaseMessage]:
    """The prompt's messages. A missing variable raises; values are never interpreted."""
    parts = re.split(r"^=== (\w+)\n", fragment(name), flags=re.MULTILINE)[1:]
    return [
        _ROLES[role](Template(text).substitute(values).strip())
        for role, text in zip(parts[::2], parts[1::2], strict=True)
    ]


def size_of(messages: list[BaseMessage]) -> int:
    return sum(estimate_tokens(message.text) + MESSAGE_TOKENS for message in messages)


def fit(name: str, room_tokens: int, **values: str) -> list[BaseMessage]:
    """Like `fill`, with the longest values cut until the prompt fits."""
    room = room_tokens - size_of(fill(name, **dict.fromkeys(values, "")))
    fitted = squeeze(list(values.values()), max(room, LEAST_ROOM_TOKENS))
    return fill(name, **dict(zip(values, fitted, strict=True)))


def section(label: str, text: str) -> str:
    """A labelled block, or nothing if there is no text."""
    return f"{label}:\n{text}\n\n" if text else ""
