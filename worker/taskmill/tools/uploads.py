"""This module gives the tools the user's files by name, each with its passages and its size."""

import re
from collections.abc import Iterable, Mapping, Sequence

from taskmill.retrieval.collection import Collection
from taskmill.retrieval.file_names import File
from taskmill.retrieval.library import Library
from taskmill_planner.text.language import language_of
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.types import FileSize, Passage

_PAGE = re.compile(r"(?:page|slide) (\d+)")
_ENOUGH_FOR_A_LANGUAGE = 200  # characters


class NoSuchFile(Exception):
    """The message is for the agent."""


class Uploads:
    """The user's files. Those of a collection that isn't open are read only when asked for."""

    def __init__(
        self, files: Iterable[File], opened: Mapping[str, Collection], library: Library
    ) -> None:
        self._opened, self._library = opened, library
        self._files = {file.name: file for file in files if self._has_text(file)}

    @property
    def names(self) -> list[str]:
        return list(self._files)

    def resolve(self, name: str) -> str:
        return full_name(name, self.names)

    def passages(self, name: str) -> list[Passage]:
        file = self._files[name]
        if (home := self._opened.get(file.collection)) and file.own_name in home.files:
            found: Sequence[Passage] = [home.passages[at] for at in home.files[file.own_name]]
            if name == file.own_name:
                return list(found)
        else:
            self._library.parsed.parse([file.digest], lambda _: None)
            found = self._library.passages(file.digest)
        origin = {"source": name, "document": file.digest, "retrieved": file.retrieved}
        return [passage.model_copy(update=origin) for passage in found]

    def size(self, name: str) -> FileSize:
        home = self._opened.get(self._files[name].collection)
        if home is None or self._files[name].own_name not in home.files:
            return FileSize(name=name)
        passages = self.passages(name)
        tokens = sum(estimate_tokens(passage.text) for passage in passages)
        middle = passages[len(passages) // 2].text
        language = language_of(middle) if len(middle) >= _ENOUGH_FOR_A_LANGUAGE else ""
        pages = max(map(page_of, passages))
        return FileSize(name=name, tokens=tokens, pages=pages, language=language)

    def _has_text(self, file: File) -> bool:
        home = self._opened.get(file.collection)
        return bool(file.digest) and (
            home is None or file.own_name in home.unread or file.own_name in home.files
        )


def full_name(name: str, names: Sequence[str]) -> str:
    """Return the file that a name means. Its end will do, from any folder on."""
    if name in names:
        return name
    matches = [full for full in names if full.endswith((f"/{name}", f":{name}"))]
    if len(matches) > 1:
        raise NoSuchFile(f"Say which: {', '.join(matches[:10])}")
    if not matches:
        raise NoSuchFile(f"There is no text file {name}. ListFiles names the files.")
    return matches[0]


def page_of(passage: Passage) -> int:
    """Return the number of a passage's page or slide, or 0 if it has neither."""
    found = _PAGE.match(passage.location)
    return int(found[1]) if found else 0
