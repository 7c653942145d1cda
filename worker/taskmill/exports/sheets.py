"""This module writes a table as CSV, a row at a time, and names the columns of both its files.

Text that looks like a formula stays text.
"""

from __future__ import annotations

import codecs
import csv
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import IO, TYPE_CHECKING, Any

from taskmill.exports.cells import review_in_words
from taskmill.exports.citations import location
from taskmill.tools.data.formatting import spreadsheet_text
from taskmill_planner.cell_types import CELL_TYPES, in_words
from taskmill_planner.text.language import phrases_in
from taskmill_planner.text.strings import one_line, unused_name, visible

if TYPE_CHECKING:
    from taskmill.service.cited_rows import CitedRow
    from taskmill.service.views import Cell, Citation, Column, Row, Table

ENGLISH = phrases_in("en")  # the columns' names and the states are always in English
_LAST_NAMES = ("row_state", "row_reason", "row_review")


def write_csv(file: IO[bytes], table: Table, rows: Iterator[CitedRow]) -> None:
    """Write the table with its quotes. Rows that are excluded come last."""
    first = list(islice(rows, 1))
    names = (n for c in table.columns for n in names_of(c, "_state", "_quote", "_location"))
    header = with_last_names([*own_names(first), *names])
    file.write(codecs.BOM_UTF8)  # without the mark, Excel assumes a local encoding
    with tempfile.TemporaryFile() as rest:
        kept, excluded = (csv.writer(codecs.getwriter("utf-8")(part)) for part in (file, rest))
        kept.writerow(map(spreadsheet_text, header))
        for row, citations in chain(first, rows):
            values = own_values(row)
            for column in table.columns:
                cell = row.cells.get(column.name)
                values += [cell and cell.value, *unit_of(cell, column), *_evidence(cell, citations)]
            writer = excluded if row.state == "excluded" else kept
            writer.writerow(_for_csv(value) for value in [*values, *last_values(row)])
        rest.seek(0)
        shutil.copyfileobj(rest, file)


def own_names(rows: Sequence[CitedRow]) -> list[str]:
    """Return the names of a list's own columns, or that of the column which names each row."""
    names = (rows[0][0].input if rows else None) or ["source"]
    return [f"{name} (given)" if name in _LAST_NAMES else name for name in names]


def own_values(row: Row) -> list[Any]:
    return list(row.input.values()) if row.input else [row.source]


def names_of(column: Column, *ends: str) -> list[str]:
    return [column.name + end for end in ("", *["_unit"] * _has_units(column), *ends)]


def unit_of(cell: Cell | None, column: Column) -> list[str | None]:
    return [cell.unit if cell else None] * _has_units(column)


def with_last_names(header: list[str]) -> list[str]:
    """Add the columns about the whole row. An older table may have its own `row_review`."""
    return [*header, *(unused_name(name, header) for name in _LAST_NAMES)]


def last_values(row: Row) -> list[str]:
    """Return a row's state, why it or its cells are in doubt, and what reviewers did to them."""
    reasons = [row.reason, f"Also known as {', '.join(row.other_names)}." * bool(row.other_names)]
    missed, reviews = [], []
    for name, cell in row.cells.items():
        if cell.state == "unverified":
            reasons.append(f"{name}: {cell.reason}")
        elif cell.state == "not_stated" and cell.coverage == "searched" and not cell.review:
            missed.append(name)
        if review := review_in_words(cell, ENGLISH):
            reviews.append(f"{name}: {review}.")
    reasons.append(f"Not found by search: {', '.join(missed)}." * bool(missed))
    return [row.state, " ".join(filter(None, reasons)), " ".join(reviews)]


def place_of(citation: Citation) -> str:
    return ", ".join(filter(None, [citation.source, location(citation)]))


def _has_units(column: Column) -> bool:
    return column.type in CELL_TYPES and CELL_TYPES[column.type].has_units


def _evidence(cell: Cell | None, citations: Mapping[int, Citation]) -> list[Any]:
    if cell is None:
        return [None] * 3
    cited = [citations[n] for n in cell.citations]
    where = "; ".join(dict.fromkeys(map(place_of, cited)))
    return [cell.state, " […] ".join(one_line(c.quote) for c in cited), where]


def _for_csv(value: Any) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    value = in_words(value) if isinstance(value, list) else value
    return spreadsheet_text(visible(value)) if isinstance(value, str) else value
