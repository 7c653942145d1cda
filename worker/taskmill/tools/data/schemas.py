"""This module describes tables' columns for a model that writes queries.

It runs in an isolated process.
"""

from collections.abc import Mapping

from taskmill.documents.table import Column, Table
from taskmill.tools.data.database import Database, Files, identifier, quoted
from taskmill.tools.data.formatting import cell
from taskmill_planner.types import ColumnSchema

Columns = tuple[ColumnSchema, ...]

_MOST_COLUMNS = 60
_MOST_VALUES = 8
_VALUES_AS_A_SAMPLE = 3  # how many are shown of a column that has more than _MOST_VALUES
_LONGEST_VALUE = 30


def described_columns(files: Files, tables: Mapping[str, Table]) -> dict[str, Columns]:
    described = {}
    for name, table in tables.items():
        database = Database({name: files[name]})  # so that one table is in memory at a time
        columns = table.columns[:_MOST_COLUMNS]
        described[name] = tuple(_describe(database, quoted(name), column) for column in columns)
    return described


def bare_columns(table: Table) -> Columns:
    columns = table.columns[:_MOST_COLUMNS]
    return tuple(ColumnSchema(name=quoted(column.name), type=column.type) for column in columns)


def _describe(database: Database, table: str, column: Column) -> ColumnSchema:
    """Return the column's schema, with its commonest text values or the span of its dates.

    A model needs these to write a filter.
    """
    name, x = identifier(column.name), quoted(column.name)
    if column.type in ("DATE", "TIMESTAMP"):
        ((low, high),) = database.select(f"SELECT min({x}), max({x}) FROM {table}").rows
        span = (cell(low), cell(high)) if low else None
        return ColumnSchema(name=name, type=column.type, span=span)
    if column.type != "VARCHAR":
        return ColumnSchema(name=name, type=column.type)
    query = f"SELECT {x} FROM {table} WHERE {x} IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1"
    found = database.select(query, _MOST_VALUES)
    rows = found.rows[:_VALUES_AS_A_SAMPLE] if found.more else found.rows
    values = tuple(cell(value, _LONGEST_VALUE) for (value,) in rows)
    return ColumnSchema(name=name, type=column.type, values=values, has_more_values=found.more)
