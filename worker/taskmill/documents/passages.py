"""This module cuts a text into passages of whole sentences, each under the headings above it."""

import re
from collections.abc import Iterator

from taskmill_planner.text.sentences import sentence_spans
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.text.strings import one_line

PASSAGE_TOKENS = 300
_LONGEST_HEADING = 200
_STRUCTURE = re.compile(
    r"^(?P<fence>```|~~~)|^(?P<hashes>#{1,6})[ \t]+(?P<title>.+)$"
    r"|(?:\A|(?<=\n\n))(?P<underlined>\S.{0,200})\n(?P<rule>={3,}|-{3,})[ \t]*$",
    re.MULTILINE,
)


def split(text: str) -> list[tuple[str, str]]:
    """Return the text's passages as (heading, text) pairs, each text an exact part of the
    original."""
    return [(heading, piece) for heading, body in _sections(text) for piece in pieces(body)]


def _level(heading: re.Match[str]) -> int:
    if heading["hashes"]:
        return len(heading["hashes"])
    return 2 if heading["rule"].startswith("-") else 1


def _sections(text: str) -> Iterator[tuple[str, str]]:
    trail: dict[int, str] = {}
    start, fenced = 0, False
    bare: tuple[int, str] | None = None  # the last heading, until text follows it
    for match in _STRUCTURE.finditer(text):
        if match["fence"]:
            fenced = not fenced
        if fenced or match["fence"]:
            continue
        level = _level(match)
        body = text[start : match.start()]
        yield (
            heading_path(trail),
            bare[1] if bare and level <= bare[0] and not body.strip() else body,
        )
        title = (match["title"] or match["underlined"]).rstrip(" \t")
        trail = {depth: name for depth, name in trail.items() if depth < level} | {level: title}
        start, bare = match.end(), (level, title)
    # A heading with nothing under it may be the fact itself, so it becomes its own text.
    yield heading_path(trail), text[start:] if text[start:].strip() or not bare else bare[1]


def heading_path(trail: dict[int, str]) -> str:
    return one_line(" > ".join(trail.values()))[:_LONGEST_HEADING]


def pieces(body: str) -> Iterator[str]:
    """Yield pieces of about equal size, so that no short tail is left without its context."""
    spans = sentence_spans(body)
    sizes = [estimate_tokens(body[start:end]) for start, end in spans]
    target = sum(sizes) / max(1, round(sum(sizes) / PASSAGE_TOKENS))
    first = size = 0
    for index, tokens in enumerate(sizes):
        size += tokens
        if size >= target or index == len(spans) - 1:
            yield body[spans[first][0] : spans[index][1]]
            first, size = index + 1, 0
