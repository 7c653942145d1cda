"""This module counts the commonest values in each column of a table that a task filled in."""

from collections.abc import Sequence

from taskmill.store.records import TableState
from taskmill.tools.data.database import Database, Files, Rows, quoted
from taskmill.tools.data.tables import Tables
from taskmill_planner.cell_types import type_of
from taskmill_planner.types import Column, Observation

_MOST_VALUES = 8


def value_counts(tables: Tables, table: TableState) -> list[Observation]:
    """Return the commonest values of each column, over the rows that are done.

    If no row is done, the excluded rows are counted.
    """
    for name, view in tables.filled.items():
        if view.state is table and view.rows:
            queries = [_query(name, column) for column in view.columns]
            found = tables.compute(_select_each, [name], queries)
            return list(map(_in_words, map(tables.observe, queries, found), view.columns))
    return []


def _in_words(seen: Observation, column: Column) -> Observation:
    """Replace the query in a result's location, as it is too long to read in a citation."""
    heading = f"{column.name}: {column.question}"
    place = {"location": f"rows counted by {column.name}", "heading": heading}
    passages = tuple(passage.model_copy(update=place) for passage in seen.passages)
    return seen.model_copy(update={"passages": passages})


def _query(table: str, column: Column) -> str:
    """Return the query that counts a column. A cell without a value counts under its state."""
    name, state = quoted(column.name), quoted(f"{column.name}_state")
    value = type_of(column).counted_as.format(name)
    if type_of(column).has_units:
        unit = quoted(f"{column.name}_unit")
        value += f" || coalesce(' ' || {unit}, '')"
    shown = f"coalesce({value}, replace({state}, '_', ' '))"
    each = f"SELECT {shown} AS v, count(*) AS n FROM {quoted(table)}"
    ranked = f"SELECT *, row_number() OVER (ORDER BY n DESC, v) AS r FROM ({each} GROUP BY 1)"
    return (
        f"SELECT if(r <= {_MOST_VALUES}, v, '(others)') AS {name}, sum(n)::BIGINT AS \"(rows)\" "
        f"FROM ({ranked}) GROUP BY 1 ORDER BY min(r)"
    )


def _select_each(files: Files, queries: Sequence[str]) -> list[Rows]:
    database = Database(files)
    return [database.select(query) for query in queries]
