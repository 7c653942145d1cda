"""Find the tables in a sheet's rows: the header, and the titles, totals and remarks around them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from taskmill.knowledge.readers.columns import is_gap
from taskmill.knowledge.readers.dates import moment
from taskmill.knowledge.readers.numbers import number
from taskmill_planner.text import one_line

_SAMPLE = 60
_TOTAL_WORDS = (
    r"(?:grand |sub-? ?)?totals?|totale|totaal|sum|summe|gesamt(?:summe)?|insgesamt|zwischensumme"
    r"|somme|suma|итого|[合小総总]\s?[計计]|計"
)
_TOTAL = re.compile(rf"(?:{_TOTAL_WORDS}|average|mean|平均)\W*", re.IGNORECASE)
_MAYBE_TOTAL = re.compile(rf"\b(?:{_TOTAL_WORDS}|average|mean|平均)\b", re.IGNORECASE)
_YEAR = re.compile(r"(?:19|20)\d\d")
_MOST_TOTALS_CHECKED = 2000


class Row(NamedTuple):
    number: int
    cells: tuple[str, ...]

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))


@dataclass
class Layout:
    header: Sequence[str]
    body: list[Row]
    titles: list[Row] = field(default_factory=list)
    totals: list[Row] = field(default_factory=list)
    remarks: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def layouts(rows: list[Row]) -> Iterator[Layout]:
    """`rows` has no blank ones: they show as jumps in the numbers."""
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
        layout = Layout(header, [row for row in rows if row.cells != header], titles)
        if len(layout.body) < len(rows) - 1:
            layout.notes.append("Rows that repeat the header were left out.")
        _group_names(layout, rows[0])
    if len(rows[0].filled) > 1:
        _take_remarks(layout)
        _take_totals(layout)
    for left_out, what in (
        (titles, "titles"),
        (layout.totals, "totals"),
        (layout.remarks, "remarks"),
    ):
        if left_out:
            listed = ", ".join(str(row.number) for row in left_out[:8])
            more = f" and {len(left_out) - 8:,} more" if len(left_out) > 8 else ""
            layout.notes.append(f"Left out as {what}: row {listed}{more}.")
    return layout


def _kind(cell: str) -> str:
    return "" if is_gap(cell) else "number" if number(cell) else "date" if moment(cell) else "text"


def _typed_columns(rows: Sequence[Row]) -> dict[int, str]:
    """The columns that hold mostly numbers, or mostly dates."""
    found = {}
    for index in range(max((len(row.cells) for row in rows), default=0)):
        kinds = [kind for row in rows if (kind := _kind(_cell(row, index)))]
        for kind in ("number", "date"):
            if kinds.count(kind) * 2 > len(kinds):
                found[index] = kind
    return found


def _cell(row: Row, index: int) -> str:
    return row.cells[index] if index < len(row.cells) else ""


def _names_columns(row: Row, below: Sequence[Row]) -> bool:
    """Whether it is all words, with one of them above a column of numbers or dates."""
    if not all(_kind(cell) == "text" for cell in row.filled):
        return False
    return any(_cell(row, index) for index in _typed_columns(below))


def _header_index(rows: list[Row]) -> int:
    widths = sorted(len(row.filled) for row in rows)
    usual = widths[len(widths) * 3 // 4] if len(rows) > 12 else widths[-1]
    for index, row in enumerate(rows[:-1]):
        width, following = len(row.filled), rows[index + 1]
        if row.filled[0].startswith("# "):
            continue
        if width < usual and (width == 1 or row.filled[0].endswith(":")):
            if _is_corner_header(row, following):
                return index
            continue
        apart = following.number > row.number + 1 and not _names_columns(row, rows[index + 1 :])
        if width < usual and (apart or _names_columns(following, rows[index + 2 :])):
            continue
        if apart and _names_columns(following, rows[index + 2 :]):
            continue
        if width * 2 > usual or _names_columns(row, rows[index + 1 :]):
            return index
    return 0


def _is_corner_header(row: Row, following: Row) -> bool:
    """Two columns, of which only the second has a name."""
    return len(row.cells) == 2 and not row.cells[0] and _kind(_cell(following, 1)) == "number"


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    columns = _typed_columns(below)
    cells = [_cell(row, index) for index in columns]
    years = all(map(_YEAR.fullmatch, filter(None, cells[-2:])))
    if not columns or (years and not _YEAR.fullmatch(_cell(below[0], max(columns)))):
        return False
    return all(_kind(_cell(row, index)) == kind for index, kind in columns.items())


def _group_names(layout: Layout, header: Row) -> None:
    """A row of merged cells right above the header tells apart the names that repeat in it."""
    above = layout.titles[-1] if layout.titles else None
    if not above or above.number + 1 != header.number or len(above.filled) < 2:
        return
    if len(set(header.filled)) == len(header.filled) and all(header.cells):
        return
    group, names = "", []
    for index, name in enumerate(header.cells):
        group = _cell(above, index) or group
        names.append(one_line(f"{group} {name}") if name else _cell(above, index))
    layout.header = names
    layout.titles.pop()


def _end(rows: list[Row], start: int) -> int:
    """Where another table begins: after a blank row, with a header of its own."""
    columns = _typed_columns(rows[start + 1 : start + 6])
    for index in range(start + 2, len(rows) - 1):
        if rows[index].number == rows[index - 1].number + 1:
            continue
        titled = len(rows[index].filled) == 1
        header, *below = rows[index + titled : index + titled + 6]
        if len(header.filled) < 2 or header.cells == rows[start].cells:
            continue
        unlike = any(_kind(_cell(header, column)) == "text" for column in columns)
        if (unlike or titled) and _names_columns(header, below):
            return index
    return len(rows)


def _take_remarks(layout: Layout) -> None:
    """Lone cells at the end, such as a source or a count of rows."""
    body = layout.body
    first = len(body)
    while first > 1 and len(body[first - 1].filled) == 1:
        first -= 1
    columns = _typed_columns(body[: min(first, _SAMPLE)])
    for index in range(first, len(body)):
        text = body[index].filled[0]
        apart = body[index].number > body[index - 1].number + 1
        misplaced = body[index].cells.index(text) in columns
        worded = re.search(r"^[*#※(]|[:：]\s|\d+ (?:rows|records)|(?:\S+ ){4}", text)
        if _kind(text) == "text" and (apart or misplaced or worded):
            layout.body, layout.remarks = body[:index], body[index:]
            return


def _take_totals(layout: Layout) -> None:
    body: list[Row] = []
    since = checked = 0  # where the rows begin that a subtotal would add up
    for index, row in enumerate(layout.body):
        label = row.cells[0] or row.filled[0]
        last = index >= len(layout.body) - 3
        if body and (last or (checked < _MOST_TOTALS_CHECKED and _MAYBE_TOTAL.search(label))):
            checked += 1
            if _is_total(row, body, since, layout.body[index + 1 : index + 4]):
                layout.totals.append(row)
                since = len(body)
                continue
        body.append(row)
    layout.body = body


def _is_total(row: Row, above: list[Row], since: int, below: list[Row]) -> bool:
    """A firm may be called Total, so a row in the middle must also add up."""
    label = row.filled[0]
    words = [cell for cell in row.filled if _kind(cell) in ("text", "date")]
    if len(words) > 1:
        return False
    if _TOTAL.fullmatch(label) and all(_TOTAL.fullmatch(other.filled[0]) for other in below):
        return True
    unlabelled = not words and not row.cells[0] and not below and len(above) > 1
    if not unlabelled and not _MAYBE_TOTAL.search(label):
        return False
    return _adds_up(row, above[since:]) or (since > 0 and not below and _adds_up(row, above))


def _adds_up(row: Row, above: Sequence[Row]) -> bool:
    for index, cell in enumerate(row.cells):
        for decimal in ".,":
            if total := _amount(cell, decimal):
                found = sum(_amount(_cell(other, index), decimal) for other in above)
                if math.isclose(total, found, rel_tol=1e-6):
                    return True
    return False


def _amount(cell: str, decimal: str) -> float:
    found = number(cell)
    return float((found and found.value(decimal)) or 0)
