"""This module shows a table that a task has filled in as one more table for SQL."""

import json
import re
import tempfile
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

from taskmill.documents.table import Column, Table
from taskmill.store.records import TableState
from taskmill.tables.corrected_cells import CorrectedCell
from taskmill.tables.rows import StoredRows, TableRow, row_name
from taskmill_planner.cell_types import in_words, type_of
from taskmill_planner.columns import CellState, kept_name
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.types import CellValue, Finding, Grid

_MOST_ROWS_WITH_QUOTES = 40


class SqlView:
    """The rows of a table that are done, or those that are excluded.

    A cell has a value here only if it was found.
    """

    def __init__(
        self, state: TableState, rows: StoredRows, name: str, file: str, *, excluded: bool
    ) -> None:
        self.state, self.is_of_the_excluded, self.stored = state, excluded, rows
        self._name, self._file, self._total = name, file, 0
        self.columns = state.plan.columns[: 1 if excluded else None]
        self.rows: dict[str, int] = {}  # their numbers, by source
        self._kinds: dict[str, set[type]] = {name: set() for name in state.kept}  # of their values
        self._types = {column.name: type_of(column).sql_type for column in self.columns}
        self.units: dict[str, set[str]] = {
            c.name: set() for c in self.columns if type_of(c).has_units
        }
        self._has_doubts = False  # on its first column
        self._reviewed: set[str] = set()  # the columns in which a person has reviewed a cell

    def take(self, found: TableRow) -> None:
        """Count a row of the table, and list it if it belongs here."""
        self._total += 1
        if found.state != ("excluded" if self.is_of_the_excluded else "done"):
            return
        source = row_name(self.state, found.number) if self.state.has_records else found.source
        self.rows[f"{source} ({found.number})" if source in self.rows else source] = found.number
        for name, kinds in self._kinds.items():
            kinds.add(type((found.subject.entry or {})[name]))
        for column in self.columns:
            if (cell := found.cells.get(column.name)) and cell.review_state:
                self._reviewed.add(column.name)
            if cell and cell.state is CellState.FOUND:
                if sql_type := type_of(column).needs_sql_type(cell.value):
                    self._types[column.name] = sql_type
                if column.name in self.units:
                    self.units[column.name].add(cell.unit or "")
        first = found.cells.get(self.columns[0].name) if self.columns else None
        self._has_doubts |= first is not None and first.state is CellState.UNVERIFIED

    @cached_property
    def table(self) -> Table:
        types = dict.fromkeys(["source", *["row_id"] * self.state.has_records], "VARCHAR")
        types |= {kept_name(name): _type_of(kinds) for name, kinds in self._kinds.items()}
        for column in self.columns:
            types[column.name] = self._types[column.name]
            types |= {f"{column.name}_unit": "VARCHAR"} if column.name in self.units else {}
            types[f"{column.name}_state"] = "VARCHAR"
        taken = {name.lower() for name in types}
        reviews = sorted(
            f"{n}_review" for n in self._reviewed if f"{n.lower()}_review" not in taken
        )
        types |= dict.fromkeys(reviews, "VARCHAR")
        caption = f"a table of {len(self.rows):,} rows"
        if len(self.rows) < self._total:
            caption += f" out of {self._total:,}"
        if self.state.has_records:
            caption += ", one for each record. Select row_id for the quotes behind a row"
        if self.state.plan.condition:
            question = self.columns[0].question
            which = "are excluded by" if self.is_of_the_excluded else "are not excluded by"
            caption += f", which {which} the condition: {question}"
            if self._has_doubts:
                caption += f" Where {self.columns[0].name} is NULL, the answer is unverified."
        if reviews:
            caption = f"{caption.rstrip('.')}. NAME_review says that a person confirmed or "
            caption += "corrected a cell, or that their review is outdated."
        return Table(
            name=self._name,
            source=self._file,
            document="",
            sheet=" ".join(
                f"{c.name}: {c.question}"
                for c in self.columns
                if c.name != self.state.plan.condition
            ),
            caption=caption,
            rows=len(self.rows),
            columns=tuple(Column(name=name, type=kind) for name, kind in types.items()),
        )

    @cached_property
    def parquet(self) -> bytes:
        import duckdb

        types = {column.name: column.type for column in self.table.columns}
        with (
            tempfile.TemporaryDirectory(prefix="taskmill-") as folder,
            duckdb.connect(config={"threads": 1}) as database,
        ):
            source, target = Path(folder, "rows.json"), Path(folder, "rows.parquet")
            rows = self.stored.at(list(self.rows.values()), with_quotes=False)
            with source.open("w") as lines:
                records = map(partial(_record, are_records=self.state.has_records), self.rows, rows)
                lines.writelines(f"{json.dumps(record)}\n" for record in records)
            query = "FROM read_json($path, columns = $types, format = 'newline_delimited')"
            database.sql(query, params={"path": str(source), "types": types}).write_parquet(
                str(target)
            )
            return target.read_bytes()

    def mixed_units(self, code: str) -> str:
        """Return a complaint if some SQL uses numbers of different units without their units."""
        for name, units in self.units.items():
            if (
                len(units) > 1
                and is_named_in(name, re.sub(rf"(?i){re.escape(name)}_(state|review)", "", code))
                and not is_named_in(f"{name}_unit", code)
            ):
                listed = ", ".join(unit or "none" for unit in sorted(units)[:8])
                mend = f"Select, group or filter by {name}_unit too."
                return f"The values of {name} are in different units: {listed}. {mend}"
        return ""

    def quotes_behind(self, result: Grid, query: str) -> tuple[Finding, ...]:
        """Return the quotes behind a query's result, for the rows and columns that it names."""
        names = [cell for cells in result.cells for cell in cells if cell in self.rows]
        columns = [column.name for column in self.columns]
        asked = [name for name in columns if is_named_in(name, query)] or columns
        names = list(dict.fromkeys(names))[:_MOST_ROWS_WITH_QUOTES]
        rows = self.stored.at([self.rows[name] for name in names])
        found = (self._finding(name, row, asked) for name, row in zip(names, rows, strict=True))
        return tuple(finding for finding in found if finding.quotes)

    def _finding(self, name: str, found: TableRow, columns: Sequence[str]) -> Finding:
        numbering, said = Numbering(), []
        for column in columns:
            cell = found.cells[column]
            corrected = CorrectedCell(self._file, name, column, cell)
            if quotes := [corrected.quote] if cell.review == "corrected" else list(cell.quotes):
                doubt = " (unverified)" if cell.state is CellState.UNVERIFIED else ""
                value = in_words(cell.value, cell.unit) or cell.state
                if cell.reason and cell.state is CellState.FOUND and not cell.review:
                    value += f" ({cell.reason})"
                said.append(f"{column}: {value}{doubt}{numbering.cite(quotes)}")
        if found.row and found.row.names:
            name += f" (also known as {', '.join(found.row.names[1:])})"
        step = row_name(self.state, found.number)
        return Finding(task_id=step, title=name, text="; ".join(said), quotes=numbering.quotes)


