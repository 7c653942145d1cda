"""This module writes table rows as lines that make sense alone, like `| Name: Ida | Age: 41 |`."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from taskmill.documents.passages import PASSAGE_TOKENS
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Passage

LONGEST_LINE = 690  # so that a citation of a long row stays readable
_LONGEST_NAME = 100
_LONGEST_KEY = 120

Line = tuple[str, str]  # the line's location and its text


def row_lines(place: str, names: Sequence[str], cells: Sequence[str]) -> list[Line]:
    """Return the row as one line, or a very long row as several that begin with its first cell."""
    named = [
        (f"{one_line(name)[:_LONGEST_NAME]}: " if name.strip() else "", one_line(cell))
        for name, cell in zip_longest(names, cells, fillvalue="")
        if cell.strip()
    ]
    if not named:
        return []
    whole = f"| {' | '.join(label + cell for label, cell in named)} |"
    if len(whole) <= LONGEST_LINE:
        return [(place, whole)]
    key = "".join(named[0])
    start = f"| {key} |" if len(key) <= _LONGEST_KEY else "|"
    lines = [start]
    for label, cell in named[start != "|" :]:
        for part in textwrap.wrap(cell, LONGEST_LINE - len(start) - len(label) - 3):
            if len(lines[-1]) + len(label) + len(part) + 3 > LONGEST_LINE:
                lines.append(start)
            lines[-1] += f" {label}{part} |"
    return [(place, line) for line in lines]


def line_passages(
    lines: Iterable[Line], heading: str = "", location: str = ""
) -> Iterator[Passage]:
    for group in _groups(lines):
        places, texts = zip(*group, strict=True)
        text = "\n".join(texts)
        yield Passage(
            source="", text=text, heading=heading, location=location, line_locations=places
        )


def _groups(lines: Iterable[Line]) -> Iterator[list[Line]]:
    group: list[Line] = []
    size = 0
    for place, text in lines:
        tokens = estimate_tokens(text)
        # A quote is located by finding its text, so no earlier line of its passage may hold it.
        if group and (size + tokens > PASSAGE_TOKENS or any(text in seen for _, seen in group)):
            yield group
            group, size = [], 0
        group.append((place, text))
        size += tokens
    if group:
        yield group
