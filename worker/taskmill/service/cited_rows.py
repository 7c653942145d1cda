"""This module gives a result its tables' rows, with citations numbered on from the report's."""

import json
import secrets
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from itertools import count, islice
from typing import IO

from pydantic import BaseModel

from taskmill.service import views
from taskmill.store import Store
from taskmill.store.records import Objective
from taskmill.tables.rows import StoredRows, TableRow, row_name
from taskmill_planner.columns import Cell
from taskmill_planner.deliverable import Citation
from taskmill_planner.types import Quote

CitedRow = tuple[views.Row, dict[int, views.Citation]]


class CitedRows:
    def __init__(self, store: Store, objective: Objective, status: views.Result) -> None:
        self._objective, self._status = objective, status
        self._stored = {
            task: StoredRows(store, objective, table) for task, table in objective.tables.items()
        }

    def of(self, table: views.Table) -> Iterator[CitedRow]:
        """Yield one table's rows. Their citations are numbered as in the whole result."""
        numbers = self._numbers()
        for other in self._status.tables:
            rows = self._cited(other, self._stored[other.task].with_quotes(), numbers)
            if other.task == table.task:
                yield from rows
                return
            for _ in rows:
                pass

    def whole(self) -> views.Result:
        """Return the result with every row."""
        numbers = self._numbers()
        tables = {
            table.task: list(self._cited(table, self._stored[table.task].with_quotes(), numbers))
            for table in self._status.tables
        }
        return self._with(tables, {task: _counted(rows) for task, rows in tables.items()})

    def page(self, offset: int, limit: int, states: Collection[str] = ()) -> views.Result:
        """Return the result with some rows of its main table, of any state or of these."""
        if (table := self._status.table) is None:
            return self._status
        stored = self._stored[table.task]
        wanted = (found.number for found in stored if not states or found.state in states)
        rows = stored.at(list(islice(wanted, offset, offset + limit)))
        return self._with({table.task: list(self._cited(table, rows, self._numbers()))}, {})

    def as_json(self, *, in_ascii: bool) -> Iterator[str]:
        """Yield what `whole` returns as lines of JSON. Its rows wait in temporary files."""

        def add(file: IO[str], value: BaseModel) -> None:
            file.write(f"{json.dumps(value.model_dump(mode='json'), ensure_ascii=in_ascii)}\n")

        mark, numbers, counts = secrets.token_hex(16), self._numbers(), {}
        with ExitStack() as stack:
            files = {
                name: stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8"))
                for name in ("citations", *(table.task for table in self._status.tables))
            }
            for citation in self._status.citations:
                add(files["citations"], citation)
            for table in self._status.tables:
                states: Counter[str] = Counter()
                for row, cited in self._cited(
                    table, self._stored[table.task].with_quotes(), numbers
                ):
                    states[row.state] += 1
                    add(files[table.task], row)
                    for citation in cited.values():
                        add(files["citations"], citation)
                counts[table.task] = _counts(states)
            outline = self._with({}, counts).model_dump(mode="json")
            outline["citations"] = [f"{mark}citations"]
            for shown in filter(None, [outline["table"], *outline["tables"]]):
                shown["rows"] = [mark + shown["task"]]
            for line in json.dumps(outline, indent=2, ensure_ascii=in_ascii).split("\n"):
                indent, is_marked, name = line.partition(f'"{mark}')
                yield from _items(files[name.rstrip('"')], indent) if is_marked else [line]

    def documents(self, table: views.Table) -> Iterator[views.Document]:
        """Yield the documents that have been read for a table's records."""
        for found in self._stored[table.task].parts() if table.documents is not None else ():
            if reading := found.row and found.row.reading:
                yield views.Document(source=found.source, **reading.model_dump())

    def _numbers(self) -> Iterator[int]:
        return count(len(self._status.citations) + 1)

    def _cited(
        self, table: views.Table, rows: Iterable[TableRow], numbers: Iterator[int]
    ) -> Iterator[CitedRow]:
        for found in rows:
            cells: dict[str, views.Cell] = {}
            citations: dict[int, views.Citation] = {}
            for column in table.columns:
                if cell := found.cells.get(column.name):
                    own = [citation(next(numbers), quote) for quote in cell.quotes]
                    citations |= {one.n: one for one in own}
                    cells[column.name] = cell_view(cell, [one.n for one in own])
            row = views.Row(
                source=found.source,
                task=row_name(self._objective.tables[table.task], found.number),
                state=found.state,
                reason=found.reason,
                input=found.subject.entry,
                cells=cells,
                other_names=list(found.row.names[1:]) if found.row else [],
            )
            yield row, citations

    def _with(
        self, rows: dict[str, list[CitedRow]], counts: dict[str, views.Counts]
    ) -> views.Result:
        """Return the result with these rows, and counts that may be later than the record's."""
        status, citations, tables = self._status, list(self._status.citations), {}
        for table in status.tables:
            own = rows.get(table.task, [])
            citations += [citation for _, cited in own for citation in cited.values()]
            filled = {
                "rows": [row for row, _ in own],
                "counts": counts.get(table.task, table.counts),
            }
            if table.documents is not None and table.task in counts:
                filled["documents"] = list(self.documents(table))
            tables[table.task] = table.model_copy(update=filled)
        main = tables[status.table.task] if status.table else None
        changes = {"table": main, "tables": list(tables.values()), "citations": citations}
        return status.model_copy(update=changes)


def cell_view(cell: Cell, citations: list[int]) -> views.Cell:
    fields = cell.model_dump(mode="json", include=set(views.Cell.model_fields))
    return views.Cell(**fields, citations=citations)


def citation(number: int, quote: Quote) -> views.Citation:
    return views.Citation(**Citation.of(number, quote, True).model_dump())


def _counted(rows: Iterable[CitedRow]) -> views.Counts:
    return _counts(Counter(row.state for row, _ in rows))


def _counts(states: Counter[str]) -> views.Counts:
    by_state = {state: states[state] for state in ("done", "failed", "pending", "excluded")}
    return views.Counts(rows=states.total(), **by_state)


def _items(file: IO[str], indent: str) -> Iterator[str]:
    file.seek(0)
    return json_items((line.rstrip("\n") for line in file), indent)


def json_items(values: Iterable[str], indent: str) -> Iterator[str]:
    """Yield the lines within a JSON list of values that are JSON already."""
    last = None
    for value in values:
        if last is not None:
            yield f"{indent}{last},"
        last = value
    if last is not None:
        yield indent + last
