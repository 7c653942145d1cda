"""This module makes the passage that stands for a page's picture, and measures any passage."""

from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.types import Passage

PICTURE_TOKENS = 1600  # about what providers count for a page
MOST_PICTURES = 20  # every provider takes this many in one request


def picture_of(page: int) -> Passage:
    """Return the passage for a page's picture. It has no source yet."""
    text, location = "(The page as a picture.)", f"page {page}, read from its picture"
    return Passage(source="", text=text, location=location, page=page, is_picture=True)


def tokens_of(passage: Passage) -> int:
    return PICTURE_TOKENS if passage.is_picture else estimate_tokens(passage.text)
