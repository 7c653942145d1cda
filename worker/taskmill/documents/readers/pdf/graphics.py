"""This module tells what a page's shapes and pictures are: tick boxes, or a chart."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from taskmill.documents.layout.page import Fragment, Page
from taskmill.documents.readers.pdf.drawing import Box, Drawing, Shape

Placer = Callable[[Sequence[Box]], list[Fragment]]

_MARKS = ("X", "x", "✓", "✔", "✗", "✘", "×")
_MOST_BOXES = 500
_CORNER = 2  # points by which the ends of two lines may miss each other
_GRID = 50  # squares along each side of the page
_CHART_SHARE = 0.03  # of the page; a logo or a signature is smaller
_PICTURE_SHARE = 0.05
_MARGIN = 0.15  # of the page's height
_FIGURE = 7  # a bar may hold a figure that is shorter than this
_PROSE = 40  # characters in a line


def with_tick_boxes(fragments: list[Fragment], drawing: Drawing, placed: Placer) -> list[Fragment]:
    """Return the fragments with "☐" or "☒" for each small square or ring on a line of text."""
    small = [s for s in drawing.shapes if max(s.box[2] - s.box[0], s.box[3] - s.box[1]) < 25]
    small += _squares_of_lines(drawing.lines, small) if len(small) <= _MOST_BOXES else []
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


def _squares_of_lines(lines: Sequence[Box], shapes: Sequence[Shape]) -> list[Shape]:
    """Return the small squares that four separate lines close, and that aren't among `shapes`.

    A square that other lines lead away from is a cell of a table.
    """
    if len(lines) < 4:
        return []
    edges = np.array(lines)
    widths, heights = edges[:, 2] - edges[:, 0], edges[:, 3] - edges[:, 1]
    level = edges[(widths > 6) & (widths < 21) & (widths > 2 * heights)]
    if len(level) > 2 * _MOST_BOXES or not ((heights > 6) & (heights < 21)).any():
        return []
    known = [shape.box for shape in shapes if shape.segments > 4 and not shape.is_upright]
    known += [shape.box for shape in shapes if shape.is_upright and shape.segments <= 6]
    squares = []
    for left, bottom, right, _ in level.tolist():
        top = bottom + right - left
        box = left, bottom, right, top
        low, high = np.array([left, bottom]), np.array([right, top])
        near = edges[((edges[:, :2] < high + _CORNER) & (edges[:, 2:] > low - _CORNER)).all(axis=1)]
        sides = (left, top, right, top), (left, bottom, left, top), (right, bottom, right, top)
        is_closed = all(_is_among(side, near) for side in sides)
        is_alone = (near[:, :2] > low - 2 * _CORNER).all() and (
            near[:, 2:] < high + 2 * _CORNER
        ).all()
        if is_closed and is_alone and not _is_among(box, known):
            known.append(box)
            squares.append(Shape(box, is_upright=True, is_filled=False, segments=5))
    return squares


def _is_among(box: Box, others: ArrayLike) -> bool:
    """Return whether one of the other boxes has about the same four edges."""
    return bool((np.abs(np.reshape(others, (-1, 4)) - box) <= _CORNER).all(axis=1).any())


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
