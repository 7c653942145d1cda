"""This module turns rows of cells into tables.

The rows become passages for reading and search, and Parquet for SQL.
"""

import csv
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import zip_longest
from operator import itemgetter
from pathlib import Path
from typing import Any

from taskmill.documents.decoding import Unreadable
from taskmill.documents.extract import Extract, Listed, joined
from taskmill.documents.table import Column, Table
from taskmill.documents.tables.cells import Row
from taskmill.documents.tables.columns import Habits, Typed, habits_of, typed
from taskmill.documents.tables.layout import Layout, layouts
from taskmill.documents.tables.rows import line_passages, row_lines
from taskmill.documents.tables.sides import side_by_side
from taskmill_config.errors import SetupError
from taskmill_planner.text.strings import one_line, unused_name
from taskmill_planner.types import Passage

MOST_ROWS = 1_048_576  # as many as a spreadsheet holds
MOST_COLUMNS = 1000
MOST_CELLS = 30_000_000
SEARCHED_ROWS = 200_000
SEARCHED_CELLS = 2_000_000
_MOST_LISTED_ROWS = 200_000  # the most rows that --each row works through
_LONGEST_TITLE = 200


def numbered(rows: Iterable[Sequence[str]]) -> list[Row]:
    """Return the rows that aren't blank, with the numbers that a spreadsheet shows beside them."""
    found: list[Row] = []
    widest = 0
    for number, row in enumerate(rows, 1):
        cells = tuple(map(sys.intern, map(str.strip, row)))  # interned because most values repeat
        if not any(cells):
            continue
        found.append(Row(number, cells))
        widest = max(widest, len(cells))
        if len(found) > MOST_ROWS:
            raise Unreadable(f"it has over {MOST_ROWS:,} rows; split it")
        if len(found) * widest > MOST_CELLS:
            raise Unreadable(f"it has over {MOST_CELLS:,} cells; split it")
        if len(cells) > MOST_COLUMNS and any(cells[MOST_COLUMNS:]):
            raise Unreadable(f"it has over {MOST_COLUMNS:,} columns; split it")
    return found


def read_sheet(rows: list[Row], habits: Habits, sheet: str = "") -> Extract:
    return joined(
        read_table(layout, habits, sheet) for side in side_by_side(rows) for layout in layouts(side)
    )


def read_table(layout: Layout, habits: Habits, sheet: str = "", unit: str = "row") -> Extract:
    if not layout.body:
        return Extract(passages=tuple(_passages(layout, [], sheet, unit)))
    table, parquet = sql_table(layout, habits, sheet, unit)
    names = _unique(_header(layout))
    problem = f"only SQL covers the {unit}s after the first {_searched(names):,}"
    problems = (f"{sheet}: {problem}" if sheet else problem,) * (
        len(layout.body) > _searched(names)
    )
    passages = tuple(_passages(layout, names, sheet, unit))
    return Extract(
        passages=passages,
        tables=(table,),
        parquet=(parquet,),
        listed=(listed(layout),),
        problems=problems,
    )


def listed(layout: Layout) -> Listed:
    body = layout.body if len(layout.body) <= _MOST_LISTED_ROWS else ()
    rows = {row.number: row.shown or row.cells for row in body}
    return Listed(_unique(_header(layout)), rows, len(layout.header))


def sql_table(layout: Layout, habits: Habits, sheet: str, unit: str = "row") -> tuple[Table, bytes]:
    """Return the table's description, and its rows as Parquet."""
    header = _header(layout)
    names, columns = _unique(header), _columns(layout, len(header))
    kept = {name: cells for name, cells in zip(names, columns, strict=True) if name}
    habits = habits_of(list(kept.values()), habits)
    types = {
        name: typed(cells, habits, partial(_place, layout, cells, unit))
        for name, cells in kept.items()
    }
    notes = [*layout.notes, *_naming_notes(layout, header, names, columns, unit)]
    notes += [f"{name}: {note}." for name, found in types.items() for note in found.notes]
    table = Table(
        name="",
        source="",
        document="",
        sheet=sheet,
        caption=_title(layout),
        rows=len(layout.body),
        columns=tuple(Column(name=name, type=found.type) for name, found in types.items()),
        notes=tuple(notes),
    )
    return table, _parquet(kept, types)


