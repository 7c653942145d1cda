"""The SQL tool runs one read-only query across the objective's tables."""

from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from taskmill.tools.data.database import select
from taskmill.tools.data.tables import LONGEST_CODE, Tables, data_tool
from taskmill_planner.types import Observation


class _Input(BaseModel):
    query: str = Field(min_length=1, max_length=LONGEST_CODE)


def sql_tool(tables: Tables) -> BaseTool:
    def run(query: str) -> Observation:
        result = tables.compute(select, tables.named_in(query), query, tables.most_rows)
        seen = tables.observe(query, result)
        views = [tables.filled[name] for name in result.tables if name in tables.filled]
        behind = [
            found for view in views if seen.rows for found in view.quotes_behind(seen.rows, query)
        ]
        return seen.model_copy(update={"findings": tuple(behind)})

    description = "Run one DuckDB SELECT on the tables. Let it do all counting and arithmetic."
    return data_tool("SQL", description, _Input, run)
