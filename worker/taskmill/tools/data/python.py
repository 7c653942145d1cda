"""This module defines the Python tool, a sandbox with limits of time and memory.

It also serves as the calculator.
"""

from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from taskmill.tools.data.sandbox import run_program
from taskmill.tools.data.tables import LONGEST_CODE, Tables, data_tool
from taskmill_planner.types import Cut, Observation

_SANDBOX = (
    "Calculate in sandboxed Python; print each result with a label. Use only figures that a "
    "source or the user gave. It has math, statistics, decimal, datetime, re, json, collections "
    "and itertools, but no numpy, pandas, files, network, yield or del, and keeps no state."
)
_QUERY = " query(sql) returns rows of the tables as a list of dicts."


class _Input(BaseModel):
    code: str = Field(min_length=1, max_length=LONGEST_CODE)


def python_tool(tables: Tables) -> BaseTool:
    def run(code: str) -> Observation:
        ran = tables.compute(
            run_program, tables.named_in(code), code, tables.seconds / 3, is_a_program=True
        )
        printed = [line for line in ran.output.splitlines() if line.strip()]
        lines = tables.fitting(printed[: tables.most_rows])
        # Blank lines keep one line from being read as the rest of the one before.
        passage = tables.passage("\n\n".join(lines), code, ran.tables)
        return Observation(
            passages=(passage,) if lines else (),
            cut=Cut(kept=len(lines), unit="lines") if len(lines) < len(printed) else None,
            error=ran.error,
        )

    return data_tool("Python", _SANDBOX + _QUERY if tables.by_name else _SANDBOX, _Input, run)
