"""This module turns stored tables into their public views, with their progress and what is left."""

from taskmill.objectives import estimates
from taskmill.service import views
from taskmill.store.records import (
    Budget,
    Meter,
    Objective,
    RowCounts,
    State,
    TableState,
)
from taskmill_config.durations import format_duration
from taskmill_config.errors import Command
from taskmill_planner.text.strings import counted
from taskmill_planner.types import SearchExtent


def without_rows(objective: Objective, table: TableState, meter: Meter) -> views.Table:
    """Return a table's view without its rows, which costs the same at any size."""
    own = RowCounts(rows=table.count, done=table.done, excluded=table.excluded, failed=table.failed)
    if table.has_records:  # each document that is left, or that failed, has one row
        rows = table.records + table.count - table.done
        own = own.model_copy(update={"rows": rows, "done": table.records})
    is_summed_up = table.worked == table.count and table.task not in objective.open
    whole = estimates.of_the_whole(objective, table, meter)
    return views.Table(
        name=table.plan.name,
        task=table.task.id,
        condition=table.plan.condition or None,
        search=_search(table.extent) if table.extent else None,
        columns=[views.Column(**dict(column)) for column in table.plan.columns],
        counts=_counts(table.merged if table.merged and is_summed_up else own),
        estimate=views.Estimate(**whole._asdict()) if whole else None,
        rows=[],
        documents=[] if table.has_records else None,
    )


def _search(extent: SearchExtent) -> views.Search:
    return views.Search(searches=extent.searches, pages=extent.pages, complete=extent.is_complete)


def _counts(counts: RowCounts) -> views.Counts:
    pending = counts.rows - counts.done - counts.excluded - counts.failed
    return views.Counts(**dict(counts), pending=pending)


def progress(table: views.Table, state: TableState) -> str:
    counts, estimate = table.counts, table.estimate
    if state.has_records:
        counts = counts.model_copy(update={"rows": state.count, "done": state.done})
    excluded = f", {counts.excluded:,} excluded" if table.condition else ""
    said = f"{state.unit}s: {counts.done:,} of {counts.rows:,} done{excluded}"
    said += f", {counts.failed:,} failed"
    if estimate is None or not counts.done + counts.excluded:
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
        said = f"{left:,} of its {table.unit}s {'is' if left == 1 else 'are'} left."
        if whole := estimates.of_the_whole(objective, table, meter):
            dollars = "" if whole.cost_usd is None else f", ${whole.cost_usd:,.2f}"
            time = format_duration(max(1, round(whole.seconds)))
            said += f" All {table.count:,} would take about {whole.tokens:,} tokens{dollars}"
            said += f" and {time}."
        limits = estimates.limits_for_the_rest(objective, table, meter)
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
