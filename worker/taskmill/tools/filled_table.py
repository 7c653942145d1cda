"""The table that an objective has filled in, as one more table for SQL."""

import json
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from taskmill.documents.table import Column, Table
from taskmill.store.records import TableState, row_id
from taskmill.store.rows import Row, Rows, Subject
from taskmill_planner.columns import CellState, CellValue, kept_name
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.types import Finding, Grid

NAME = "results"
_SQL_TYPES = {"bool": "BOOLEAN", "number": "DOUBLE", "date": "DATE"}
_MOST_ROWS_WITH_QUOTES = 40


class Results:
    """Its rows are those that are done. A value is there only if it was found."""

    def __init__(self, rows: Rows, objective_id: str, state: TableState) -> None:
        self.state = state
        self.done: dict[str, tuple[int, Subject, Row]] = {}  # by source
        self.failures: list[str] = []
        for number, (subject, row) in enumerate(rows.all(objective_id, state.rows), 1):
            if row and row.reason:
                self.failures.append(f"{subject.source}: {row.reason}")
            elif row:
                name = subject.source
                self.done[f"{name} ({number})" if name in self.done else name] = (
                    number,
                    subject,
                    row,
                )

    @cached_property
    def table(self) -> Table:
        entries = [subject.entry or {} for _, subject, _ in self.done.values()]
        types = {"source": "VARCHAR"}
        for name in self.state.kept:
            types[kept_name(name)] = _type_of([entry[name] for entry in entries])
        for column in self.state.columns:
            types[column.name] = _SQL_TYPES.get(column.type, "VARCHAR")
            types[f"{column.name}_state"] = "VARCHAR"
        asked = " ".join(f"{column.name}: {column.question}" for column in self.state.columns)
        return Table(
            name=NAME,
            source="table.csv",
            document="",
            sheet=asked,
            caption=f"{len(self.done):,} of {self.state.rows:,} rows",
            rows=len(self.done),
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
            source.write_text("".join(f"{json.dumps(self._record(name))}\n" for name in self.done))
            query = "FROM read_json($path, columns = $types, format = 'newline_delimited')"
            database.sql(query, params={"path": str(source), "types": types}).write_parquet(
                str(target)
            )
            return target.read_bytes()

    def behind(self, rows: Grid, query: str) -> tuple[Finding, ...]:
        """For the rows that a result names, the quotes of the cells that the query is about."""
        names = [cell for cells in rows.cells for cell in cells if cell in self.done]
        columns = [column.name for column in self.state.columns]
        asked = [name for name in columns if name.lower() in query.lower()] or columns
        found = (
            self._finding(name, asked)
            for name in list(dict.fromkeys(names))[:_MOST_ROWS_WITH_QUOTES]
        )
        return tuple(finding for finding in found if finding.quotes)

    def _finding(self, name: str, columns: Sequence[str]) -> Finding:
        number, _, row = self.done[name]
        numbering, said = Numbering(), []
        for column in columns:
            if (cell := row.cells[column]).quotes:
                doubt = " (unverified)" if cell.state is CellState.UNVERIFIED else ""
                said.append(f"{column}: {cell.value}{doubt}{numbering.cite(cell.quotes)}")
        return Finding(
            task_id=row_id(number), title=name, text="; ".join(said), quotes=numbering.quotes
        )

    def _record(self, name: str) -> dict[str, CellValue]:
        _, subject, row = self.done[name]
        record: dict[str, CellValue] = {"source": name}
        record |= {kept_name(key): value for key, value in (subject.entry or {}).items()}
        for column, cell in row.cells.items():
            record[column] = cell.value if cell.state is CellState.FOUND else None
            record[f"{column}_state"] = cell.state
        return record


def _type_of(values: Sequence[CellValue]) -> str:
    kinds = {type(value) for value in values if value is not None}
    if kinds == {bool}:
        return "BOOLEAN"
    return "DOUBLE" if kinds and kinds <= {int, float} else "VARCHAR"
