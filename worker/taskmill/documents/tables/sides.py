"""This module parts the tables that stand side by side on a sheet."""

from collections.abc import Iterator

from taskmill.documents.tables.cells import Row


def side_by_side(rows: list[Row]) -> Iterator[list[Row]]:
    """Yield the rows of each table, from left to right.

    An empty column may be just a spacer within one table. It parts two only if each has two
    columns or more, and they differ in the rows that they fill or share the name of a column.
    """
    filled = sorted({at for row in rows for at, cell in enumerate(row.cells) if cell})
    for count in range(2, len(filled) - 1):
        if (start := filled[count]) == filled[count - 1] + 1:
            continue
        left, right = _side(rows, slice(start)), _side(rows, slice(start, None))
        if _are_apart(left, right):
            yield left
            yield from side_by_side(right)
            return
    yield rows


def _side(rows: list[Row], columns: slice) -> list[Row]:
    start = columns.start or 0
    cut = (
        Row(
            row.number,
            row.cells[columns],
            row.shown[columns],
            tuple(range(s.start - start, s.stop - start) for s in row.spans if s.start >= start),
            row.is_bold,
        )
        for row in rows
    )
    return [row for row in cut if any(row.cells)]


def _are_apart(left: list[Row], right: list[Row]) -> bool:
    wide = [[row for row in side if len(row.filled) > 1] for side in (left, right)]
    if min(map(len, wide)) < 2:
        return False
    (first, *_, last), (other_first, *_, other_last) = wide
    has_a_key = all(row.cells[0] for row in right)
    shares_a_key = first.filled[0] == other_first.filled[0]
    is_offset = (first.number, last.number) != (other_first.number, other_last.number)
    return has_a_key and (shares_a_key or is_offset)
