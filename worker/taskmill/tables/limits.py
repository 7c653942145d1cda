"""This module raises the limits that the user left alone, to make room for a table's rows."""

from taskmill.store.records import Budget, Objective, TableState

_TOKENS_A_ROW = 100_000
_SECONDS_A_ROW, _SECONDS_A_CELL = 60, 20
_TOKENS_A_SECOND = 50
_COLUMNS_IF_UNKNOWN = 6


def grown(objective: Objective, table: TableState, rows: int) -> Budget:
    """Return the objective's budget with room for more rows.

    The dollar limit never grows. Without one, nothing else bounds the bill, so the tokens grow only
    for a table that the user asked for, and only if no model is hosted.
    """
    budget, columns = objective.budget, len(table.plan.columns)
    tokens = max(_TOKENS_A_ROW, 2 * table.row_size)
    writing_s = table.row_size // _TOKENS_A_SECOND if table.has_records else 0
    is_free = table.is_the_users and not any(model.is_hosted for model in objective.models)
    a_row = {
        "max_iterations": 1,
        "max_tokens": tokens if is_free or budget.max_cost is not None else 0,
        "max_time": _SECONDS_A_ROW + _SECONDS_A_CELL * (columns or _COLUMNS_IF_UNKNOWN) + writing_s,
    }
    more = {n: getattr(budget, n) + rows * a_row[n] for n in a_row if n not in objective.spec}
    if "max_iterations" in more and not table.is_the_users:
        more["max_iterations"] -= 1  # so that the limit still ends an endless series of tables
    return budget.model_copy(update=more)
