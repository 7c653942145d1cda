"""This module reads plain text and Markdown."""

from taskmill.documents import passages
from taskmill.documents.extract import Extract
from taskmill_planner.types import Passage


def read(text: str) -> Extract:
    found = passages.split(text)
    return Extract(passages=tuple(Passage(source="", heading=h, text=t) for h, t in found))
