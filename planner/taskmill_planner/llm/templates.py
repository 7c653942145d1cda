"""This module loads prompts from Markdown files.

In them, `=== role` opens a message, and `$name` is a variable.
"""

import re
import string
from importlib.resources import files

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from taskmill_planner.text.sizes import estimate_tokens, squeeze

LEAST_ROOM_TOKENS = 150
_MESSAGE_TOKENS = 6  # what a chat template adds to each message
_ROLES = {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}


class Template:
    def __init__(self, package: str, name: str) -> None:
        self.text = files(package).joinpath(f"{name}.md").read_text(encoding="utf-8").strip()

    def fill(self, **values: str) -> list[BaseMessage]:
        """Return the prompt's messages.

        A missing variable raises, and values are never interpreted.
        """
        parts = re.split(r"^=== (\w+)\s", self.text, flags=re.MULTILINE)[1:]
        return [
            _ROLES[role](string.Template(text).substitute(values).strip())
            for role, text in zip(parts[::2], parts[1::2], strict=True)
        ]

    def fit(self, room_tokens: int, /, **values: str) -> list[BaseMessage]:
        """Return the prompt's messages, with the longest values cut until the prompt fits."""
        room = room_tokens - size_of(self.fill(**dict.fromkeys(values, "")))
        fitted = squeeze(list(values.values()), max(room, LEAST_ROOM_TOKENS))
        return self.fill(**dict(zip(values, fitted, strict=True)))


def size_of(messages: list[BaseMessage]) -> int:
    return sum(estimate_tokens(message.text) + _MESSAGE_TOKENS for message in messages)


def section(label: str, text: str) -> str:
    """Return the text under a label, or "" if there is no text."""
    return f"{label}:\n{text}\n\n" if text else ""
