"""This module estimates what a whole table will take, and whether the budget covers that."""

import math
from typing import NamedTuple

from taskmill.engine.budget import Share, allowance
from taskmill.store.records import Meter, Objective, StepKind, TableState
from taskmill_planner.types import Tokens

_MARGIN = 1.3  # as later rows may be longer
_OUTPUT_TOKENS_A_CELL = 60
_SECONDS_A_ROW = 15  # until one has been timed


class Whole(NamedTuple):
    tokens: int
    cost_usd: float | None
    seconds: float


def of_the_whole(objective: Objective, table: TableState, meter: Meter) -> Whole | None:
    """Estimate a table from the rows so far, and from the sizes of the files that are left."""
    left = table.count - table.worked
    if not left or (table.worked == table.failed and not table.row_size):
        return None
    has_a_price = objective.model_for(StepKind.PART).price is not None
    if table.worked == table.failed or (table.row_size and not table.size_done):
        tokens, nanodollars = _by_size_alone(objective, table, left)
    else:
        before = table.spent_before
        times = left * table.row_size / table.size_done if table.row_size else left / table.worked
        tokens = (meter.input + meter.output - before.input - before.output) * times
        nanodollars = (meter.nanodollars - before.nanodollars) * times
    return Whole(
        tokens=round(meter.input + meter.output + tokens),
        cost_usd=round((meter.nanodollars + nanodollars) / 10**9, 4) if has_a_price else None,
        seconds=round(_seconds(objective, table, meter), 1),
    )


def in_words(whole: Whole) -> str:
    dollars = "" if whole.cost_usd is None else f" and ${whole.cost_usd:,.2f}"
    return f"{whole.tokens:,} tokens{dollars}"


def shortfall(objective: Objective, table: TableState, meter: Meter) -> str:
    """Return a warning if a limit is unlikely to cover all the rows that are to be done now."""
    if table.sample or not (whole := of_the_whole(objective, table, meter)):
        return ""
    share, budget = allowance(objective, Share.WORKING), objective.budget
    limits: dict[str, tuple[float, float, float]] = {
        f"{budget.max_tokens:,} tokens": (meter.input + meter.output, share.tokens, whole.tokens)
    }
    if share.nanodollars and whole.cost_usd:
        spent, most = meter.nanodollars / 10**9, share.nanodollars / 10**9
        limits[f"${budget.max_cost:g}"] = spent, most, whole.cost_usd
    covered = {
        limit: max(0, most - spent) / (needed - spent)
        for limit, (spent, most, needed) in limits.items()
        if needed > max(spent, most)
    }
    if not covered:
        return ""
    limit = min(covered, key=covered.__getitem__)
    rows = table.worked + int(covered[limit] * (table.count - table.worked))
    whole_table = f"{table.count:,} {table.unit}s"
    return f"the limit of {limit} is likely to cover only {rows:,} of the {whole_table}"


def limits_for_the_rest(objective: Objective, table: TableState, meter: Meter) -> dict[str, str]:
    """Return the limits that must be raised, each with its new total as a user would write it."""
    needs: dict[str, float] = {"max_iterations": objective.iterations + table.count - table.worked}
    if whole := of_the_whole(objective, table, meter):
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


def _by_size_alone(objective: Objective, table: TableState, rows: int) -> tuple[float, float]:
    output = min(table.row_size // 2, _OUTPUT_TOKENS_A_CELL * len(table.plan.columns))
    output = table.row_size // 3 if table.has_records else output
    price = objective.model_for(StepKind.PART).price
    a_row = price.nanodollars(Tokens(input=table.row_size - output, output=output)) if price else 0
    return rows * table.row_size, rows * a_row


def _seconds(objective: Objective, table: TableState, meter: Meter) -> float:
    """Estimate the seconds that the whole table will take.

    At first this goes by the rows' own times, and by the clock once the slots are full.
    """
    at_once, before_s = min(objective.most_at_once, table.count), table.spent_before.ms / 1000
    if table.worked >= 2 * at_once:
        return before_s + (meter.ms / 1000 - before_s) * table.count / table.worked
    a_row_s = table.seconds / table.worked if table.seconds else _SECONDS_A_ROW
    return before_s + a_row_s * table.count / at_once


def _rounded_up(limit: str, need: float) -> str:
    if limit == "max_cost":
        return f"{math.ceil(need * 100) / 100:g}"
    if limit == "max_time":
        return f"{math.ceil(need / 60)}m"
    return str(math.ceil(need / 1000) * 1000 if limit == "max_tokens" else int(need))
