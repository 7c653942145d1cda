"""From a stored table to the public view of it, with how far it has come and what is left."""

import math
from collections.abc import Iterable

from taskmill.engine.budget import Share
from taskmill.service import views
from taskmill.store.records import Meter, Objective, State, TableState, row_id
from taskmill.store.rows import Row, Subject
from taskmill_config.durations import format_duration
from taskmill_planner.types import Citation, Quote

_MARGIN = 1.3  # as later rows may be longer, and a call reserves more than it spends


def counted(objective: Objective, meter: Meter) -> views.Table | None:
    """Without its rows, so that it costs the same at any size."""
    if (table := objective.table) is None:
        return None
    counts = views.Counts(
        rows=table.rows, done=table.done, failed=table.failed, pending=table.rows - table.worked
    )
    return views.Table(
        columns=[views.Column(**dict(column)) for column in table.columns],
        counts=counts,
        estimate=_estimate(objective, table, meter),
        rows=[],
    )


def with_rows(result: views.Result, stored: Iterable[tuple[Subject, Row | None]]) -> views.Result:
    """The cells' citations are numbered on from the report's."""
    assert result.table is not None
    citations, rows = list(result.citations), []

    def cite(quote: Quote) -> int:
        citations.append(citation(len(citations) + 1, quote))
        return len(citations)

    for number, (subject, row) in enumerate(stored, 1):
        known = row.cells if row else {}
        cells = {
            column.name: views.Cell(
                **cell.model_dump(mode="json", exclude={"quotes"}),
                citations=list(map(cite, cell.quotes)),
            )
            for column in result.table.columns
            if (cell := known.get(column.name))
        }
        rows.append(
            views.Row(
                source=subject.source,
                task=row_id(number),
                state="pending" if row is None else "failed" if row.reason else "done",
                reason=row.reason if row else None,
                input=subject.entry,
                cells=cells,
            )
        )
    states = [row.state for row in rows]  # which may be a moment later than the record's
    counts = views.Counts(
        rows=len(rows), **{s: states.count(s) for s in ("done", "failed", "pending")}
    )
    table = result.table.model_copy(update={"rows": rows, "counts": counts})
    return result.model_copy(update={"table": table, "citations": citations})


def citation(number: int, quote: Quote) -> views.Citation:
    return views.Citation(**dict(Citation.of(number, quote, True)))


def progress(table: views.Table) -> str:
    counts, estimate = table.counts, table.estimate
    said = f"rows: {counts.done:,} of {counts.rows:,} done, {counts.failed:,} failed"
    if estimate is None:
        return said
    left_s = max(1, round(estimate.seconds * counts.pending / counts.rows))
    return f"{said}, about {format_duration(left_s)} left"


def how_to_go_on(objective: Objective, meter: Meter) -> str | None:
    """For a table that stopped short: the estimate, and the command that does the rest."""
    table = objective.table
    if table is None or objective.state is not State.PARTIAL or table.worked == table.rows:
        return None
    left = table.rows - table.worked
    said = f"{left:,} of its rows {'is' if left == 1 else 'are'} left."
    if whole := _estimate(objective, table, meter):
        dollars = "" if whole.cost_usd is None else f", ${whole.cost_usd:,.2f}"
        time = format_duration(max(1, round(whole.seconds)))
        said += f" All {table.rows:,} would take about {whole.tokens:,} tokens{dollars} and {time}."
    limits = limits_for_the_rest(objective, table, meter)
    flags = "".join(f" --{name.replace('_', '-')} {total}" for name, total in limits.items())
    return f"{said} Do the rest with: taskmill resume {objective.id}{flags}"


def limits_for_the_rest(objective: Objective, table: TableState, meter: Meter) -> dict[str, str]:
    """Those that must be raised, each with its new total as a user would write it."""
    needs: dict[str, float] = {"max_iterations": table.rows}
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
    """Of the whole table, from the rows so far. The clock tells only once the slots are full."""
    if not table.done or table.worked == table.rows:
        return None
    times, at_once = table.rows / table.worked, min(objective.budget.max_parallel, table.rows)
    seconds = meter.ms / 1000 if table.worked >= 2 * at_once else table.seconds / at_once
    return views.Estimate(
        tokens=round((meter.input + meter.output) * times),
        cost_usd=round(meter.nanodollars * times / 10**9, 4) if objective.model.price else None,
        seconds=round(seconds * times, 1),
    )


def _rounded_up(limit: str, need: float) -> str:
    if limit == "max_cost":
        return f"{math.ceil(need * 100) / 100:g}"
    if limit == "max_time":
        return f"{math.ceil(need / 60)}m"
    return str(math.ceil(need / 1000) * 1000 if limit == "max_tokens" else int(need))
