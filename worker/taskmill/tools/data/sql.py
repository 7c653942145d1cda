"""SQL: one read-only query across the objective's tables."""

from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from taskmill.tools.data.database import select
from taskmill.tools.data.tables import LONGEST_CODE, Tables, data_tool
from taskmill.tools.filled_table import NAME
from taskmill_planner.types import Observation


class _Input(BaseModel):
    query: str = Field(min_length=1, max_length=LONGEST_CODE)


def sql_tool(tables: Tables) -> BaseTool:
    def run(query: str) -> Observation:
        result = tables.compute(select, tables.named_in(query), query, tables.most_rows)
        seen, results = tables.observe(query, result), tables.context.results
        if results and seen.rows and NAME in result.tables:
            return seen.model_copy(update={"findings": results.behind(seen.rows, query)})
        return seen

    description = "Run one DuckDB SELECT on the tables. Let it do all counting and arithmetic."
    return data_tool("SQL", description, _Input, run)
