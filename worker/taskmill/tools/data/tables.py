"""This module gives tools an objective's tables, runs their work, and reports its results."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from langchain_core.tools import BaseTool
from pydantic import BaseModel

from taskmill.documents.table import Table
from taskmill.local.isolation import Killed, WarmProcesses, isolated
from taskmill.store.outputs import BadOutput
from taskmill.tables.sql_view import is_named_in
from taskmill.tools.built_in import built_in
from taskmill.tools.context import ToolContext
from taskmill.tools.data.database import MEMORY_MB, BadQuery, OutOfReach, Rows
from taskmill.tools.data.formatting import row_line, table_cell
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.text.strings import clean, one_line, unused_name
from taskmill_planner.types import CALCULATION, Cut, Grid, Observation, Passage

T = TypeVar("T")

LONGEST_CODE = 20_000  # characters
_LONGEST_RUN_S = 60
_MOST_NAMED = 40
_WARM = WarmProcesses()
_LONGEST_LOCATION = 400


class Tables:
    def __init__(self, context: ToolContext) -> None:
        self.context = context
        uploaded = map(context.library.tables, context.objective.collections)
        views = {view.table: view for view in context.filled}
        self.by_name = _uniquely_named(chain(views, *uploaded))
        self.filled = {name: views[table] for name, table in self.by_name.items() if table in views}
        window = context.limits.window_tokens
        self.most_rows = max(10, min(window // 200, 200))
        self.most_tokens = context.limits.table_tokens
        # Ahead of the engine's own deadline, which would leave the process running.
        self.seconds = min(_LONGEST_RUN_S, context.settings.tool_timeout * 0.9)

    def named_in(self, code: str) -> list[str]:
        """Return the tables that some code names. It is refused if it would mix units."""
        lowered = code.lower()
        names = [n for n in self.by_name if re.search(rf"(?<!\w){re.escape(n)}(?!\w)", lowered)]
        for view in filter(None, map(self.filled.get, names)):
            if complaint := view.mixed_units(code):
                raise BadQuery(complaint)
        return names

    def compute(
        self,
        function: Callable[..., T],
        names: Iterable[str],
        *arguments: Any,
        is_a_program: bool = False,
    ) -> T:
        """Call `function(files, *arguments)` in a process that is given only these tables.

        A program that a model wrote gets a new process, and anything else a warm one.
        """
        call = isolated if is_a_program else _WARM.call
        with TemporaryDirectory(prefix="taskmill-") as folder:
            files = {name: f"{folder}/{number}.parquet" for number, name in enumerate(names)}
            for name, path in files.items():
                Path(path).write_bytes(self._data(name))
            try:
                return call(function, files, *arguments, seconds=self.seconds, memory_mb=MEMORY_MB)
            except OutOfReach as problem:
                raise BadQuery(f"{problem} {self.listing}") from None
            except Killed as why:
                raise BadQuery(f"It was stopped, as it {why}. Ask for less.") from None

    def _data(self, name: str) -> bytes:
        if name in self.filled:
            return self.filled[name].parquet
        return self.context.library.table_data(self.by_name[name])

    @property
    def listing(self) -> str:
        names = list(self.by_name)
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        return f"The tables are: {', '.join(names[:_MOST_NAMED]) or 'none'}{more}."

    def save(self, name: str, extension: str, data: bytes) -> str:
        name = name.strip().removesuffix(extension) + extension
        if any(name == view.table.source for view in self.filled.values()):
            raise BadOutput(f"The user gets a table as {name} already. Give another name.")
        self.context.store.outputs.put(self.context.objective.id, name, data)
        return name

    def fitting(self, lines: Sequence[str], tokens: int | None = None) -> list[str]:
        """Return the first lines that fit whole, as a cut figure would be a wrong one."""
        room, kept = tokens or self.most_tokens, []
        for line in lines:
            room -= estimate_tokens(line)
            if room < 0:
                break
            kept.append(line)
        return kept

    def passage(self, text: str, code: str, read: Sequence[str], heading: str = "") -> Passage:
        """Return a result as a passage. Its location is the code, so that a reader can check it."""
        sources = dict.fromkeys(self.by_name[name].source for name in read)
        captions = [self.by_name[name].caption for name in read]  # a caption may give the scale
        captions += [  # a column's name, such as q2, may not say what it means
            f"{column.name}: {column.question}"
            for view in filter(None, map(self.filled.get, read))
            for column in view.columns
            if column.name != view.state.plan.condition and _is_asked_for(column.name, code)
        ]
        shown = one_line(code)
        if len(shown) > _LONGEST_LOCATION:
            shown = f"{shown[:_LONGEST_LOCATION]}…"
        return Passage(
            source=", ".join(sources) or CALCULATION,
            text=clean(text),
            heading=heading or "; ".join(dict.fromkeys(filter(None, captions))),
            location=shown,
            code=code,
            reads_data=bool(read),
        )

    def observe(self, query: str, result: Rows) -> Observation:
        if not result.tables:  # rows shown earlier would vouch for almost any small operand
            return Observation(error="Not evidence: the result must come from the tables.")
        if not result.rows:
            return Observation(passages=(self.passage("No rows match.", query, result.tables),))
        typed = [at for at in result.typed if not _is_label(result.rows[0][at])]
        kept = [at for at in range(len(result.columns)) if at not in typed]
        columns = tuple(table_cell(result.columns[at]) for at in kept)
        cells = [tuple(table_cell(row[at]) for at in kept) for row in result.rows]
        lines = self.fitting([row_line(zip(columns, row, strict=True)) for row in cells])
        was_cut = result.more or len(lines) < len(cells)
        passage = self.passage("\n".join(lines), query, result.tables)
        by_line = {"line_locations": ("",) * len(lines)}  # so a row of any length is one quote
        return Observation(
            passages=(passage.model_copy(update=by_line),) if lines else (),
            rows=Grid(columns=columns, cells=tuple(cells[: len(lines)])),
            typed_columns=tuple(result.columns[at] for at in typed),
            cut=Cut(kept=len(lines), unit="rows") if was_cut else None,
        )


def data_tool(
    name: str, description: str, schema: type[BaseModel], function: Callable[..., Observation]
) -> BaseTool:
    def call(**arguments: Any) -> Observation:
        try:
            return function(**arguments)
        except (BadQuery, BadOutput) as problem:
            return Observation(error=clean(f"{name} failed. {problem}"))

    return built_in(name, description, schema, call)


def _is_asked_for(column: str, code: str) -> bool:
    return is_named_in(column, code) or bool(re.search(r"(?i)^\s*from|select\s+\*", code))


def _is_label(value: object) -> bool:
    return isinstance(value, str) and any(map(str.isalpha, value))


def _uniquely_named(tables: Iterable[Table]) -> dict[str, Table]:
    """Return tables by name, renaming those that share one across collections."""
    distinct = list(dict.fromkeys(tables))
    own = {table.name for table in distinct}
    named: dict[str, Table] = {}
    for table in distinct:
        name = table.name
        if name in named:  # its new name must not be one that a later table has
            name = unused_name(name, own | named.keys())
        named[name] = table
    return named
