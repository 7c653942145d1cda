"""This module runs a program in the Monty sandbox.

It is called in an isolated process, because a program's queries and result may be of any size.
"""

from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from taskmill.tools.data.database import BadQuery, Database, Files

_MEMORY_MB = 256
_MOST_OUTPUT = 1_000_000  # bytes
_MOST_QUERY_ROWS = 100_000


class Ran(NamedTuple):
    output: str
    error: str
    tables: list[str]  # the tables that its queries read


class _Queries:
    def __init__(self, files: Files) -> None:
        self._files = files
        self.read: set[str] = set()

    @cached_property
    def _database(self) -> Database:
        return Database(self._files)

    def query(self, sql: str) -> list[dict[str, Any]]:
        try:
            result = self._database.select(sql, _MOST_QUERY_ROWS)
        except BadQuery as problem:
            raise ValueError(str(problem)) from None
        if result.more:
            raise ValueError(f"The result has over {_MOST_QUERY_ROWS:,} rows. Aggregate in SQL.")
        self.read.update(result.tables)
        return [dict(zip(result.columns, map(_plain, row), strict=True)) for row in result.rows]


def run_program(files: Files, code: str, seconds: float) -> Ran:
    import pydantic_monty as monty

    limits: monty.ResourceLimits = {
        "max_feed_duration_secs": seconds,
        "max_memory": _MEMORY_MB * 10**6,
        "max_total_sleep_secs": 1,
    }
    queries, printed, last, error = _Queries(files), monty.CollectString(_MOST_OUTPUT), "", ""
    try:
        with monty.Monty(max_processes=1) as pool, pool.checkout(limits=limits) as session:
            value = session.feed_run(
                code, external_lookup={"query": queries.query}, print_callback=printed
            )
        last = "" if value is None else str(value)[:_MOST_OUTPUT]
    except (monty.MontyRuntimeError, monty.MontySyntaxError) as problem:
        error = f"The program failed: {problem.display()[-600:]}"
    except (monty.MontyError, ValueError) as problem:  # an integer may be too long to write out
        error = f"The program failed: {str(problem)[:600]}"
    return Ran(f"{printed.output}\n{last}", error, sorted(queries.read))


def _plain(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else value
