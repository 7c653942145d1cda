"""Check what a caller asks of a table, and lay out its rows."""

import json
import logging
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from taskmill.documents import kinds
from taskmill.documents.extract import Listed
from taskmill.documents.sources import Gathered
from taskmill.documents.table import Table
from taskmill.objectives.column_options import require_sound
from taskmill.store.records import Budget, TableState
from taskmill.store.rows import MOST_ROWS, Row, Subject
from taskmill_config.durations import format_duration
from taskmill_config.errors import UsageError, concerning
from taskmill_planner.columns import NOT_JUDGED, Cell, Column

log = logging.getLogger("taskmill")

_TABULAR = ("delimited", "workbook", "records")
_TOKENS_A_ROW = 100_000
_SECONDS_A_ROW, _SECONDS_A_CELL = 60, 20
_COLUMNS_IF_UNKNOWN = 6


class PreviousTable(NamedTuple):
    """The table of the objective that is run again."""

    state: TableState
    rows: list[tuple[Subject, Row | None]]


def wanted_table(each: Any, columns: Sequence[Column], sample: Any) -> TableState | None:
    """With no rows yet."""
    if each not in (None, "file", "row"):
        raise UsageError(f"--each takes file or row, not {str(each)[:40]!r}.")
    is_wanted = each is not None or bool(columns)
    with concerning("sample"):
        if sample is not None and not is_wanted:
            raise UsageError("--sample tries some rows of a table. Add --each or --column.")
        if sample is not None and (type(sample) is not int or sample < 1):
            raise UsageError("--sample takes a number of rows, from 1 on.")
    if not is_wanted:
        return None
    require_sound(columns, ())
    return TableState(each=each or "file", columns=list(columns), rows=0, sample=sample)


def take_list(sources: Gathered | None) -> list[Subject]:
    """The entries of the one table among the sources, which then holds only the others."""
    from taskmill.documents.entries import entries_of
    from taskmill.documents.readers import read_files

    found: list[tuple[str, Table, Listed]] = []
    problems = []
    for name, digest in list(sources.documents.items()) if sources else ():
        suffix, _, encoding = kinds.parsed(digest)
        if sources and kinds.KINDS[suffix].reader in _TABULAR and len(found) < 2:
            (extract,) = read_files([kinds.File(sources.data[digest], suffix, encoding)])
            found += [(name, *pair) for pair in zip(extract.tables, extract.listed, strict=True)]
            problems += [f" {name}: {problem}." for problem in extract.problems]
    if not sources or not found:
        mend = "Give one CSV file, spreadsheet or JSON list with --docs."
        raise UsageError(f"--each row needs a table to work down.{''.join(problems[:3])} {mend}")
    if len(found) > 1:
        names = " and ".join(f"{name} {table.sheet}".strip() for name, table, _ in found[:2])
        mend = "Give one with --docs; put any others into an index, and name that with --index."
        raise UsageError(f"--each row works down one table, and there are several: {names}. {mend}")
    name, table, listed = found[0]
    require_few(table.rows)
    if listed.header_width and all(column.type == "VARCHAR" for column in table.columns):
        header = ", ".join(filter(None, listed.names))[:100]
        mend = "If that is an entry, put a header above it."
        log.warning('The first row of %s is taken for its header: "%s". %s', name, header, mend)
    del sources.documents[name]
    return [
        Subject(source=f"{name}, record {number}", entry=entry)
        for number, entry in enumerate(entries_of(listed), 1)
    ]


def require_few(rows: int) -> None:
    if rows > MOST_ROWS:
        raise UsageError(f"That is {rows:,} rows, and a table has {MOST_ROWS:,} at most. Split it.")


def laid_out(wanted: TableState, subjects: Sequence[Subject], *, reviewed: bool) -> TableState:
    require_few(len(subjects))
    kept = list(subjects[0].entry or ())
    sample = wanted.sample if wanted.sample and wanted.sample < len(subjects) else None
    changes = {"rows": len(subjects), "kept": kept, "sample": sample, "spread": sample or 0}
    return wanted.model_copy(update=changes | {"is_planned": bool(wanted.columns) and not reviewed})


def grown(budget: Budget, table: TableState, unset: Iterable[str]) -> Budget:
    """The limits that the user left alone grow with the rows. Dollars never do."""
    cells = len(table.columns) or _COLUMNS_IF_UNKNOWN
    a_row = {
        "max_iterations": 1,
        "max_tokens": _TOKENS_A_ROW,
        "max_time": _SECONDS_A_ROW + _SECONDS_A_CELL * cells,
    }
    more = {n: getattr(budget, n) + table.rows * a_row[n] for n in unset if n in a_row}
    return budget.model_copy(update=more)


def described(table: TableState, budget: Budget) -> str:
    dollars = "" if budget.max_cost is None else f", ${budget.max_cost:g}"
    limits = f"{budget.max_iterations:,} tasks, {budget.max_tokens:,} tokens{dollars}"
    return f"{table.rows:,} rows. Limits: {limits}, {format_duration(budget.max_time)}."


def with_known_cells(
    subjects: Sequence[Subject], columns: Sequence[Column], earlier: PreviousTable
) -> list[Subject]:
    """Each with the earlier cells whose document and column are unchanged."""
    same = {column.name for column in columns if column in earlier.state.columns}
    cells = {_identity(s): row.cells if row and row.cells else s.known for s, row in earlier.rows}
    last = {s.source: row.cells if row and row.cells else s.before for s, row in earlier.rows}
    found = []
    for subject in subjects:
        known = _usable(cells.get(_identity(subject), {}), same, subject)
        before = {} if known or subject.entry else last.get(subject.source, {})
        found.append(subject.model_copy(update={"known": known, "before": before}))
    return found


def _identity(subject: Subject) -> str:
    return subject.document or json.dumps(subject.entry)


def _usable(cells: dict[str, Cell], names: set[str], subject: Subject) -> dict[str, Cell]:
    """One that the model or the judge skipped is asked again. A file may have been renamed."""
    usable = {}
    for name, cell in cells.items():
        is_answered = cell.quotes or cell.state == "not_stated"
        if name in names and is_answered and cell.reason != NOT_JUDGED:
            quotes = [
                quote.model_copy(
                    update={"passage": quote.passage.model_copy(update={"source": subject.source})}
                )
                if subject.document
                else quote
                for quote in cell.quotes
            ]
            usable[name] = cell.model_copy(update={"quotes": tuple(quotes)})
    return usable
