"""Plain text and Markdown."""

from taskmill.documents import passages
from taskmill.documents.decoding import decode
from taskmill.documents.readers.extract import Extract
from taskmill_planner.types import Passage


def read(data: bytes) -> Extract:
    found = passages.split(decode(data))
    return Extract(passages=tuple(Passage(source="", heading=h, text=t) for h, t in found))
