"""A line that tells a model how to query a table. It is made in an isolated process."""

from collections.abc import Mapping

from taskmill.documents.table import Column, Table
from taskmill.tools.data.database import Database, Files, identifier, quoted
from taskmill.tools.data.formatting import cell

_MOST_COLUMNS = 60
_MOST_VALUES = 8
_LONGEST_VALUE = 30


def schemas(files: Files, tables: Mapping[str, Table]) -> dict[str, str]:
    """Each table's columns. One table is in memory at a time."""
    return {
        name: _columns(Database({name: files[name]}), name, table) for name, table in tables.items()
    }


def bare_schema(table: Table) -> str:
    return ", ".join(f"{quoted(c.name)} {c.type}" for c in table.columns[:_MOST_COLUMNS])


def _columns(database: Database, name: str, table: Table) -> str:
    shown = [
        f"{identifier(column.name)} {column.type}{_examples(database, quoted(name), column)}"
        for column in table.columns[:_MOST_COLUMNS]
    ]
    return ", ".join(shown + ["…"] * (len(table.columns) > _MOST_COLUMNS))


def _examples(database: Database, table: str, column: Column) -> str:
    """A filter needs the spelling of a category, and the span of the dates."""
    x = quoted(column.name)
    if column.type in ("DATE", "TIMESTAMP"):
        ((low, high),) = database.select(f"SELECT min({x}), max({x}) FROM {table}").rows
        return f" [{cell(low)} to {cell(high)}]" if low else ""
    if column.type != "VARCHAR":
        return ""
    commonest = (
        f"SELECT {x} FROM {table} WHERE {x} IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1"
    )
    found = database.select(commonest, _MOST_VALUES)
    values = [cell(v, _LONGEST_VALUE).replace("'", "''") for (v,) in found.rows]
    listed = [f"'{value}'" for value in values]
    return f" [{', '.join([*listed[:3], '…'] if found.more else listed)}]"
