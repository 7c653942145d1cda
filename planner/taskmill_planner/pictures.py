"""This module puts the pictures of pages into requests, and counts the room that they take.

A picture is a passage with one sentence, so it is numbered and cited as any other is.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from taskmill_planner.llm.requests import PICTURE_TOKENS, Picture, Request
from taskmill_planner.prompts import prompt
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.types import Passage, Quote

MOST_PICTURES = 20  # in one request, which every provider takes


def picture_of(page: int) -> Passage:
    """Return the passage that stands for a page's picture. It has no source yet."""
    text, location = "(The page as a picture.)", f"page {page}, read from its picture"
    return Passage(source="", text=text, location=location, page=page, is_picture=True)


def tokens_of(passage: Passage) -> int:
    return PICTURE_TOKENS if passage.is_picture else estimate_tokens(passage.text)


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
