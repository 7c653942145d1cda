"""This module tells what a page's shapes and pictures are: tick boxes, or a chart."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from taskmill.documents.layout.page import Fragment, Page
from taskmill.documents.readers.pdf.drawing import Box, Drawing

Placer = Callable[[Sequence[Box]], list[Fragment]]

_MARKS = ("X", "x", "✓", "✔", "✗", "✘", "×")
_MOST_BOXES = 500
_GRID = 50  # squares along each side of the page
_CHART_SHARE = 0.03  # of the page; a logo or a signature is smaller
_PICTURE_SHARE = 0.05
_MARGIN = 0.15  # of the page's height
_FIGURE = 7  # a bar may hold a figure that is shorter than this
_PROSE = 40  # characters in a line


def with_tick_boxes(fragments: list[Fragment], drawing: Drawing, placed: Placer) -> list[Fragment]:
    """Return the fragments with "☐" or "☒" for each small square or ring on a line of text."""
    small = [s for s in drawing.shapes if max(s.box[2] - s.box[0], s.box[3] - s.box[1]) < 25]
    if not small or len(small) > _MOST_BOXES:
        return fragments
    shapes = list(zip(small, placed([shape.box for shape in small]), strict=True))
    ticks: list[Fragment] = []
    for shape, box in sorted(shapes, key=lambda pair: -pair[1].width):
        is_closed = shape.segments in ((4, 5, 6) if shape.is_upright else (13, 14))
        is_square = 6.5 < box.width < 19 and abs(box.width - box.height) < 1.5
        if shape.is_filled or not (is_closed and is_square) or any(t.holds(box) for t in ticks):
            continue
        inside = [f for f in fragments if box.holds(f)]
        beside = [f for f in fragments if f.is_level_with(box) and f not in inside]
        is_labelled = any(
            max(f.left - box.right, box.left - f.right) < 25 * box.width for f in beside
        )
        marks = [(s, at) for s, at in shapes if s is not shape and box.holds(at)]
        is_a_key = any(s.is_filled and s.is_upright and at.width > box.width - 2 for s, at in marks)
        if is_a_key or not is_labelled or any(f.text not in _MARKS for f in inside):
            continue
        is_ticked = inside or any(s.is_filled or not s.is_upright for s, _ in marks)
        fragments = [f for f in fragments if f not in inside]
        ticks.append(box._replace(text="☒" if is_ticked else "☐"))
    return [*fragments, *ticks]


def has_chart(page: Page, drawing: Drawing, placed: Placer) -> bool:
    """Return whether shapes or pictures take up a good part of the page.

    Those that lie behind prose are its background, and a rectangle that holds text is a cell.
    """
    if not (drawing.pictures or drawing.shapes):
        return False
    texts = [*page.fragments, *page.sideways]
    x, y, sizes = np.array([(f.centre, f.middle, len(f.text)) for f in texts]).reshape(-1, 3).T

    def held(box: Fragment, shortest: int) -> int:
        inside = (box.left < x) & (x < box.right) & (box.top < y) & (y < box.bottom)
        return int((sizes[inside] >= shortest).sum())

    def share(boxes: list[Fragment]) -> float:
        grid = np.zeros((_GRID, _GRID), bool)
        for box in boxes:
            left, top, right, bottom = (max(0, round(edge * _GRID)) for edge in page.view.of(box))
            grid[top:bottom, left:right] = True
        return float(grid.mean())

    def is_a_banner(box: Fragment) -> bool:
        _, top, _, bottom = page.view.of(box)
        return bottom < _MARGIN or top > 1 - _MARGIN

    pictures = [b for b in placed(drawing.pictures) if held(b, _PROSE) < 3 and not is_a_banner(b)]
    if share(pictures) > _PICTURE_SHARE:
        return True
    shapes = list(zip(drawing.shapes, placed([s.box for s in drawing.shapes]), strict=True))
    curves = [box for shape, box in shapes if not shape.is_upright and not held(box, _PROSE)]
    bars = [box for s, box in shapes if s.is_upright and s.is_filled and not held(box, _FIGURE)]
    return share(curves) > _CHART_SHARE or _are_bars(bars)


def _are_bars(boxes: list[Fragment]) -> bool:
    """Return whether three boxes of one thickness and different lengths stand on one line."""
    lengths = defaultdict(set)
    for box in boxes:
        lengths["upright", round(box.bottom), round(box.width)].add(round(box.height / 3))
        lengths["level", round(box.left), round(box.height)].add(round(box.width / 3))
    return any(len(found) > 2 for found in lengths.values())
