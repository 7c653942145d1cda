"""This module arranges a deliverable as a memo, which the Word file and the HTML page both show."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from markdown_it.token import Token

from taskmill.exports import cells
from taskmill.exports.citations import shortened
from taskmill.exports.markdown import cited_in, phrases_of
from taskmill.exports.markup import parsed
from taskmill.store.outputs import MAIN_TABLE
from taskmill_planner.cell_types import in_words
from taskmill_planner.text.language import Phrases
from taskmill_planner.text.strings import escaped, one_line, shorten

if TYPE_CHECKING:
    from taskmill.service.views import Cell, Citation, Column, Result, Row, Table

MOST_ROWS = 100
STATES_SHOWN = ("done", "failed", "pending")
_MOST_COLUMNS = 12
_LONGEST_TITLE = 90  # in Latin letters
_LONGEST_CELL = 400  # characters


class Entry(NamedTuple):
    """A cell of the result table, in words."""

    text: str
    remark: str = ""  # its doubt, or what a reviewer did
    standing: cells.Standing | None = None
    is_absent: bool = False  # the text only says why there is no value


class Excerpt(NamedTuple):
    """The result table, or its first part."""

    header: list[str]
    numeric: list[bool]  # for each column
    rows: list[list[Entry]]
    caption: str


class Memo(NamedTuple):
    title: str
    text: Result  # whose `report` is the text under the title
    table: Excerpt | None
    checks: Result  # whose `report` says how the claims fared
    citations: list[Citation]
    phrases: Phrases


def memo_of(
    result: Result, topic: str, checks: str, table: Table | None, names: Mapping[str, str]
) -> Memo:
    """Return a result's memo.

    `topic` is the objective that the report answers, and `checks` the part of the report that goes
    with the evidence. `table` has its first rows, and `names` the short names of their files.
    """
    phrases, report = phrases_of(result), result.report or ""
    if checks and checks in report:
        before, _, after = report.rpartition(checks)
        report = before + after
    else:
        checks = ""
    markup = {path: escaped(name) for path, name in result.short_names.items()}
    markup |= {escaped(path): name for path, name in markup.items()}

    def part(text: str) -> Result:
        return result.model_copy(update={"report": shortened(text, markup)})

    title, text = _titled(part(report))
    is_short = cells.width_of(topic) <= _LONGEST_TITLE and "\n" not in topic.strip()
    title = title or (one_line(topic).removesuffix(".") if is_short else phrases.title)
    excerpt = _excerpt(table, names, phrases) if table and table.rows and table.columns else None
    return Memo(title, text, excerpt, part(checks), cited_in(result, None), phrases)


def _titled(result: Result) -> tuple[str, Result]:
    """Return the report's title, if it has a short one that cites nothing, and the rest of it."""
    tokens = parsed(result)
    tops = [
        at for at, token in enumerate(tokens) if (token.type, token.tag) == ("heading_open", "h1")
    ]
    if len(tops) != 1 or tokens[tops[0]].level:
        return "", result
    inline: list[Token] = tokens[tops[0] + 1].children or []
    title = one_line("".join(token.content for token in inline))
    is_a_claim = any(token.type in ("citation", "unverified") for token in inline)
    if is_a_claim or cells.width_of(title) > _LONGEST_TITLE:
        return "", result
    lines = (result.report or "").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    start, end = tokens[tops[0]].map or (0, 0)
    return title, result.model_copy(update={"report": "\n".join(lines[:start] + lines[end:])})


def _excerpt(table: Table, names: Mapping[str, str], phrases: Phrases) -> Excerpt:
    rows = table.rows[:MOST_ROWS]
    telling = [column for column in table.columns if not _goes_without_saying(column, table)]
    columns = telling[:_MOST_COLUMNS]
    by_column = [[_first_entry(row, names, phrases) for row in rows]]
    header = [_heading(next(iter(rows[0].input or [""])))]
    for column in columns:
        found = [row.cells.get(column.name) for row in rows]
        padded = cells.shared_decimals(found)
        units = {cell.unit for cell in found if cell and cell.value is not None}
        unit = units.pop() if len(units) == 1 else None  # which the header then gives
        header.append(_heading(column.name) + f" ({unit})" * bool(unit))
        by_column.append([_entry(cell, padded, unit, phrases) for cell in found])
    total, said = table.counts.rows - table.counts.excluded, []
    if len(rows) < total:
        said.append(phrases.first_rows.format(shown=len(rows), rows=f"{total:,}"))
    if len(columns) < len(telling):
        said.append(phrases.first_columns.format(shown=len(columns), columns=len(telling)))
    said.append(phrases.whole_table.format(file=f"{MAIN_TABLE}.xlsx"))
    return Excerpt(
        header=header,
        numeric=[False, *(column.type == "number" for column in columns)],
        rows=[list(row) for row in zip(*by_column, strict=True)],
        caption=" ".join(said),
    )


def _heading(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")


def _goes_without_saying(column: Column, table: Table) -> bool:
    """Return whether this is the condition, and every row that is shown plainly meets it."""
    found: Sequence[Cell | None] = [row.cells.get(column.name) for row in table.rows]
    return column.name == table.condition and not any(map(cells.standing, found))


def _first_entry(row: Row, names: Mapping[str, str], phrases: Phrases) -> Entry:
    name = in_words(next(iter(row.input.values()))) if row.input else row.source
    name = shorten(names.get(name, name), _LONGEST_CELL)
    pending, failed = phrases.row_states
    if row.state == "done":
        return Entry(name)
    return Entry(name, failed if row.state == "failed" else pending, "doubted")


def _entry(
    cell: Cell | None, padded: Mapping[str | None, int], said_above: str | None, phrases: Phrases
) -> Entry:
    if cell is None:
        return Entry("")
    text = cells.value_in_words(cell, phrases, padded.get(cell.unit, 0))
    text = text.removesuffix(f" {said_above}") if said_above else text
    remarks = [
        phrases.unverified * (cell.state == "unverified"),
        cells.review_in_words(cell, phrases),
    ]
    remark = shorten("; ".join(filter(None, remarks)), _LONGEST_CELL)
    return Entry(shorten(text, _LONGEST_CELL), remark, cells.standing(cell), cell.value is None)
