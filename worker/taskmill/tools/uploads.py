"""The user's files as the tools know them: by name, each with its passages and its size."""

import re
from collections.abc import Sequence
from functools import cached_property

from taskmill.retrieval.collection import Collection
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.types import FileSize, Passage

_PAGE = re.compile(r"(?:page|slide) (\d+)")


class NoSuchFile(Exception):
    """The message is for the agent."""


class Uploads:
    def __init__(self, collections: Sequence[Collection]) -> None:
        self._collections = collections

    @cached_property
    def _homes(self) -> dict[str, Collection]:
        return {name: found for found in self._collections for name in found.files}

    @property
    def names(self) -> list[str]:
        return list(self._homes)

    def resolve(self, name: str) -> str:
        """The full name. Its end will do, from any folder on."""
        if name in self._homes:
            return name
        matches = [full for full in self._homes if full.endswith(f"/{name}")]
        if len(matches) > 1:
            raise NoSuchFile(f"Say which: {', '.join(matches[:10])}")
        if not matches:
            raise NoSuchFile(f"There is no text file {name}. ListFiles names the files.")
        return matches[0]

    def passages(self, name: str) -> list[Passage]:
        home = self._homes[name]
        return [home.passages[position] for position in home.files[name]]

    def size(self, name: str) -> FileSize:
        passages = self.passages(name)
        tokens = sum(estimate_tokens(passage.text) for passage in passages)
        return FileSize(name=name, tokens=tokens, pages=max(map(page_of, passages)))


def page_of(passage: Passage) -> int:
    """Or its slide; 0 if it has neither."""
    found = _PAGE.match(passage.location)
    return int(found[1]) if found else 0
