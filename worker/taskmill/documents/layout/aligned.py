"""This module finds tables that show only in how their figures line up below one another."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from taskmill.documents.layout.cells import is_figure
from taskmill.documents.layout.headers import Span, header, under
from taskmill.documents.layout.page import Line, Rule, lines_of, merged
from taskmill.documents.layout.ruled import Found
from taskmill.documents.outline import cell
from taskmill.documents.tables.cells import is_year
from taskmill.documents.tables.embedded import Cell

# Two columns are as likely to be labels and their values, which read well as lines.
_FEWEST_COLUMNS = 3
_MOST_LINES_BETWEEN = 6


def with_tables(lines: list[Line], across: Sequence[Rule]) -> Iterator[Line | Found]:
    """Yield the lines in order, with a table in place of those that form one."""
    done = at = 0
    while at < len(lines):
        if not _figures(lines[at]):
            at += 1
            continue
        first, last = at, _last_row(lines, at)
        at = last + 1
        columns = _columns(lines[first:at])
        if len(columns) < _FEWEST_COLUMNS:
            continue
        start, end = _extent(lines, range(done, len(lines)), first, last, columns)
        count, names = header(lines[done:start], lines[start], columns, across)
        rows = list(_rows(lines[start:end], across))
        grid = [cells for row in rows if (cells := _row(row, columns))]
        is_a_form = first == last or any(f.text.endswith(":") for f in lines[first])
        if len(grid) < len(rows) or (is_a_form and not names):
            continue
        places = [merged([f for line in row for f in line]) for row in rows]
        if names:
            grid.insert(0, [cell(name, is_header=True) for name in names])
            places.insert(0, merged(lines[start - 1]))
        yield from lines[done : start - count]
        yield Found(grid, columns, places, lacks_header=not names)
        done = at = end
    yield from lines[done:]


def _figures(line: Line) -> Line:
    """Return the figures after the line's first cell, or none if they are a header of years."""
    found = [fragment for fragment in line[1:] if is_figure(fragment.text)]
    if not found:
        return []
    years = [int(fragment.text) for fragment in line if is_year(fragment.text)]
    are_years = all(is_year(fragment.text) for fragment in found)
    return [] if are_years and len(years) > 1 and max(years) - min(years) < 25 else found


def _gap(above: Line, below: Line) -> float:
    return (below[0].top - above[0].bottom) / above[0].height


def _last_row(lines: list[Line], first: int) -> int:
    """Return the table's last line of figures. Lines between must keep clear of the figures."""
    last, figures = first, _figures(lines[first])
    for at in range(first + 1, len(lines)):
        if _gap(lines[at - 1], lines[at]) > 3 or at - last > _MOST_LINES_BETWEEN:
            break
        if _is_a_total(lines[at], lines[first]):
            break
        if own := _figures(lines[at]):
            last, figures = at, [*figures[-20:], *own]
        elif any(f.left < n.right <= f.right + n.width / 2 for f in lines[at] for n in figures):
            break
    return last


def _is_a_total(line: Line, row: Line) -> bool:
    """Return whether the line starts with a word among the row's figures, as a sum does."""
    label = line[0]
    is_among_figures = any(label.right > figure.left for figure in _figures(row)[-3:])
    return label.text[:3].isalpha() and label.left > row[0].right and is_among_figures


def _extent(
    lines: list[Line], free: range, start: int, last: int, columns: list[Span]
) -> tuple[int, int]:
    """Return the table's body with the lines above and below it that hold only a row's words."""
    edge = min(f.left for line in lines[start : last + 1] for f in _figures(line))

    def is_words(at: int, gap: float, most: float) -> bool:
        line = lines[at]
        return gap < most and len(line) < len(columns) - 1 and line[-1].right < edge

    while start - 1 in free and is_words(start - 1, _gap(*lines[start - 1 : start + 1]), 1.5):
        start -= 1
    while last + 1 in free and is_words(last + 1, _gap(*lines[last : last + 2]), 0.5):
        last += 1
    return start, last + 1


def _columns(lines: Sequence[Line]) -> list[Span]:
    """Return the columns of the lines with figures, and one before them if only words are there."""
    spans: list[Span] = []
    for left, right in sorted((f.left, f.right) for line in lines if _figures(line) for f in line):
        if spans and left <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(right, spans[-1][1])
        else:
            spans.append((left, right))
    before = [line[0] for line in lines if line[0].right < spans[0][0]]
    return [(merged(before).left, merged(before).right), *spans] if before else spans


def _rows(lines: list[Line], across: Sequence[Rule]) -> Iterator[list[Line]]:
    """Yield the lines of each row.

    Rules or wider spaces show which lines belong to a row's figures. Without them, only a line
    that goes on in lower case is joined.
    """
    gaps = [_gap(*pair) for pair in pairwise(lines)]
    tight = min(max(0, min(gaps, default=0)) + 0.2, 0.6)
    groups = [[lines[0]]]
    for (above, line), gap in zip(pairwise(lines), gaps, strict=True):
        top, (_, left, _, right, _) = above[0].middle, line[0]
        if gap > tight or any(
            top < r.at < line[0].middle and r.start < right and left < r.end for r in across
        ):
            groups.append([])
        groups[-1].append(line)
    for group in groups:
        if len(groups) > 1 and sum(bool(_figures(line)) for line in group) == 1:
            yield group
            continue
        row = group[:1]
        for above, line in pairwise(group):
            goes_on = line[0].text[0].islower() or _gap(above, line) < -0.25
            if not goes_on or (_figures(line) and any(map(_figures, row))):
                yield row
                row = []
            row.append(line)
        yield row


def _row(lines: list[Line], columns: list[Span]) -> list[Cell] | None:
    """Return the row's cells, or None if two figures would share one."""
    cells: list[Line] = [[] for _ in columns]
    for fragment in (fragment for line in lines for fragment in line):
        before = max(0, sum(left < fragment.left for left, _ in columns) - 1)
        cells[next(iter(under(fragment.left, fragment.right, columns)), before)].append(fragment)
    if any(len(line) > 1 and is_figure(line[-1].text) for c in cells for line in lines_of(c)):
        return None
    return [cell(" ".join(fragment.text for fragment in inside)) for inside in cells]
