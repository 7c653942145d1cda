"""This module finds tables that show only in how their figures line up below one another."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from taskmill.documents.layout.page import Fragment, Line, lines_of, merged
from taskmill.documents.outline import cell
from taskmill.documents.tables.cells import is_year
from taskmill.documents.tables.embedded import CLOSING_SIGN, OPENING_SIGN, Cell, Grid
from taskmill_planner.text.numbers import number

Span = tuple[float, float]

# Two columns are as likely to be labels and their values, which read well as lines.
_FEWEST_COLUMNS = 3
_MOST_HEADER_LINES = 8
_DIGIT = re.compile(r"\d")
_RANGE = re.compile(r" ?[-–] ?(?=[\d$€£])")
_NOTE = re.compile(r"(?: ?(?:\*+|\^\d+|\([a-z]\)))?")


class Found(NamedTuple):
    grid: Grid
    columns: list[Span]
    fragments: list[Fragment]
    lacks_header: bool = False  # if so, it counts as a table only when it continues another


def is_figure(text: str) -> bool:
    if not _DIGIT.search(text, 0, 12):
        return text in ("-", "–", "—")
    if number(text):
        return True
    if not any(map(str.isdigit, text[:4])):
        return False
    parts = _RANGE.split(_NOTE.sub("", text))
    return len(parts) <= 2 and all(map(number, parts))


def aligned_tables(fragments: list[Fragment]) -> Iterator[Found]:
    lines = lines_of(fragments)
    if len(lines) == len(fragments):
        return
    rows, taken = [_cells(line) for line in lines], set[Fragment]()
    start = 0
    while start < len(rows):
        if not _figures(rows[start]):
            start += 1
            continue
        end = _end_of_body(rows, start)
        columns = _columns(rows[start:end])
        body = _body(rows[start:end], columns) if len(columns) >= _FEWEST_COLUMNS else None
        if body and len(body) > 1:
            own = [fragment for line in lines[start:end] for fragment in line]
            taken.update(own)
            above = _header([f for f in fragments if f not in taken], rows[start][0], columns)
            if grid := _with_header(above, body, columns):
                taken.update(above)
                yield Found(grid, columns, [*above, *own])
            else:
                yield Found(body, columns, own, lacks_header=True)
        start = end


def _cells(line: Line) -> Line:
    if len(line) == 1:
        return line
    cells: Line = []
    for fragment in sorted(line, key=lambda fragment: fragment.left):
        if cells and (
            OPENING_SIGN.fullmatch(cells[-1].text) or CLOSING_SIGN.fullmatch(fragment.text)
        ):
            cells[-1] = merged([cells[-1], fragment], "")
        else:
            cells.append(fragment)
    return cells


def _figures(row: Line) -> Line:
    """Return the figures after the row's first cell, or none if they are a header of years."""
    found = [fragment for fragment in row[1:] if is_figure(fragment.text)]
    if not found:
        return []
    years = [int(fragment.text) for fragment in row if is_year(fragment.text)]
    are_years = all(is_year(fragment.text) for fragment in found)
    return [] if are_years and len(years) > 1 and max(years) - min(years) < 25 else found


def _follows(row: Line, above: Line) -> bool:
    height = above[0].height
    return -0.5 * height < row[0].top - above[0].top < 4 * height


def _end_of_body(rows: list[Line], start: int) -> int:
    """Return the index after the last row of the table body that begins at `start`.

    Lines without figures belong to the body if they keep clear of the figures' columns.
    """
    end, figures = start + 1, _figures(rows[start])
    for at in range(start + 1, len(rows)):
        if not _follows(rows[at], rows[at - 1]) or at - end > 3:
            break
        if own := _figures(rows[at]):
            end, figures = at + 1, [*figures[-20:], *own]
        elif any(_reaches(fragment, figures, rows[start][0]) for fragment in rows[at]):
            break
    return end


def _reaches(text: Fragment, figures: Line, label: Fragment) -> bool:
    """Return whether the text reaches into the columns of figures.

    A long heading over a group of rows is allowed to run a little way into the first column.
    """
    if text.left < label.right:
        return text.right >= min(figure.right for figure in figures)
    return any(map(text.shares_columns_with, figures))


def _columns(rows: Sequence[Line]) -> list[Span]:
    spans: list[Span] = []
    for left, right in sorted((f.left, f.right) for row in rows if _figures(row) for f in row):
        if spans and left <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(right, spans[-1][1])
        else:
            spans.append((left, right))
    return spans


