"""The commonest values in each column of the table that an objective has filled in."""

from collections.abc import Sequence

from taskmill.tools.data.database import Database, Files, Rows, quoted
from taskmill.tools.data.tables import Tables
from taskmill.tools.filled_table import NAME
from taskmill_planner.columns import Column
from taskmill_planner.types import Observation

_MOST_VALUES = 8


def value_counts(tables: Tables) -> list[Observation]:
    results = tables.context.results
    if not results or not results.done:
        return []
    queries = list(map(_query, results.state.columns))
    found = tables.compute(_select_each, [NAME], queries)
    seen = map(tables.observe, queries, found)
    return list(map(_in_words, seen, results.state.columns))


def _in_words(seen: Observation, column: Column) -> Observation:
    """The query is ours, and too long to be read in a citation."""
    place = {"location": f"rows counted by {column.name}"}
    passages = tuple(passage.model_copy(update=place) for passage in seen.passages)
    return seen.model_copy(update={"passages": passages})


def _query(column: Column) -> str:
    """A cell without a value counts under its state, a date by its year, rare values as one."""
    name, state = quoted(column.name), quoted(f"{column.name}_state")
    value = {
        "bool": f"CASE {name} WHEN true THEN 'yes' WHEN false THEN 'no' END",
        "date": f"year({name})::VARCHAR",
        "number": f"rtrim(rtrim({name}::VARCHAR, '0'), '.')",
    }
    shown = value.get(column.type, f"{name}::VARCHAR")
    each = f"SELECT coalesce({shown}, replace({state}, '_', ' ')) AS v, count(*) AS n FROM {NAME}"
    ranked = f"SELECT *, row_number() OVER (ORDER BY n DESC, v) AS r FROM ({each} GROUP BY 1)"
    return (
        f"SELECT if(r <= {_MOST_VALUES}, v, '(others)') AS {name}, sum(n)::BIGINT AS \"(rows)\" "
        f"FROM ({ranked}) GROUP BY 1 ORDER BY min(r)"
    )


def _select_each(files: Files, queries: Sequence[str]) -> list[Rows]:
    database = Database(files)
    return [database.select(query) for query in queries]
