"""This module shows a table that a task has filled in as one more table for SQL."""

import json
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from taskmill.documents.table import Column, Table
from taskmill.store.records import TableState
from taskmill.tables.rows import TableRow
from taskmill_planner.cell_types import type_of
from taskmill_planner.columns import CellState, kept_name
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.types import CellValue, Finding, Grid

_MOST_ROWS_WITH_QUOTES = 40


class SqlView:
    """The rows of a table that are done, or those that are excluded.

    A cell has a value here only if it was found.
    """

    def __init__(
        self, state: TableState, rows: Sequence[TableRow], name: str, file: str, *, excluded: bool
    ) -> None:
        self.state, self.is_of_the_excluded = state, excluded
        self._name, self._file, self._total = name, file, len(rows)
        self.columns = state.plan.columns[: 1 if excluded else None]
        self.rows: dict[str, TableRow] = {}  # by source
        for found in rows:
            if found.state == ("excluded" if excluded else "done"):
                source = found.source
                self.rows[f"{source} ({found.number})" if source in self.rows else source] = found

    @cached_property
    def table(self) -> Table:
        entries = [found.subject.entry or {} for found in self.rows.values()]
        types = {"source": "VARCHAR"}
        for name in self.state.kept:
            types[kept_name(name)] = _type_of([entry[name] for entry in entries])
        for column in self.columns:
            types[column.name] = type_of(column).sql_type
            types[f"{column.name}_state"] = "VARCHAR"
        caption = f"a table of {len(self.rows):,} rows"
        if len(self.rows) < self._total:
            caption += f" out of {self._total:,}"
        if self.state.plan.condition:
            question = self.columns[0].question
            which = "are excluded by" if self.is_of_the_excluded else "are not excluded by"
            caption += f", which {which} the condition: {question}"
            if any(
                found.cells[self.columns[0].name].state == "unverified"
                for found in self.rows.values()
            ):
                caption += f" Where {self.columns[0].name} is NULL, the answer is unverified."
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
            duckdb.connect() as database,
        ):
            source, target = Path(folder, "rows.json"), Path(folder, "rows.parquet")
            source.write_text("".join(f"{json.dumps(self._record(name))}\n" for name in self.rows))
            query = "FROM read_json($path, columns = $types, format = 'newline_delimited')"
            database.sql(query, params={"path": str(source), "types": types}).write_parquet(
                str(target)
            )
            return target.read_bytes()

    def behind(self, result: Grid, query: str) -> tuple[Finding, ...]:
        """Return the quotes of the cells that a query is about, for the rows that it names."""
        names = [cell for cells in result.cells for cell in cells if cell in self.rows]
        columns = [column.name for column in self.columns]
        asked = [name for name in columns if name.lower() in query.lower()] or columns
        found = (
            self._finding(name, asked)
            for name in list(dict.fromkeys(names))[:_MOST_ROWS_WITH_QUOTES]
        )
        return tuple(finding for finding in found if finding.quotes)

    def _finding(self, name: str, columns: Sequence[str]) -> Finding:
        found, numbering, said = self.rows[name], Numbering(), []
        for column in columns:
            if (cell := found.cells[column]).quotes:
                doubt = " (unverified)" if cell.state is CellState.UNVERIFIED else ""
                said.append(f"{column}: {cell.value}{doubt}{numbering.cite(cell.quotes)}")
        if found.row and found.row.names:
            name += f" (also known as {', '.join(found.row.names[1:])})"
        step = self.state.step(found.number)
        return Finding(task_id=step, title=name, text="; ".join(said), quotes=numbering.quotes)

    def _record(self, name: str) -> dict[str, CellValue]:
        found = self.rows[name]
        record: dict[str, CellValue] = {"source": name}
        record |= {kept_name(key): value for key, value in (found.subject.entry or {}).items()}
        for column, cell in found.cells.items():
            record[column] = cell.value if cell.state is CellState.FOUND else None
            record[f"{column}_state"] = cell.state
        return record


def views_of(state: TableState, rows: Sequence[TableRow], name: str, file: str) -> list[SqlView]:
    """Return a table's view, followed by that of its excluded rows if it has any."""
    views = [SqlView(state, rows, name, file, excluded=False)]
    if any(found.state == "excluded" for found in rows):
        views.append(SqlView(state, rows, f"{name}_excluded", file, excluded=True))
    return views


def _type_of(values: Sequence[CellValue]) -> str:
    kinds = {type(value) for value in values if value is not None}
    if kinds == {bool}:
        return "BOOLEAN"
    return "DOUBLE" if kinds and kinds <= {int, float} else "VARCHAR"
