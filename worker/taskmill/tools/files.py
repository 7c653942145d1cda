"""List, read and write files: the uploaded ones and the objective's outputs, never the host's."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from langchain_core.tools import BaseTool
from pydantic import BaseModel

from taskmill.retrieval.collection import Collection
from taskmill.store.outputs import BadOutput
from taskmill.tools.built_in import built_in
from taskmill.tools.context import ToolContext
from taskmill.tools.results import LONGEST_OUTPUT
from taskmill_planner.text.strings import clean
from taskmill_planner.types import Cut, Observation, Part, Passage

_MOST_LISTED = 200


class _Listing(BaseModel):
    containing: str = ""


class _Reading(BaseModel):
    name: str
    part: int = 1


class _Writing(BaseModel):
    name: str
    text: str


class _Files:
    def __init__(self, context: ToolContext, collections: Sequence[Collection]) -> None:
        self._outputs, self._id = context.store.outputs, context.objective.id
        self._collections, self._passages_a_part = collections, 2 * context.limits.passages

    @cached_property
    def _uploaded(self) -> dict[str, list[Passage]]:
        by_source = defaultdict(list)
        for passage in dict.fromkeys(
            p for collection in self._collections for p in collection.passages
        ):
            by_source[passage.source].append(passage)
        return dict(by_source)

    def list_files(self, containing: str = "") -> Observation:
        names = [*self._uploaded, *self._outputs.names(self._id)]
        found = [name for name in names if containing.strip("*").lower() in name.lower()]
        cut = Cut(kept=_MOST_LISTED, unit="files") if len(found) > _MOST_LISTED else None
        return Observation(files=tuple(found[:_MOST_LISTED]), cut=cut)

    def read_file(self, name: str, part: int = 1) -> Observation:
        if name not in self._uploaded:
            matches = [source for source in self._uploaded if source.endswith(f"/{name}")]
            if not matches:
                return self._read_output(name)
            if len(matches) > 1:
                return Observation(error=f"Say which: {', '.join(matches[:10])}")
            name = matches[0]
        passages, size = self._uploaded[name], self._passages_a_part
        total = math.ceil(len(passages) / size)
        if not 1 <= part <= total:
            return Observation(error=f"Its parts are 1 to {total}.")
        shown = passages[(part - 1) * size : part * size]
        return Observation(passages=tuple(shown), part=Part(number=part, total=total))

    def _read_output(self, name: str) -> Observation:
        """What an agent wrote is text, not passages: it is no evidence."""
        data = self._outputs.get(self._id, name)
        if data is None or name.endswith(".png"):
            return Observation(error=f"There is no text file {name}. ListFiles names the files.")
        text = data.decode("utf-8-sig", "replace")
        cut = Cut(kept=LONGEST_OUTPUT, unit="characters") if len(text) > LONGEST_OUTPUT else None
        return Observation(text=text[:LONGEST_OUTPUT], cut=cut)

    def write_file(self, name: str, text: str) -> Observation:
        try:
            if name.endswith((".png", ".csv")):
                raise BadOutput("This tool writes .md, .txt and .json files.")
            self._outputs.put(self._id, name, clean(text).encode())
        except BadOutput as problem:
            return Observation(error=f"Nothing was written. {problem}")
        return Observation(written=name)


def reading_tools(context: ToolContext, collections: Sequence[Collection]) -> list[BaseTool]:
    files = _Files(context, collections)
    listing = "List the user's files, or those whose names contain some text."
    reading = "Read one of the user's files, a part at a time."
    return [
        built_in("ListFiles", listing, _Listing, files.list_files),
        built_in("ReadFile", reading, _Reading, files.read_file),
    ]


def writing_tool(context: ToolContext) -> BaseTool:
    description = "Write a text file that the user asked for. Your answer itself needs no file."
    return built_in("WriteFile", description, _Writing, _Files(context, ()).write_file)