def _header(layout: Layout) -> list[str]:
    """Return each column's name. Only an unnamed column that is wholly empty gets no name."""
    given = [one_line(name) for name in layout.header]
    given += [""] * (max(len(row.cells) for row in layout.body) - len(given))
    return [
        name or (f"column_{at + 1}" if any(row.cell(at) for row in layout.body) else "")
        for at, name in enumerate(given)
    ]


def _columns(layout: Layout, width: int) -> list[tuple[str, ...]]:
    rows = [row.cells + ("",) * (width - len(row.cells)) for row in layout.body]
    return [tuple(map(itemgetter(index), rows)) for index in range(width)]


def _unique(header: list[str]) -> list[str]:
    """Return the names made unique regardless of case, because SQL ignores the case of names."""
    taken: set[str] = set()
    names = []
    for given in header:
        unused = unused_name(given.lower(), taken) if given else ""
        taken.add(unused)
        names.append(given + unused.removeprefix(given.lower()))
    return names


def _naming_notes(
    layout: Layout, header: list[str], names: list[str], columns: list[tuple[str, ...]], unit: str
) -> Iterator[str]:
    for index, (given, name) in enumerate(zip(header, names, strict=True)):
        if given != name:
            yield f"{name}: the header has {given} more than once."
        elif name and layout.header and index >= len(layout.header):
            place = _place(layout, columns[index], unit, next(filter(None, columns[index])))
            yield f"{name}: {place} has more cells than the header, so its values may be shifted."


def _place(layout: Layout, cells: Sequence[str], unit: str, value: str) -> str:
    return f"{unit} {layout.body[cells.index(value)].number}"


def _searched(names: list[str]) -> int:
    return min(SEARCHED_ROWS, SEARCHED_CELLS // max(1, sum(map(bool, names))))


def _passages(layout: Layout, names: list[str], sheet: str, unit: str) -> Iterator[Passage]:
    most = _searched(names)
    labels = [f"{name} {given}" for name, given in zip_longest(names, layout.units, fillvalue="")]
    if labels and layout.header and not layout.header[0]:  # a column of row labels needs no name
        labels[0] = ""
    rows = [(row, labels) for row in (*layout.body[:most], *layout.totals[-most:])]
    rows += [(row, []) for row in (*layout.titles, *layout.remarks[:most])]
    rows.sort(key=lambda pair: pair[0].number)
    lines = [
        line
        for row, by in rows
        for line in row_lines(f"{unit} {row.number}", by, row.shown or row.cells)
    ]
    lines = lines if layout.body else [*lines, *row_lines("header", [], layout.header)]
    return line_passages(lines, _title(layout), sheet)


def _title(layout: Layout) -> str:
    """Return the table's title lines, joined and cut to length.

    The last lines are kept, because they are the likeliest to give the scale.
    """
    lines = [one_line(" ".join(filter(None, row.shown or row.cells))) for row in layout.titles]
    while len(lines) > 1 and len(" > ".join(lines)) > _LONGEST_TITLE:
        lines.pop(0)
    return " > ".join(lines)[:_LONGEST_TITLE]


def _parquet(columns: dict[str, tuple[str, ...]], types: dict[str, Typed]) -> bytes:
    standard = [
        map(types[name].changes.get, cells, cells) if types[name].changes else cells
        for name, cells in columns.items()
    ]
    with tempfile.TemporaryDirectory(prefix="taskmill-") as folder:
        source, target = Path(folder, "rows.csv"), Path(folder, "rows.parquet")
        with source.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
            writer.writerows(zip(*standard, strict=True))
        rows = _database().sql(
            "FROM read_csv($path, columns = $columns, header = false, auto_detect = false,"
            " delim = ',', quote = '\"', escape = '\"', new_line = '\\n')",
            params={"path": str(source), "columns": {n: t.type for n, t in types.items()}},
        )
        _write(rows, target)
        return target.read_bytes()


def _write(rows: Any, target: Path) -> None:
    """Write rows as Parquet. Both files are ours, so a failure to use them isn't the document's."""
    import duckdb

    try:
        rows.write_parquet(str(target), compression="zstd")
    except duckdb.IOException as error:
        mend = "Free some space there, or set TMPDIR."
        raise SetupError(f"The temporary folder can't be used ({error}). {mend}") from None


@cache
def _database() -> Any:
    """Return the one DuckDB connection that all conversions share.

    Connecting takes longer than converting most tables, and a report may have hundreds.
    """
    import duckdb

    return duckdb.connect(config={"threads": 2, "temp_directory": ""})
