"""This module finds tables whose cells are boxed in by drawn lines."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from taskmill.documents.layout.cells import is_figure
from taskmill.documents.layout.page import Fragment, Page, Rule, joined_rules, lines_of
from taskmill.documents.outline import cell
from taskmill.documents.tables.embedded import Cell, Grid

_MOST_RULES = 400  # a page with more lines than this is taken for a drawing
_MOST_CELLS = 20_000


class Found(NamedTuple):
    """A table on a page."""

    grid: Grid
    columns: list[tuple[float, float]]
    places: list[Fragment]  # one for each row
    lacks_header: bool = False  # if so, it gets labels only when it continues another


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def ruled_tables(page: Page) -> Iterator[tuple[Found, list[Fragment]]]:
    """Yield each table with the fragments that it holds."""
    if len(page.across) < 3 or len(page.down) < 3:
        return
    across, down = joined_rules(page.across), joined_rules(page.down)
    if max(len(across), len(down)) > _MOST_RULES:
        return
    boxed: dict[_Box, list[Fragment]] = defaultdict(list)
    for fragment in [*page.fragments, *page.sideways]:
        sides = _around(down, fragment.centre, fragment.middle)
        ends = _around(across, fragment.middle, fragment.centre)
        if sides and ends:
            boxed[_Box(sides[0], ends[0], sides[1], ends[1])].append(fragment)
    for boxes in _touching(list(boxed)):
        if found := _table({box: boxed[box] for box in boxes}):
            yield found, [fragment for box in boxes for fragment in boxed[box]]


def _around(rules: list[Rule], at: float, along: float) -> tuple[float, float] | None:
    passing = [rule.at for rule in rules if rule.start <= along <= rule.end]
    before, after = [a for a in passing if a < at], [a for a in passing if a > at]
    return (before[-1], after[0]) if before and after else None


def _touching(boxes: list[_Box]) -> list[list[_Box]]:
    """Group the boxes into runs of rows that have no space between them."""
    groups: list[list[_Box]] = []
    bottom = float("-inf")
    for box in sorted(boxes, key=lambda box: box.top):
        if box.top > bottom:
            groups.append([])
        groups[-1].append(box)
        bottom = max(bottom, box.bottom)
    return groups


def _table(boxed: dict[_Box, list[Fragment]]) -> Found | None:
    xs = sorted({x for box in boxed for x in (box.left, box.right)})
    ys = sorted({y for box in boxed for y in (box.top, box.bottom)})
    if len(xs) < 3 or len(ys) < 3 or len(xs) * len(ys) > _MOST_CELLS:
        return None
    # Several figures in a box mean that its rows or columns aren't drawn.
    if any(sum(is_figure(f.text) for f in inside) > 1 for inside in boxed.values()):
        return None
    grid = [[Cell() for _ in xs[1:]] for _ in ys[1:]]
    for box, inside in boxed.items():
        content = cell(" ".join(fragment.text for line in lines_of(inside) for fragment in line))
        for row in grid[ys.index(box.top) : ys.index(box.bottom)]:
            for column in range(xs.index(box.left), xs.index(box.right)):
                if row[column].text:
                    return None  # boxes within boxes aren't a table
                row[column] = content
    # A form's boxes are of every width, and its first row names no columns.
    if sum(len(set(row)) == len(row) for row in grid) * 2 < len(grid):
        return None
    places = [Fragment("", xs[0], top, xs[-1], bottom) for top, bottom in pairwise(ys)]
    return Found(grid, list(pairwise(xs)), places)
