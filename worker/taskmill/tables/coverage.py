"""This module says how much a table covers, and how far its rows were looked for."""

from collections.abc import Iterator

from taskmill.store.records import TableState
from taskmill.tables.rows import StoredRows, count_rows
from taskmill_planner.columns import CellState, TotalCheck
from taskmill_planner.text.language import Phrases

_MOST_NAMED = 5


def coverage_of(table: TableState, rows: StoredRows, phrases: Phrases) -> str:
    counts = count_rows(rows.parts() if table.has_records else rows)
    covered = counts.done + counts.excluded
    form = phrases.records if table.has_records else phrases.coverage
    said = [form.format(done=f"{covered:,}", rows=f"{counts.rows:,}", records=f"{table.records:,}")]
    if table.plan.reads_documents and table.was_searched:
        said.append(phrases.only_searched)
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


def doubts_on_records(rows: StoredRows) -> Iterator[str]:
    """Yield a line for each document whose records may be incomplete."""
    unchecked: list[str] = []
    empty: list[str] = []
    for found in rows.parts():
        if not (reading := found.row and found.row.reading):
            continue
        if faults := [check for check in reading.checks if not check.agrees]:
            more = f"; and {len(faults) - _MOST_NAMED:,} more" if faults[_MOST_NAMED:] else ""
            said = "; ".join(map(_fault, faults[:_MOST_NAMED]))
            accepted = f" A reviewer has accepted it. {reading.note}" if reading.review else ""
            yield f"{found.source} doesn't add up: {said}{more}.{accepted}".strip()
        if not reading.checks:
            (unchecked if reading.records else empty).append(found.source)
    if unchecked:
        yield f"There is no total, count or numbering to check against in {_named(unchecked)}."
    if empty:
        yield f"No record was found in {_named(empty)}."


def _fault(check: TotalCheck) -> str:
    difference = round(check.extracted - check.printed, 10)
    figures = (check.printed, check.extracted, difference)
    has_cents = any(n % 1 for n in figures) and all(round(n, 2) == n for n in figures)
    form = ",.2f" if has_cents else ","
    said = f"is printed as {check.printed:{form}}, and the records give {check.extracted:{form}}"
    return f"the {check.what} {said} ({difference:+{form}})"


def _named(sources: list[str]) -> str:
    more = f" and {len(sources) - _MOST_NAMED:,} more" if sources[_MOST_NAMED:] else ""
    return ", ".join(sources[:_MOST_NAMED]) + more
