"""This module gives the tools the user's files by name, each with its passages and its size."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

from taskmill.documents import page_pictures
from taskmill.retrieval.collection import Collection
from taskmill.retrieval.file_names import File
from taskmill.retrieval.library import Library
from taskmill_config.settings import PageImages
from taskmill_planner.text.language import language_of
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.types import FileSize, Passage

_PAGE = re.compile(r"(?:page|slide) (\d+)")
_ENOUGH_FOR_A_LANGUAGE = 200  # characters


class NoSuchFile(Exception):
    """A name matches no file, or several. The message is for the agent."""


class Uploads:
    """The user's files. Those of a collection that isn't open are read only when asked for."""

    def __init__(
        self,
        files: Iterable[File],
        opened: Mapping[str, Collection],
        library: Library,
        page_images: PageImages,
    ) -> None:
        self._opened, self._library, self._page_images = opened, library, page_images
        stored = [file for file in files if file.digest]
        textless = [file.digest for file in stored if not self._has_text(file)]
        pictures = library.parsed.pictures(textless if page_images != "never" else [])
        seen = set(compress(textless, pictures))
        self._files = {f.name: f for f in stored if f.digest in seen or self._has_text(f)}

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

    def with_pictures(self, name: str, *, of_all_pages: bool = False) -> list[Passage]:
        """Return a file's passages, and the pictures of its pages that the model is shown."""
        passages, file = self.passages(name), self._files[name]
        if self._page_images == "never":
            return passages
        wanted = "always" if of_all_pages else self._page_images
        pages = page_pictures.shown_pages(self._library.extract(file.digest), wanted)
        origin = {"source": name, "document": file.digest, "retrieved": file.retrieved}
        shown = page_pictures.with_pictures(passages, pages)
        return [p.model_copy(update=origin) if p.is_picture else p for p in shown]

    def sizes(self, names: Sequence[str]) -> list[FileSize]:
        digests = [self._files[name].digest for name in names]
        pictures = self._library.parsed.pictures(digests)
        sees = self._page_images != "never"
        scans = ([p.page for p in found if p.problem and sees] for found in pictures)
        return list(map(self._size, names, scans))

    def _size(self, name: str, scans: Sequence[int]) -> FileSize:
        home = self._opened.get(self._files[name].collection)
        if home is None or self._files[name].own_name not in home.files:
            return FileSize(name=name, pages=max(scans, default=0), has_scans=bool(scans))
        passages = self.passages(name)
        tokens = sum(estimate_tokens(passage.text) for passage in passages)
        middle = passages[len(passages) // 2].text
        return FileSize(
            name=name,
            tokens=tokens,
            pages=max([*map(page_of, passages), *scans]),
            language=language_of(middle) if len(middle) >= _ENOUGH_FOR_A_LANGUAGE else "",
            has_scans=bool(scans),
        )

    def _has_text(self, file: File) -> bool:
        home = self._opened.get(file.collection)
        return home is None or file.own_name in home.unread or file.own_name in home.files


def full_name(name: str, names: Sequence[str]) -> str:
    """Return the full name of a file, given that name or its last parts."""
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
    return int(found[1]) if found else passage.page
