"""This module says how much a table covers, and how far its rows were looked for."""

from collections.abc import Iterable

from taskmill.store.records import TableState
from taskmill.tables.rows import TableRow, count_rows
from taskmill_planner.columns import CellState
from taskmill_planner.text.language import Phrases


def coverage_of(table: TableState, rows: Iterable[TableRow], phrases: Phrases) -> str:
    counts = count_rows(rows)
    covered = counts.done + counts.excluded
    said = [phrases.coverage.format(done=f"{covered:,}", rows=f"{counts.rows:,}")]
    if table.plan.condition:
        silent = sum(found.state == "excluded" and found.is_silent for found in rows)
        conditions = (found.cells[table.plan.condition] for found in rows if found.state == "done")
        doubted = sum(cell.state is CellState.UNVERIFIED for cell in conditions)
        numbers = {
            "met": counts.done - doubted,
            "failed": counts.excluded - silent,
            "silent": silent,
        }
        said.append(phrases.condition.format(**{k: f"{n:,}" for k, n in numbers.items()}))
        said += [phrases.doubted.format(doubted=f"{doubted:,}")] if doubted else []
    if (extent := table.extent) and (extent.searches or extent.pages or not extent.is_complete):
        said.append(phrases.searched.format(searches=extent.searches, pages=extent.pages))
        said.append(phrases.search_ends[not extent.is_complete])
    return " ".join(said)
