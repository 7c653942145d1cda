"""This module runs queries in a DuckDB that holds some tables and has no access to the host.

It is used only in an isolated process.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Files = Mapping[str, str]  # each table's name, and the path of its Parquet file
Row = tuple[Any, ...]

MOST_ROWS = 1_000_000
MEMORY_MB = 2000
_SETTINGS: dict[str, Any] = {
    "memory_limit": f"{MEMORY_MB * 2 // 3}MB",
    "threads": 1,  # so that the same query gives its rows in the same order
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
_GENERATORS = {"range", "generate_series", "unnest", "repeat", "json_each", "json_tree"}
_ABOUT_THE_HOST = {"current_setting", "getenv", "write_log"}
_ONLY_SELECT_ROWS = {"where_clause", "having", "qualify", "modifiers", "when_expr", "condition"}
_PASS_ON = {"if", "ifnull"}  # functions that may return an argument as it is
_FROM_DATA = {"COLUMN_REF", "STAR", "SUBQUERY", "WINDOW", "POSITIONAL_REFERENCE"}


class BadQuery(Exception):
    """A query that can't be run. The message is for the agent."""


class Rows(NamedTuple):
    columns: list[str]
    rows: list[Row]
    more: bool  # whether there were rows beyond these
    tables: list[str]  # the tables that the result comes from
    typed: list[int]  # the positions of columns that the model typed in, not read from a table


class Database:
    def __init__(self, files: Files) -> None:
        self._files, self._connection = files, _connect(files)

    def select(self, query: str, most: int = MOST_ROWS) -> Rows:
        import duckdb

        try:
            tree = self._parse(query)
            tables = self._sources(tree, {})
            cursor = self._connection.execute(query)
            columns = [column[0] for column in cursor.description]
            rows = cursor.fetchmany(most + 1)
        except duckdb.Error as error:
            raise BadQuery(str(error).split("\n\nLINE")[0][:600]) from None
        typed = _typed_columns(tree, len(columns))
        read = sorted(tables) if len(typed) < len(columns) else []
        return Rows(columns, rows[:most], len(rows) > most, read, typed)

    def typed_figure(self, query: str, result: Rows) -> str:
        """Return any figure of a result that the query itself gave, and that no table has."""
        given = {text for text in _constants(self._parse(query)) if re.search(r"\d", text)}
        wanted = {_as_a_number(text) for text in given} - {"0", "1", "-1"}
        shown = wanted & {_as_a_number(value) for row in result.rows for value in row}
        for name in result.tables if shown else ():
            cursor = self._connection.execute(f"FROM {quoted(name)}")
            while shown and (rows := cursor.fetchmany(10_000)):
                shown -= {_as_a_number(value) for row in rows for value in row}
        return min(shown, default="")

    def _parse(self, query: str) -> Any:
        (row,) = self._connection.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
        parsed = json.loads(row[0])
        if parsed.get("error_type") == "parser":
            raise BadQuery(f"Parser Error: {parsed['error_message'][:300]}")
        if parsed["error"] or len(parsed["statements"]) != 1:
            raise BadQuery("The tables are read-only. Give one SELECT statement.")
        return parsed["statements"][0]["node"]

    def _sources(self, node: Any, named: Mapping[str, set[str]]) -> set[str]:
        """Return the tables that a part of a query reads.

        `named` has the tables behind each WITH name.
        """
        if isinstance(node, list):
            return {table for child in node for table in self._sources(child, named)}
        if not isinstance(node, dict):
            return set()
        _check_function(node)
        if node.get("type") == "BASE_TABLE":
            return self._table(node, named)
        if "cte_name" in node:
            named = {**named, node["cte_name"].lower(): set()}
        for entry in node.get("cte_map", {}).get("map", []):
            named = {**named, entry["key"].lower(): self._sources(entry["value"], named)}
        return self._sources([child for key, child in node.items() if key != "cte_map"], named)

    def _table(self, node: dict[str, Any], named: Mapping[str, set[str]]) -> set[str]:
        name = node["table_name"].lower()
        if name in named and not node["schema_name"]:
            return named[name]
        if name not in self._files or node["schema_name"].lower() not in ("", "main"):
            raise OutOfReach(f"There is no table {node['table_name'][:80]}.")
        return {name}


class OutOfReach(BadQuery):
    pass


def select(files: Files, query: str, most: int) -> Rows:
    return Database(files).select(query, most)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def identifier(name: str) -> str:
    """Return the name as a person would write it in SQL, in quotes only if it needs them."""
    plain = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in _keywords()
    return name if plain else quoted(name)


@cache
def _keywords() -> set[str]:
    import duckdb

    listing = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category IN (?, ?)"
    with duckdb.connect() as connection:
        rows = connection.execute(listing, ["reserved", "type_function"]).fetchall()
    return {word for (word,) in rows}


def _connect(files: Files) -> "DuckDBPyConnection":
    import duckdb

    connection = duckdb.connect(config=_SETTINGS)
    for name, path in files.items():
        connection.execute(f"CREATE TABLE {quoted(name)} AS FROM read_parquet(?)", [path])
    connection.execute(
        "SET TimeZone = 'UTC'; SET python_enable_replacements = false;"
        "SET enable_external_access = false; SET lock_configuration = true"
    )
    return connection


def _check_function(node: dict[str, Any]) -> None:
    """Raise `OutOfReach` if this part of a query would read anything but the user's tables.

    DuckDB's own lock shuts out files and the network. This check also hides its settings.
    """
    if node.get("type") == "SHOW_REF" and not node.get("query"):
        raise OutOfReach("SHOW is not available.")
    makes_rows = node.get("type") == "TABLE_FUNCTION"
    name = (node["function"] if makes_rows else node).get("function_name", "").lower()
    if name in _ABOUT_THE_HOST or (makes_rows and name not in _GENERATORS):
        raise OutOfReach(f"{name}() is not available: a query can read only the user's tables.")


def _typed_columns(tree: dict[str, Any], width: int) -> list[int]:
    """Return the positions of the result's columns that don't come from the data.

    In `SELECT 6 * 7, count(*) FROM t`, the first column is only what the model typed.
    """
    if tree["type"] != "SELECT_NODE" or len(tree["select_list"]) != width:
        return []
    return [
        at
        for at, column in enumerate(tree["select_list"])
        if not any(map(_comes_from_data, _parts(column)))
    ]


def _constants(node: Any) -> Iterator[str]:
    """Yield the constants that a query can put into its result. Those that only filter don't."""
    if isinstance(node, list):
        for child in node:
            yield from _constants(child)
    elif isinstance(node, dict) and node.get("class") == "CONSTANT":
        yield node["literal"]["text"]
    elif isinstance(node, dict):
        is_a_calculation = node.get("class") == "FUNCTION" and any(
            map(_comes_from_data, _parts(node))
        )
        for key, child in node.items():
            if key not in _ONLY_SELECT_ROWS and (
                not is_a_calculation or node["function_name"] in _PASS_ON
            ):
                yield from _constants(child)


def _as_a_number(value: object) -> str:
    with suppress(ArithmeticError):
        return f"{Decimal(str(value)).normalize():f}"
    return str(value)


def _comes_from_data(part: dict[str, Any]) -> bool:
    counts = part.get("function_name", "").lower() in ("count", "count_star", "sum")
    return counts or part.get("class") in _FROM_DATA


def _parts(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _parts(child)
