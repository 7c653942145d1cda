"""This module turns stored tables into their public views, with their progress and what is left."""

import math
from collections.abc import Mapping, Sequence

from taskmill.engine.budget import Share
from taskmill.service import views
from taskmill.store.records import (
    Budget,
    Meter,
    Objective,
    RowCounts,
    State,
    TableState,
)
from taskmill.tables.rows import TableRow, count_rows
from taskmill_config.durations import format_duration
from taskmill_config.errors import Command
from taskmill_planner.text.strings import counted
from taskmill_planner.types import Citation, Quote, SearchExtent

_MARGIN = 1.3  # as later rows may be longer, and a call reserves more than it spends


def without_rows(objective: Objective, table: TableState, meter: Meter) -> views.Table:
    """Return a table's view without its rows, which costs the same at any size."""
    own = RowCounts(rows=table.count, done=table.done, excluded=table.excluded, failed=table.failed)
    is_summed_up = table.worked == table.count and table.task not in objective.open
    return views.Table(
        name=table.plan.name,
        task=table.task.id,
        condition=table.plan.condition or None,
        search=_search(table.extent) if table.extent else None,
        columns=[views.Column(**dict(column)) for column in table.plan.columns],
        counts=_counts(table.merged if table.merged and is_summed_up else own),
        estimate=_estimate(objective, table, meter),
        rows=[],
    )


def with_rows(
    result: views.Result, objective: Objective, stored: Mapping[str, Sequence[TableRow]]
) -> views.Result:
    """Add the rows of each table. Their citations are numbered on from the report's."""
    citations = list(result.citations)

    def cite(quote: Quote) -> int:
        citations.append(citation(len(citations) + 1, quote))
        return len(citations)

    def row(table: views.Table, found: TableRow) -> views.Row:
        cells = {
            column.name: views.Cell(
                **cell.model_dump(mode="json", exclude={"quotes"}),
                citations=list(map(cite, cell.quotes)),
            )
            for column in table.columns
            if (cell := found.cells.get(column.name))
        }
        return views.Row(
            source=found.source,
            task=objective.tables[table.task].step(found.number),
            state=found.state,
            reason=found.reason,
            input=found.subject.entry,
            cells=cells,
            other_names=list(found.row.names[1:]) if found.row else [],
        )

    tables = {}
    for table in result.tables:
        rows = stored[table.task]  # which may be a moment later than the record's counts
        filled = {
            "rows": [row(table, found) for found in rows],
            "counts": _counts(count_rows(rows)),
        }
        tables[table.task] = table.model_copy(update=filled)
    main = tables[result.table.task] if result.table else None
    changes = {"table": main, "tables": list(tables.values()), "citations": citations}
    return result.model_copy(update=changes)


def _search(extent: SearchExtent) -> views.Search:
    return views.Search(searches=extent.searches, pages=extent.pages, complete=extent.is_complete)


def _counts(counts: RowCounts) -> views.Counts:
    pending = counts.rows - counts.done - counts.excluded - counts.failed
    return views.Counts(**dict(counts), pending=pending)


def citation(number: int, quote: Quote) -> views.Citation:
    return views.Citation(**dict(Citation.of(number, quote, True)))


def progress(table: views.Table) -> str:
    counts, estimate = table.counts, table.estimate
    excluded = f", {counts.excluded:,} excluded" if table.condition else ""
    said = f"rows: {counts.done:,} of {counts.rows:,} done{excluded}, {counts.failed:,} failed"
    if estimate is None:
        return said
    left_s = max(1, round(estimate.seconds * counts.pending / counts.rows))
    return f"{said}, about {format_duration(left_s)} left"


def unfinished_table(objective: Objective) -> TableState | None:
    return next((table for table in objective.tables.values() if table.worked < table.count), None)


def how_to_go_on(objective: Objective, meter: Meter) -> tuple[str, Command] | None:
    """Return what a partial objective's tables lack, and the command that does the rest."""
    if objective.state is not State.PARTIAL:
        return None
    resume = f"taskmill resume {objective.id}"
    if table := unfinished_table(objective):
        left = table.count - table.worked
        said = f"{left:,} of its rows {'is' if left == 1 else 'are'} left."
        if whole := _estimate(objective, table, meter):
            dollars = "" if whole.cost_usd is None else f", ${whole.cost_usd:,.2f}"
            time = format_duration(max(1, round(whole.seconds)))
            said += f" All {table.count:,} would take about {whole.tokens:,} tokens{dollars}"
            said += f" and {time}."
        limits = limits_for_the_rest(objective, table, meter)
        flags = "".join(f" --{name.replace('_', '-')} {total}" for name, total in limits.items())
        return said, Command(f"Do the rest with: {resume}{flags}")
    tables = objective.tables.values()
    if objective.stop_reason in Budget.model_fields or not any(t.is_incomplete for t in tables):
        return None
    failed = counted(sum(table.failed for table in tables), "row")
    if any(table.retriable for table in tables):
        return f"{failed} failed.", Command(f"Try again with: {resume}")
    if any(table.lacks_some for table in tables):
        mend = f"Search further with: {resume}, and give it larger limits if they were the cause"
        return "The search for its rows was cut short.", Command(mend)
    mend = f"Mend them, and then use: taskmill rerun {objective.id}"
    return f"{failed} failed, as most of its files can't be read.", Command(mend)


def limits_for_the_rest(objective: Objective, table: TableState, meter: Meter) -> dict[str, str]:
    """Return the limits that must be raised, each with its new total as a user would write it."""
    needs: dict[str, float] = {"max_iterations": objective.iterations + table.count - table.worked}
    if whole := _estimate(objective, table, meter):
        room = _MARGIN / Share.WORKING.value
        needs |= {"max_tokens": whole.tokens * room, "max_time": whole.seconds * room}
        needs["max_cost"] = (whole.cost_usd or 0) * room
    if (spent := str(objective.stop_reason)) in ("max_tokens", "max_cost", "max_time"):
        needs[spent] = max(needs.get(spent, 0), 2 * getattr(objective.budget, spent))
    return {
        name: _rounded_up(name, need)
        for name, need in needs.items()
        if need > (getattr(objective.budget, name) or math.inf)
    }


def _estimate(objective: Objective, table: TableState, meter: Meter) -> views.Estimate | None:
    """Estimate the whole table from the rows so far. The clock tells once the slots are full."""
    if table.worked in (table.failed, table.count):
        return None
    times, at_once = table.count / table.worked, min(objective.budget.max_parallel, table.count)
    before = table.spent_before

    def in_all(now: int, earlier: int) -> float:
        return earlier + (now - earlier) * times

    seconds = before.ms / 1000 + table.seconds / at_once * times
    if table.worked >= 2 * at_once:
        seconds = in_all(meter.ms, before.ms) / 1000
    dollars = in_all(meter.nanodollars, before.nanodollars) / 10**9
    return views.Estimate(
        tokens=round(in_all(meter.input + meter.output, before.input + before.output)),
        cost_usd=round(dollars, 4) if objective.model.price else None,
        seconds=round(seconds, 1),
    )


def _rounded_up(limit: str, need: float) -> str:
    if limit == "max_cost":
        return f"{math.ceil(need * 100) / 100:g}"
    if limit == "max_time":
        return f"{math.ceil(need / 60)}m"
    return str(math.ceil(need / 1000) * 1000 if limit == "max_tokens" else int(need))
