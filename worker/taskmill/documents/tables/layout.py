"""This module finds the tables in a sheet's rows, with their headers, titles, totals and
remarks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from taskmill.documents.tables.cells import Row, is_year, kind_of, typed_columns
from taskmill.documents.tables.totals import without_totals
from taskmill_planner.text.strings import one_line

_SAMPLE = 60


@dataclass
class Layout:
    header: Sequence[str]
    body: list[Row]
    titles: list[Row] = field(default_factory=list)
    totals: list[Row] = field(default_factory=list)
    remarks: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    units: Sequence[str] = ()

    def set_totals_aside(self) -> None:
        self.body, self.totals, doubtful = without_totals(self.body)
        self.notes += _listed("Left out as totals", self.totals)
        self.notes += _listed("Kept as data, though it may be a total", doubtful)


def layouts(rows: list[Row]) -> Iterator[Layout]:
    """Yield the layout of each table in the rows.

    `rows` has no blank rows, which show only as jumps in the row numbers.
    """
    while rows:
        start = _header_index(rows[:_SAMPLE])
        end = _end(rows, start)
        yield _layout(rows[:start], rows[start:end])
        rows = rows[end:]


def _layout(titles: list[Row], rows: list[Row]) -> Layout:
    if _is_data(rows[0], rows[1:_SAMPLE]):
        layout = Layout((), rows, titles)
        layout.notes.append(f"Row {rows[0].number} looks like data, so the columns are numbered.")
    else:
        header = rows[0].cells
        names = _with_merged_names(rows[0], rows[1:_SAMPLE])
        layout = Layout(names, [row for row in rows if row.cells != header], titles)
        if len(layout.body) < len(rows) - 1:
            layout.notes.append("Rows that repeat the header were left out.")
        _group_names(layout, rows[0])
        if layout.body and _is_units(layout.body[0], layout.body[1:_SAMPLE], rows[0]):
            units = layout.body.pop(0)
            listed = "; ".join(f"{n}: {u}" for n, u in zip(header, units.cells, strict=False) if u)
            layout.units = units.cells
            layout.notes.append(f"Row {units.number} was read as units ({one_line(listed)[:300]}).")
    layout.notes += _listed("Left out as titles", layout.titles)
    if len(rows[0].filled) > 1:
        _take_remarks(layout)
        layout.set_totals_aside()
    layout.notes += _listed("Left out as remarks", layout.remarks)
    return layout


def _with_merged_names(header: Row, below: Sequence[Row]) -> tuple[str, ...]:
    """Return the header's names. A merged cell names each of its columns that holds values."""
    return tuple(
        name or (header.covering(at) if any(row.cell(at) for row in below) else "")
        for at, name in enumerate(header.cells)
    )


def _listed(what: str, rows: list[Row]) -> list[str]:
    more = f" and {len(rows) - 8:,} more" if len(rows) > 8 else ""
    return [f"{what}: row {', '.join(str(row.number) for row in rows[:8])}{more}."] if rows else []


def _names_columns(row: Row, below: Sequence[Row]) -> bool:
    """Return whether the row is all words, with one of them above a column of numbers or dates."""
    if not _is_words(row):
        return False
    return any(kind_of(row.cell(index)) == "text" for index in typed_columns(below))


def _is_words(row: Row) -> bool:
    return all(kind_of(cell) in ("text", "gap") for cell in row.filled)


