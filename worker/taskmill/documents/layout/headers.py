"""This module names the columns of a table without boxes, or declines to if there is any doubt."""

from collections.abc import Sequence

from taskmill.documents.layout.cells import is_figure
from taskmill.documents.layout.page import Fragment, Line, Rule, merged
from taskmill.documents.tables.cells import is_year

Span = tuple[float, float]

_MOST_LINES = 8
_LONGEST_HEADING = 60


def under(left: float, right: float, columns: Sequence[Span]) -> list[int]:
    return [at for at, (start, end) in enumerate(columns) if left < end and start < right]


def header(
    above: Sequence[Line], first: Line, columns: list[Span], across: Sequence[Rule]
) -> tuple[int, list[str]]:
    """Return how many of the lines above the first row are its header, and the columns' names.

    There are no names unless each column gets one of its own, with every heading that spans it.
    """
    stacks: list[list[Fragment]] = [[] for _ in columns]
    floor, count = merged(first), 0
    for line in above[: -_MOST_LINES - 1 : -1]:
        gap = (floor.top - merged(line).bottom) / first[0].height
        is_wide = line[0].left < columns[0][1] or len(line[0].text) > _LONGEST_HEADING
        is_caption = len(line) == 1 and is_wide and gap > -0.2
        if is_caption or gap > (1.2 if count else 2.5):
            break
        if any(is_figure(f.text) and not is_year(f.text) for f in line):
            return 0, []
        spans = [_span(name, line, stacks, columns, across) for name in line]
        taken = [at for span in spans for at in span]
        if not all(spans) or len(set(taken)) < len(taken):
            return 0, []
        for name, span in zip(line, spans, strict=True):
            for at in span:
                stacks[at].insert(0, name)
        floor, count = merged(line), count + 1
    names = [" ".join(name.text for name in stack) for stack in stacks]
    is_certain = all(names[1:]) and len(set(names)) == len(names)
    return (count, names) if is_certain and not any(n.endswith(":") for n in names) else (0, [])


def _span(
    name: Fragment,
    line: Line,
    stacks: list[list[Fragment]],
    columns: list[Span],
    across: Sequence[Rule],
) -> list[int]:
    """Return the columns that a name stands for, given the names below it, or none in doubt."""
    wide = [
        (min([left, *(f.left for f in stack[-1:])]), max([right, *(f.right for f in stack[-1:])]))
        for (left, right), stack in zip(columns, stacks, strict=True)
    ]
    own = under(name.left, name.right, wide)
    if not any(stacks) or (len(own) == 1 and not stacks[own[0]]):
        # A name may be set to the left, and its figures to the right.
        beside = [line.index(name)] if len(line) == len(columns) else []
        return own if len(own) == 1 else [] if own else beside
    for at, start, end in across:
        is_underline = name.middle < at < name.bottom + 0.8 * name.height
        is_own = is_underline and [f for f in line if start < f.centre < end] == [name]
        if is_own and (span := under(start + 2, end - 2, wide)) and span[0]:
            return span
    if span := _repeating(name, line, stacks, wide):
        return span
    is_centred = abs(name.centre - (wide[1][0] + wide[-1][1]) / 2) < name.height
    if len(line) == 1 and is_centred:
        return list(range(1, len(columns)))
    if len(own) != 1:
        return []
    # The first line of a name that was wrapped stands close above the rest.
    below = stacks[own[0]][0]
    is_close = below.top - name.bottom < 0.5 * name.height
    return own if is_close or len(line) >= len(columns) - 1 else []


def _repeating(
    name: Fragment, line: Line, stacks: list[list[Fragment]], wide: list[Span]
) -> list[int]:
    """Return a heading's columns if the same names recur below each heading of its line."""
    below = [[f.text for f in stack] for stack in stacks]
    repeated = [at for at, names in enumerate(below) if names and below.count(names) > 1]
    if not repeated:
        return []
    start, end = repeated[0], repeated[-1] + 1
    headings = [f for f in line if f.right > wide[start][0] and f.left < wide[end - 1][1]]
    if name not in headings or below[start:end].count(below[start]) != len(headings):
        return []
    size = (end - start) // len(headings)
    first = start + size * headings.index(name)
    span = list(range(first, first + size))
    is_periodic = below[start:end] == below[start : start + size] * len(headings)
    return span if is_periodic and set(under(name.left, name.right, wide)) <= set(span) else []
