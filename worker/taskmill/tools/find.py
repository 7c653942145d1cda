"""This module defines the Find tool, which counts a phrase's or pattern's matches in each file."""

import time
from itertools import chain, takewhile, zip_longest

import regex
from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from taskmill.tools.built_in import built_in
from taskmill.tools.context import ToolContext
from taskmill.tools.files import MOST_LISTED
from taskmill.tools.uploads import NoSuchFile, Uploads
from taskmill_planner.types import Cut, FileSize, Observation, Passage

_LONGEST_RUN_S = 20


class _Input(BaseModel):
    text: str = Field(min_length=1, max_length=500)
    is_pattern: bool = Field(False, description="The text is a regular expression")
    file: str = Field("", description="Look in this file alone")


def find_tool(context: ToolContext, uploads: Uploads) -> BaseTool:
    def find(text: str, is_pattern: bool = False, file: str = "") -> Observation:
        phrase = r"\s+".join(map(regex.escape, text.split()))
        deadline = time.monotonic() + min(_LONGEST_RUN_S, context.settings.tool_timeout * 0.9)
        last_start = (time.monotonic() + 3 * deadline) / 4  # no further file is begun after this
        try:
            pattern = regex.compile(text if is_pattern else phrase, regex.IGNORECASE)
            names = [uploads.resolve(file)] if file else uploads.names
            in_time = takewhile(lambda _: time.monotonic() < last_start, names)
            hits = {name: _hits(pattern, uploads.passages(name), deadline) for name in in_time}
        except NoSuchFile as problem:
            return Observation(error=str(problem))
        except regex.error as problem:
            return Observation(error=f"That is no regular expression: {problem}.")
        except TimeoutError:
            return Observation(error="That pattern takes too long. Give a simpler one.")
        seen = _observed(hits, 2 * context.limits.passages)
        return seen if len(hits) == len(names) else seen.of_some_files(len(hits), len(names))

    description = (
        "Count where an exact phrase or pattern stands in each of the user's files, in any case, "
        "and show those passages."
    )
    return built_in("Find", description, _Input, find)


def _hits(
    pattern: "regex.Pattern[str]", passages: list[Passage], deadline: float
) -> dict[Passage, int]:
    found = {}
    for passage in passages:
        matches = pattern.finditer(passage.text, timeout=max(0, deadline - time.monotonic()))
        if count := sum(1 for match in matches if match[0]):
            found[passage] = count
    return found


def _observed(hits: dict[str, dict[Passage, int]], most: int) -> Observation:
    """Return the hits. Each file gets a passage shown before any gets a second."""
    listed = [FileSize(name=name, matches=sum(own.values())) for name, own in hits.items() if own]
    in_turn = list(filter(None, chain.from_iterable(zip_longest(*filter(None, hits.values())))))
    shown = set(in_turn[:most])
    return Observation(
        passages=tuple(passage for own in hits.values() for passage in own if passage in shown),
        listed=tuple(listed[:MOST_LISTED]),
        files_with_matches=(len(listed), len(hits)),
        cut=Cut(kept=most, unit="passages") if len(in_turn) > most else None,
    )