def _header_index(rows: list[Row]) -> int:
    widths = sorted(len(row.filled) for row in rows)
    usual = widths[len(widths) * 3 // 4] if len(rows) > 12 else widths[-1]
    return next(
        (i for i, row in enumerate(rows[:-1]) if not _is_title(row, rows[i + 1 :], usual)), 0
    )


def _is_title(row: Row, below: list[Row], usual_width: int) -> bool:
    width, first = len(row.filled), row.filled[0]
    if (first.startswith("# ") and not _names_columns(row, below[:1])) or _is_a_caption(row, below):
        return True
    apart = below[0].number > row.number + 1
    if width >= usual_width:
        return apart and _names_columns(below[0], below[1:])
    following = len(below[0].filled)
    if row.spans and following > width and _is_words(below[0]):
        return True
    if following >= 2 * width > 2 and _names_columns(below[0], below[1:]):
        return True
    if width == 1 or first.endswith(":"):
        return not _is_corner_header(row, below[0])
    full = next((i for i, other in enumerate(below) if len(other.filled) >= usual_width), 0)
    if _names_columns(below[full], below[full + 1 :]) and not _is_units(
        below[full], below[full + 1 :], row
    ):
        return True
    return (apart or width * 2 <= usual_width) and not _names_columns(row, below)


def _is_a_caption(row: Row, below: list[Row]) -> bool:
    """Return whether the row stands above a header that is set in bold, or is a label's value."""
    header = below[0]
    if len(below) < 2 or len(header.filled) < len(row.filled) or not _is_words(header):
        return False
    if header.is_bold and not below[1].is_bold:
        return not row.is_bold or len(header.filled) > len(row.filled)
    return any(a.endswith(":") and kind_of(b) == "date" for a, b in pairwise(row.filled))


def _is_units(row: Row, below: Sequence[Row], header: Row) -> bool:
    """Return whether the row is a second header line, with units such as "kg" above the numbers."""
    if row.number != header.number + 1:
        return False
    if below and all(re.fullmatch(r"[(\[]\D*[)\]]", cell) for cell in row.filled):
        return not re.match(r"[(\[]", below[0].filled[0])
    if not _names_columns(row, below):
        return False
    columns = typed_columns(below)
    if any(row.cell(index).startswith(("(", "[")) for index in columns):
        return True
    whole_header = len(header.filled) >= len(row.filled)
    nameless = row.cells[0].lower() in ("", "-", "unit", "units") or (
        0 in columns and len(columns) > 1
    )
    return whole_header and nameless


def _is_corner_header(row: Row, following: Row) -> bool:
    """Return whether the row is a header of two columns, of which only the second has a name."""
    return len(row.cells) == 2 and not row.cells[0] and kind_of(following.cell(1)) == "number"


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    columns = typed_columns(below)
    if below and not columns:  # words don't stand under figures, unless these count or are years
        figures = [cell for cell in row.filled if kind_of(cell) == "number" and not is_year(cell)]
        return len(figures) > 1 and all(map(str.isdecimal, figures)) and not _counts_up(figures)
    cells = [row.cell(index) for index in columns]
    years = all(map(is_year, filter(None, cells[-2:])))
    if not columns or (years and not is_year(below[0].cell(max(columns)))):
        return False
    if (
        len(cells) > (1 if years else 2)
        and _counts_up(cells)
        and not _counts_up([below[0].cell(i) for i in columns])
    ):
        return False
    return all(kind_of(row.cell(index)) == kind for index, kind in columns.items())


def _counts_up(cells: list[str]) -> bool:
    """Return whether the cells are consecutive numbers, as years or weeks are in a header."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) <= 4]
    return len(numbers) == len(cells) and all(b == a + 1 for a, b in pairwise(numbers))


def _group_names(layout: Layout, header: Row) -> None:
    """Prefix the column names with the headings that span them in the rows right above."""
    below = header
    while layout.titles and (above := layout.titles[-1]).number + 1 == below.number:
        if not (groups := _groups(above, header, layout.header)):
            return
        layout.header = [
            name if group == name else one_line(f"{group} {name}")
            for group, name in zip(groups, layout.header, strict=True)
        ]
        below = layout.titles.pop()


def _groups(above: Row, header: Row, names: Sequence[str]) -> list[str]:
    """Return the heading over each column, or nothing if the row above is only a caption.

    Headings are merged over some of the columns, or tell apart names that repeat or are missing.
    """
    columns, given = range(len(names)), list(filter(None, names))
    first = next(at for at in columns if names[at])
    fills_gaps = any(above.cell(at) and not names[at] for at in columns if at)
    is_needed = len(above.filled) > 1 and (fills_gaps or len(set(given)) < len(given))
    if above.spans:
        is_over_a_part = not above.covering(first) or above.cell(first) == header.cell(first)
        are_groups = is_needed or (is_over_a_part and len(above.filled) > 1)
        return [above.covering(at) for at in columns] if are_groups else []
    groups, group = [], ""
    for at in columns if is_needed else ():
        group = above.cell(at) or (group if at > 1 else "")
        groups.append(group if names[at] else above.cell(at))
    return groups


def _end(rows: list[Row], start: int) -> int:
    """Return the index at which the next table begins, or the number of rows if there is none.

    A new table comes after a blank row, and has a header of its own.
    """
    columns = typed_columns(rows[start + 1 : start + 6])
    for index in range(start + 2, len(rows) - 1):
        if rows[index].number == rows[index - 1].number + 1:
            continue
        titled = len(rows[index].filled) == 1
        header, *below = rows[index + titled : index + titled + 6]
        distinct = len(set(header.filled)) == len(header.filled) > 1
        if not distinct or header.cells == rows[start].cells:
            continue
        unlike = any(kind_of(header.cell(column)) == "text" for column in columns)
        if (unlike or titled) and _names_columns(header, below):
            return index
    return len(rows)


def _take_remarks(layout: Layout) -> None:
    """Move lone cells at the end of the body, such as a source or a row count, to the remarks."""
    body = layout.body
    first = len(body)
    while first > 1 and len(body[first - 1].filled) == 1:
        first -= 1
    columns = typed_columns(body[: min(first, _SAMPLE)])
    for index in range(first, len(body)):
        text = body[index].filled[0]
        apart = body[index].number > body[index - 1].number + 1
        misplaced = body[index].cells.index(text) in columns
        worded = re.search(r"^[*#※(]|[:：]\s|\d+ (?:rows|records)|(?:\S+ ){4}", text)
        if kind_of(text) == "text" and (apart or misplaced or worded):
            layout.body, layout.remarks = body[:index], body[index:]
            return
