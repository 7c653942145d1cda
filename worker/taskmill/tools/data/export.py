"""The ExportCSV tool saves a query's result as a file for the user."""

from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from taskmill.store.outputs import LARGEST_FILE_MB
from taskmill.tools.data.csv_writer import as_csv
from taskmill.tools.data.tables import LONGEST_CODE, Tables, data_tool
from taskmill_planner.types import Observation


class _Input(BaseModel):
    query: str = Field(min_length=1, max_length=LONGEST_CODE)
    name: str = Field("result.csv", max_length=80)


def export_tool(tables: Tables) -> BaseTool:
    def run(query: str, name: str = "result.csv") -> Observation:
        data, rows, read = tables.compute(as_csv, tables.named_in(query), query, LARGEST_FILE_MB)
        name = tables.save(name, ".csv", data)
        counted = tables.passage(f"The exported result has {rows:,} rows.", query, read)
        return Observation(passages=(counted,) if read else (), written=name)

    return data_tool("ExportCSV", "Save all rows of a SELECT as a CSV file.", _Input, run)
