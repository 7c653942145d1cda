"""This module puts the pictures of pages into requests.

A picture is a passage with one sentence, so it is numbered and cited as any other is.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from taskmill_planner.llm.requests import Picture, Request
from taskmill_planner.passages import MOST_PICTURES
from taskmill_planner.prompts import prompt
from taskmill_planner.types import Quote


def pictures_among(numbers: Mapping[Quote, int], guidance: str = "pictures") -> list[Picture]:
    """Return the pictures among numbered sentences. The first has the prompt `guidance` too."""
    pictures: list[Picture] = []
    for quote, number in numbers.items():
        if (passage := quote.passage).is_picture:
            label = f"[{number}] {passage.source}, page {passage.page}:"
            label = label if pictures else f"{prompt(guidance).text}\n{label}"
            pictures.append(Picture(passage.document, passage.page, label))
    return pictures


def with_pictures(request: Request, pictures: Iterable[Picture]) -> Request:
    """Return a request that shows pictures after its last message."""
    last = len(request.messages) - 1
    return replace(request, pictures=tuple(picture._replace(after=last) for picture in pictures))


def fits(request: Request, room_tokens: int) -> bool:
    return request.tokens <= room_tokens and len(request.pictures) <= MOST_PICTURES