def views_of(state: TableState, rows: StoredRows, name: str, file: str) -> list[SqlView]:
    """Return a table's view, followed by that of its excluded rows if it has any."""
    done = SqlView(state, rows, name, file, excluded=False)
    excluded = SqlView(state, rows, f"{name}_excluded", file, excluded=True)
    for found in rows:
        done.take(found)
        excluded.take(found)
    return [done, excluded] if excluded.rows else [done]


def is_named_in(column: str, code: str) -> bool:
    """Return whether some SQL names a column, or one of the columns that go with it."""
    return bool(
        re.search(
            rf"(?<!\w){re.escape(column)}(?:_state|_unit|_review)?(?!\w)", code, re.IGNORECASE
        )
    )


def _record(name: str, found: TableRow, *, are_records: bool) -> dict[str, CellValue]:
    record: dict[str, CellValue] = {"source": name}
    if are_records:
        record = {"source": found.source, "row_id": name}
    record |= {kept_name(key): value for key, value in (found.subject.entry or {}).items()}
    for column, cell in found.cells.items():
        if cell.state is CellState.FOUND:
            # A reader of JSON would round such a number.
            is_long = type(cell.value) is int and abs(cell.value) > 2**53
            record[column] = str(cell.value) if is_long else cell.value
            record.setdefault(f"{column}_unit", cell.unit)
        record[f"{column}_state"] = cell.state
        if (review := cell.review_state) and f"{column}_review" not in found.cells:
            record.setdefault(f"{column}_review", review)
    return record


def _type_of(types: set[type]) -> str:
    kinds = types - {type(None)}
    if kinds == {bool}:
        return "BOOLEAN"
    return "DOUBLE" if kinds and kinds <= {int, float} else "VARCHAR"
