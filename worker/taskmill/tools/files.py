"""This module has the tools that list, read and write uploads and outputs, never host files."""

import re
from collections.abc import Sequence

from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from taskmill.store.outputs import BadOutput
from taskmill.tools.built_in import built_in
from taskmill.tools.context import ToolContext
from taskmill.tools.results import LONGEST_OUTPUT
from taskmill.tools.uploads import NoSuchFile, Uploads, page_of
from taskmill_planner.rendering import in_pieces
from taskmill_planner.text.strings import clean
from taskmill_planner.types import Cut, FileSize, Observation, Part, Passage

MOST_LISTED = 200
_PASSAGES_OF_A_SECTION = 4  # used if no heading marks the section's end


class _Listing(BaseModel):
    containing: str = ""


class _Reading(BaseModel):
    name: str
    part: int = 1
    pages: str | int = Field("", description='Only these pages or slides, such as "3-5, 9"')
    section: str = Field("", description="Only the section with this heading or number")


class _ReadingWithPictures(_Reading):
    pictures: bool = Field(False, description="Also show each of those pages as a picture")


class _Writing(BaseModel):
    name: str
    text: str


class _Files:
    def __init__(self, context: ToolContext, uploads: Uploads) -> None:
        self._outputs, self._id = context.store.outputs, context.objective.id
        self._uploads, self._tokens_a_part = uploads, context.limits.read_tokens

    def list_files(self, containing: str = "") -> Observation:
        wanted = containing.strip("*").lower()
        names = [name for name in self._uploads.names if wanted in name.lower()]
        listed = self._uploads.sizes(names[:MOST_LISTED])
        listed += [FileSize(name=n) for n in self._outputs.names(self._id) if wanted in n.lower()]
        cut = Cut(kept=MOST_LISTED, unit="files") if len(names) > MOST_LISTED else None
        return Observation(listed=tuple(listed), cut=cut)

    def read_file(
        self,
        name: str,
        part: int = 1,
        pages: str | int = "",
        section: str = "",
        pictures: bool = False,
    ) -> Observation:
        try:
            passages = self._uploads.with_pictures(
                self._uploads.resolve(name), of_all_pages=pictures
            )
        except NoSuchFile as problem:
            return self._read_output(name) or Observation(error=str(problem))
        if pages and not (passages := _on_pages(passages, str(pages))):
            return Observation(error="No text of it is on such a page. ListFiles counts its pages.")
        if section and not (passages := _of_section(passages, section)):
            return Observation(error="No heading or line of it starts so. Look for the words.")
        parts = in_pieces(passages, self._tokens_a_part)
        if not 1 <= part <= len(parts):
            return Observation(error=f"Its parts are 1 to {len(parts)}.")
        which = Part(number=part, total=len(parts)) if len(parts) > 1 else None
        return Observation(passages=tuple(parts[part - 1]), part=which)

    def _read_output(self, name: str) -> Observation | None:
        """Return what an agent wrote as plain text, not passages, as it is no evidence."""
        data = self._outputs.get(self._id, name)
        if data is None or name.endswith(".png"):
            return None
        text = data.decode("utf-8-sig", "replace")
        cut = Cut(kept=LONGEST_OUTPUT, unit="characters") if len(text) > LONGEST_OUTPUT else None
        return Observation(text=text[:LONGEST_OUTPUT], cut=cut)

    def write_file(self, name: str, text: str) -> Observation:
        try:
            if name.endswith((".png", ".csv")):
                raise BadOutput(
                    "It writes .md, .txt and .json. A CSV needs ExportCSV or a table task."
                )
            self._outputs.put(self._id, name, clean(text).encode())
        except BadOutput as problem:
            return Observation(error=f"Nothing was written. {problem}")
        return Observation(written=name)


def _on_pages(passages: Sequence[Passage], pages: str) -> list[Passage]:
    ranges = re.findall(r"(\d{1,9})(?: ?[-–] ?(\d{1,9}))?", pages)
    return [p for p in passages if any(int(a) <= page_of(p) <= int(b or a) for a, b in ranges)]


def _of_section(passages: Sequence[Passage], section: str) -> list[Passage]:
    """Find a section by its heading or, as a PDF has none, by lines that start with its words."""
    if headed := [p for p in passages if section.casefold() in p.heading.casefold()]:
        return headed
    number = r"(?:\w+ )?\(?[\dIVXa-z]{1,5}(?:\.\d+)*[.):]? +"
    opening = re.compile(
        rf"^(?:{number}|\w+ (?=\d))?{re.escape(section.strip())}(?!\w)", re.I | re.M
    )
    starts = [at for at, passage in enumerate(passages) if opening.search(passage.text)]
    wanted = {at + step for at in starts for step in range(_PASSAGES_OF_A_SECTION)}
    return [passage for at, passage in enumerate(passages) if at in wanted]


def reading_tools(context: ToolContext, uploads: Uploads) -> list[BaseTool]:
    files = _Files(context, uploads)
    listing = "List the user's files with their sizes, or those whose names contain some text."
    reading = (
        "Read one of the user's files: all of it, some pages or a section. "
        f"It comes in parts of {context.limits.read_tokens // 1000 or 1},000 tokens."
    )
    arguments = _Reading if context.page_images == "never" else _ReadingWithPictures
    return [
        built_in("ListFiles", listing, _Listing, files.list_files),
        built_in("ReadFile", reading, arguments, files.read_file),
    ]


def writing_tool(context: ToolContext, uploads: Uploads) -> BaseTool:
    description = (
        "Write a text file that the user asked for, cited as an answer is. "
        "Your answer itself needs no file."
    )
    return built_in("WriteFile", description, _Writing, _Files(context, uploads).write_file)
