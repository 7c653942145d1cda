"""This module reads a table within a document, finding its header rows and column names.

A wrong label is worse than none, so in doubt the rows are given without labels.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, zip_longest

from taskmill.documents.extract import Extract, joined
from taskmill.documents.tables.cells import Row, is_year, kind_of
from taskmill.documents.tables.columns import Habits
from taskmill.documents.tables.grid import listed, sql_table
from taskmill.documents.tables.layout import Layout
from taskmill.documents.tables.rows import line_passages, row_lines
from taskmill_planner.types import Passage

_MOST_HEADER_ROWS = 5
_LONGEST_NAME = 150
_LONGEST_HEADING = 400
_CODE = re.compile(r"(?!(?:19|20)\d\d[-–/])[\d\W]{7,}")  # "2023/24" isn't a code
# Financial statements set these signs apart from their figures.
OPENING_SIGN = re.compile(r"[A-Z]{0,2}[$€£¥₹] ?\(?|\(")
CLOSING_SIGN = re.compile(r"\)?%\)?|\)")


@dataclass(eq=False)
class Cell:
    """A cell of a table. A merged cell is the same object in each place that it covers."""

    text: str = ""
    is_header: bool = False  # whether the document marks it as a header, or sets it in bold


Grid = list[list[Cell]]


def read_grid(grid: Grid, name: str, heading: str, locations: Sequence[str]) -> Extract:
    """Return the grid's rows as passages and, if it has a header, also as a table for SQL.

    `name` is a label such as "table 2", and `locations` has each row's page or slide, if any.
    """
    numbers = [number for number, row in enumerate(grid, 1) if _filled(row)]
    rows = _without_spacers([_with_signs_attached(grid[number - 1]) for number in numbers])
    parts = []
    while rows:
        end = _next_header(rows)
        parts.append(_read_rows(rows[:end], numbers[:end], name, heading, locations))
        rows, numbers = rows[end:], numbers[end:]
    return joined(parts)


def _next_header(rows: Grid) -> int:
    """Return the index of a second header with other names, or the number of rows if none."""
    titles = next((at for at, row in enumerate(rows) if not _is_title(row)), 0)
    count = _header_rows(rows[titles:])
    names = _texts(rows[titles])[1:]
    for at in range(titles + count + 1, len(rows) - 1) if count else ():
        row, below = rows[at], rows[at + 1]
        if not all(cell.is_header for cell in _filled(row)) or _texts(row)[1:] == names:
            continue
        pairs = [
            (a.text, b.text) for a, b in zip(row, below, strict=True) if a.text and a is not row[0]
        ]
        are_names = all(is_year(a) or kind_of(a) in ("text", "date") for a, _ in pairs)
        is_alike = all(map(is_year, filter(None, names))) or not any(is_year(a) for a, _ in pairs)
        over_figures = any(kind_of(b) == "number" for _, b in pairs)
        if are_names and is_alike and over_figures and _starts_with_a_header(rows[at:]):
            return at
    return len(rows)


def _is_a_section(corner: Cell, names: list[str], body: Grid) -> bool:
    """Return whether the header's first cell heads only the first of several groups of rows.

    The sign of this is a later heading of the same look, with none above the first group.
    """
    headings = [
        row
        for row in body[:-1]
        if row[0].text
        and (_is_title(row) or list(_texts(row)[1:]) == names[1:])
        and (row[0].is_header or len(row) > 2)
    ]
    if not corner.text or not headings or headings[0] is body[0]:
        return False
    over_periods = all(re.search(r"\d", name) for name in names[1:])
    return any(
        first.text != corner.text
        and (over_periods or (first.text.isupper() and corner.text.isupper()))
        for first, *_ in headings
    )


def _read_rows(
    rows: Grid, numbers: list[int], name: str, heading: str, locations: Sequence[str]
) -> Extract:
    titles = next((at for at, row in enumerate(rows) if not _is_title(row)), 0)
    start = titles + _header_rows(rows[titles:])
    if start == titles:
        start = titles = 0
    names = _names(rows[titles:start])
    above = [heading, *(_filled(row)[0].text for row in rows[:titles])]
    heading = " > ".join(filter(None, above))[-_LONGEST_HEADING:]
    body = [Row(n, _texts(row)) for n, row in zip(numbers[start:], rows[start:], strict=True)]
    quoted = body
    if names and _is_a_section(rows[start - 1][0], names, rows[start:]):
        quoted, names[0] = [Row(numbers[start - 1], (names[0],)), *body], ""
        body = [row for row in body if list(row.cells[1:]) != names[1:]]
    passages: list[Passage] = []
    for location, run in groupby(quoted, lambda row: locations[row.number - 1]):
        lines = [
            line
            for row in run
            for line in row_lines(f"{name}, row {row.number}", _labels(row, names), row.cells)
        ]
        passages += line_passages(lines, heading, location)
    if not names:
        return Extract(passages=tuple(passages))
    layout = Layout(names, body)
    layout.set_totals_aside()
    place = ", ".join(filter(None, [locations[numbers[0] - 1], name]))
    table, parquet = sql_table(layout, Habits(), place)
    table = table.model_copy(update={"in_text": True, "caption": heading})
    return Extract(
        passages=tuple(passages), tables=(table,), parquet=(parquet,), listed=(listed(layout),)
    )


def _filled(row: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in dict.fromkeys(row) if cell.text]


def _texts(row: Sequence[Cell]) -> tuple[str, ...]:
    """Return the text of each cell in the row.

    A label that spans columns is given once. A value that spans columns is repeated in each.
    """
    return tuple("" if at and cell is row[0] else cell.text for at, cell in enumerate(row))


def _labels(row: Row, names: list[str]) -> list[str]:
    """Return the column names to label this row with, or none if it is a subheading.

    A lone first cell heads the rows below it, and isn't a value of its column.
    """
    is_a_heading = len(names) > 2 and not any(row.cells[1:])
    return [] if is_a_heading or list(row.cells[1:]) == names[1:] else names


def _with_signs_attached(row: list[Cell]) -> list[Cell]:
    merged: dict[Cell, Cell] = {}
    for left, right in pairwise(_filled(row)):
        left = merged.get(left, left)
        opens = OPENING_SIGN.fullmatch(left.text) and right.text.lstrip("(-−.")[:1].isdigit()
        closes = CLOSING_SIGN.fullmatch(right.text) and left.text[-1].isdigit()
        if opens or closes or (OPENING_SIGN.fullmatch(left.text) and kind_of(right.text) == "gap"):
            whole = Cell(left.text + right.text)
            merged = {part: whole if to is left else to for part, to in merged.items()}
            merged |= {left: whole, right: whole}
    return [merged.get(cell, cell) for cell in row]


def _without_spacers(rows: Grid) -> Grid:
    """Return the rows without layout-only columns: drop empty ones, and rejoin split ones."""
    columns: Grid = []
    for column in map(list, zip_longest(*rows, fillvalue=Cell())):
        if not _filled(column):
            continue
        pairs = list(zip(columns[-1], column, strict=True)) if columns else []
        is_shared = any(left is right and left.text for left, right in pairs)
        if is_shared and all(a is b or not (a.text and b.text) for a, b in pairs):
            columns[-1] = [left if left.text else right for left, right in pairs]
        else:
            columns.append(column)
    return [list(row) for row in zip(*columns, strict=True)]


def _is_title(row: list[Cell]) -> bool:
    return len(row) > 1 and len(_filled(row)) == 1 and bool(row[0].text)


def _header_rows(rows: Grid) -> int:
    if len(rows) < 2 or not _starts_with_a_header(rows):
        return 0
    count = 1
    while count < min(_MOST_HEADER_ROWS, len(rows) - 1) and _goes_on(rows[count - 1], rows[count]):
        count += 1
    return count


def _starts_with_a_header(rows: Grid) -> bool:
    first, cells = rows[0], _filled(rows[0])
    if len(first) < 2 or any(len(cell.text) > _LONGEST_NAME for cell in cells):
        return False
    if all(cell.is_header for cell in cells):
        stands_out = not all(cell.is_header for cell in _filled(rows[1]))
        if len(first) == 2:
            return stands_out and _could_name(first)
        return stands_out or _could_name(first)
    is_a_form = first[0].is_header or any(cell.text.endswith(":") for cell in cells[::2])
    if is_a_form or not _could_name(first):
        return False
    if len(first) > 2:
        return not (_is_like_the_next(first, rows[1]) or _could_be_pairs(rows))
    # Two columns are often labels and their values, with no header above them.
    kinds = {kind_of(row[1].text) for row in rows[1:]} - {"gap"}
    return kinds in ({"number"}, {"date"}) and kind_of(first[1].text) not in kinds


def _could_be_pairs(rows: Grid) -> bool:
    """Return whether the rows could be pairs of labels and values, set side by side.

    The sign of this is columns of words, each beside a column of mixed kinds.
    """
    kinds = [
        {kind_of(cell.text) for cell in column} - {"gap"} for column in zip(*rows[1:], strict=True)
    ]
    if len(kinds) % 2 or any(found != {"text"} for found in kinds[::2]):
        return False
    return len(rows) == 2 or any(len(found) > 1 for found in kinds[1::2])


def _could_name(row: list[Cell]) -> bool:
    """Return whether the row's cells could be column names.

    Words, dates and years can be names. Other figures and codes are values.
    """
    return all(
        is_year(text) or kind_of(text) in ("date", "gap") or not _is_a_value(text)
        for text in (cell.text for cell in _filled(row))
    )


def _is_a_value(text: str) -> bool:
    return kind_of(text) == "number" or bool(_CODE.fullmatch(text))


def _is_like_the_next(row: list[Cell], following: list[Cell]) -> bool:
    """Return whether the row has a date above a date or a year above a year, and so is data."""
    return any(
        (kind_of(a.text) == kind_of(b.text) == "date") or (is_year(a.text) and is_year(b.text))
        for a, b in zip(row, following, strict=True)
        if a is not b
    )


def _goes_on(above: list[Cell], row: list[Cell]) -> bool:
    """Return whether `row` continues the header, as when it names the columns of a merged cell."""
    if _is_title(row):
        return False
    divides = any(
        a is b and a.text and c is not d and c.text and d.text
        for (a, b), (c, d) in zip(pairwise(above), pairwise(row), strict=True)
    )
    is_marked = all(cell.is_header for cell in _filled(row))
    has_no_label = not row[0].text or row[0] is above[0]
    if is_marked and has_no_label and divides:
        return True
    return _could_name(row) and (has_no_label or (divides and (is_marked or not above[0].text)))


def _names(header: Grid) -> list[str]:
    stacks = (
        dict.fromkeys(c.text for c in column if c.text) for column in zip(*header, strict=True)
    )
    return [" ".join(stack) for stack in stacks]