def _under(fragment: Fragment, columns: list[Span]) -> list[int]:
    return [at for at, (a, b) in enumerate(columns) if fragment.left < b and a < fragment.right]


def _body(rows: Sequence[Line], columns: list[Span]) -> Grid | None:
    texts: list[list[str]] = []
    for row in rows:
        cells = [""] * len(columns)
        for fragment in row:
            at = next(iter(_under(fragment, columns)), 0)
            if at and cells[at] and is_figure(fragment.text):
                return None
            cells[at] = f"{cells[at]} {fragment.text}".strip()
        is_wrapped = texts and not (_figures(row) and any(map(is_figure, texts[-1][1:])))
        if is_wrapped and row[0].text[0].islower():
            texts[-1] = [f"{a} {b}".strip() for a, b in zip(texts[-1], cells, strict=True)]
        else:
            texts.append(cells)
    return [[cell(text) for text in row] for row in texts]


def _header(free: list[Fragment], first: Fragment, columns: list[Span]) -> list[Fragment]:
    """Return the fragments above the first row that belong to the table's header.

    The search goes upwards: first the row's headings, then the lines that stand over the columns.
    """
    left, right = columns[0][0] - first.height, columns[-1][1] + first.height
    above = [f for f in free if f.middle < first.top and f.left < right and left < f.right]
    found: list[Fragment] = []
    ceiling, has_names = first, False
    for line in lines_of(sorted(above, key=lambda f: -f.middle))[:_MOST_HEADER_LINES]:
        whole = merged(line)
        names_columns = whole.right > columns[1][0]
        gap = (ceiling.top - whole.bottom) / first.height
        covered = [_under(fragment, columns) for fragment in line]
        is_a_caption = any(0 in under and len(under) > 1 for under in covered)
        if is_a_caption or gap > (0.8 if has_names else 2.5) or _figures(_cells(line)):
            break
        if has_names and gap > -0.3 and (not names_columns or line[0].height > 1.2 * first.height):
            break
        names = [f for f in found if f.right > columns[1][0]]
        if has_names and [0] in covered and _is_whole(found, names):
            break
        found += line
        ceiling, has_names = whole, has_names or names_columns
    return found


def _is_whole(header: list[Fragment], names: list[Fragment]) -> bool:
    """Return whether the header is complete without the line above it.

    It is complete if its names all differ and it has no name for the first column.
    """
    has_a_corner = any(f.is_level_with(names[-1]) for f in header if f not in names)
    return not has_a_corner and len({name.text for name in names}) == len(names) > 1


def _with_header(above: Sequence[Fragment], body: Grid, columns: list[Span]) -> Grid | None:
    """Return the body with its header on top, or None if a column of figures lacks its own name."""
    fragments = sorted(above, key=lambda fragment: fragment.middle)
    floor = max((f.bottom for f in fragments if f.right > columns[1][0]), default=0)
    names: list[list[Fragment]] = [[] for _ in columns]
    headings: Grid = []
    for fragment in sorted(fragments, key=lambda f: not _under(f, columns)):
        if fragment.middle > floor:
            headings.append([cell(fragment.text), *(Cell() for _ in columns[1:])])
            continue
        under = _under(fragment, columns) or _nameless_beside(fragment, columns, names)
        if not under:
            return None
        for at in under:
            names[at].append(fragment)
    for at, stack in enumerate(names):
        stack.sort(key=lambda fragment: fragment.middle)
        has_figures = any(is_figure(row[at].text) for row in body)
        is_own = stack and sum(stack[-1] in other for other in names) == 1
        if any(a.is_level_with(b) for a, b in pairwise(stack)) or (
            at and has_figures and not is_own
        ):
            return None
    header = [
        cell(" ".join(fragment.text for fragment in stack), is_header=True) for stack in names
    ]
    return [header, *headings, *body]


def _nameless_beside(name: Fragment, columns: list[Span], names: list[list[Fragment]]) -> list[int]:
    """Return the unnamed column beside this name, in a list that is empty if there is none.

    A name may be left-aligned and its figures right-aligned, so that they don't overlap.
    """
    after = sum(right <= name.left for _, right in columns)
    beside = [at for at in (after - 1, after) if 0 <= at < len(columns)]
    free = [at for at in beside if not any(name.is_level_with(other) for other in names[at])]
    return free[-1:] if len(free) == 1 or free[:1] == [0] else []
