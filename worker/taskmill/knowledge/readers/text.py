"""Plain text and Markdown."""

from taskmill.knowledge import passages
from taskmill.knowledge.decoding import decode
from taskmill.knowledge.readers.extract import Extract
from taskmill_planner.values import Passage


def read(data: bytes) -> Extract:
    found = passages.split(decode(data))
    return Extract(passages=tuple(Passage(source="", heading=h, text=t) for h, t in found))
