"""This module cuts a page into its columns of prose. All else stays in lines across the page."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median

from taskmill.documents.layout.page import BOXED, Fragment, Line, Rule, lines_of, merged
from taskmill.documents.layout.paragraphs import is_wordy, wraps

_MOST_GUTTERS = 6
_LONG_COLUMN = 6  # wrapped lines


def columns(lines: list[Line], across: Sequence[Rule]) -> list[list[Line]]:
    """Return the lines in runs that are each read from top to bottom, in the order of reading."""
    long = [f for line in lines for f in line if f.text == BOXED or is_wordy(f.text)]
    first_end = min((f.right for f in long), default=0)
    edges = Counter(round(f.left) for f in long if f.left > first_end)
    likely = [edge for edge, count in edges.most_common(_MOST_GUTTERS) if count > 1]
    likely += [round(f.left) for f in long if f.text == BOXED and f.left > first_end]
    margin = 0.4 * median(f.height for f in long) if likely else 0
    bands = [(band, e - margin) for e in likely for band in _bands(lines, e - margin, across)]
    for band, gutter in sorted(bands, key=lambda found: (-len(found[0]), found[1])):
        left, right = _sides(lines[band.start : band.stop], gutter)
        if _are_columns(left, right):
            parts = lines[: band.start], left, right, lines[band.stop :]
            return [run for part in parts if part for run in columns(part, across)]
    return [lines]


def _bands(lines: list[Line], gutter: float, across: Sequence[Rule]) -> Iterator[range]:
    """Yield each run of lines that nothing joins across the gutter.

    A block at either end that has no prose, such as a table below the columns, is left out. Blocks
    that stand in pairs all the way down are a table's rows, and each pair is a run.
    """
    rules = [rule.at for rule in across if rule.start < gutter - 20 and gutter + 20 < rule.end]
    for is_crossed, run in groupby(
        range(len(lines)), lambda at: any(f.left < gutter < f.right for f in lines[at])
    ):
        if is_crossed:
            continue
        bands: list[list[list[int]]] = []
        for at in run:
            above, line = merged(lines[at - 1]), merged(lines[at])
            if not bands or any(above.middle < rule < line.middle for rule in rules):
                bands.append([[]])
            elif line.top - above.bottom > 0.7 * line.height:
                bands[-1].append([])
            bands[-1][-1].append(at)
        for blocks in bands:
            sides = [_sides(lines[block[0] : block[-1] + 1], gutter) for block in blocks]
            prose = [b for b, both in zip(blocks, sides, strict=True) if any(map(_wrapped, both))]
            if len(blocks) > 1 and all(_is_one_cell(side) for both in sides for side in both):
                yield from (range(block[0], block[-1] + 1) for block in prose)
            elif prose:
                yield range(prose[0][0], prose[-1][-1] + 1)


def _sides(lines: list[Line], gutter: float) -> tuple[list[Line], list[Line]]:
    fragments = [fragment for line in lines for fragment in line]
    left = lines_of(f for f in fragments if f.left < gutter)
    return left, lines_of(f for f in fragments if f.left >= gutter)


def _is_one_cell(lines: list[Line]) -> bool:
    return bool(lines) and all(
        b[0].top - a[0].bottom < 0.7 * a[0].height for a, b in pairwise(lines)
    )


def _wrapped(lines: list[Line]) -> list[Fragment]:
    """Return the lines of prose whose sentence goes on just below them."""
    return [
        above
        for at, line in enumerate(lines)
        for above in line
        if any(wraps(above, f) for below in lines[at + 1 : at + 3] for f in below)
    ]


def _are_columns(left: list[Line], right: list[Line]) -> bool:
    """Return whether the two sides are read one after the other, and aren't cells of rows.

    They are if both are prose, or if one is a long run of prose whose lines the other ignores.
    """
    if not left or not right:
        return False
    counts = [len(_wrapped(side)) for side in (left, right)]
    are_prose = [
        5 * n >= sum(map(len, side)) for n, side in zip(counts, (left, right), strict=True)
    ]
    if all(are_prose):
        return True
    if not any(are_prose):
        return False
    prose, other = (left, right) if are_prose[0] else (right, left)
    if any(f.text == BOXED for line in other for f in line):
        return True
    # In a table, each line of the other side would go with a fresh start of the prose.
    wrapped = counts[are_prose.index(True)]
    if wrapped < _LONG_COLUMN or len(other) < 1.5 * (len(prose) - wrapped):
        return False
    level = sum(any(abs(a[0].bottom - b[0].bottom) < 1 for b in prose) for a in other)
    widths = [merged([f for line in side for f in line]).width for side in (prose, other)]
    return widths[1] > 0.6 * widths[0] and (2 * level < len(other) or min(counts) > 3)
