"""This module defines the Profile tool.

The tool describes what a table holds, and the patterns in it, in sentences that can be cited.
"""

from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from taskmill.tools.data.database import BadQuery
from taskmill.tools.data.profiler import profile
from taskmill.tools.data.tables import Tables, data_tool
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.types import Chart, Cut, Observation


class _Input(BaseModel):
    table: str = Field(min_length=1, max_length=300)
    totals: bool = Field(False, description="Also add up each number, overall and by group")


def profile_tool(tables: Tables) -> BaseTool:
    def run(table: str, totals: bool = False) -> Observation:
        name = _table_name(tables, table)
        found = tables.compute(profile, [name], name, tables.by_name[name], totals)
        kept = _shared_out(tables, found.sections)
        passages = [
            tables.passage("\n".join(lines), "Profile", [name], heading)
            for heading, lines in kept.items()
            if lines
        ]
        cut = (
            Cut(kept=sum(map(len, kept.values())), unit="lines") if kept != found.sections else None
        )
        charts = tuple(Chart(**arguments) for arguments in found.charts)
        return Observation(passages=tuple(passages), charts=charts, cut=cut)

    description = "Describe a table: its columns, gaps, distributions and strongest correlations."
    return data_tool("Profile", description, _Input, run)


def _table_name(tables: Tables, given: str) -> str:
    """Return the name of the table that the model meant.

    Models give the file's name as often as the table's.
    """
    wanted = given.strip().strip('"').lower()
    if wanted in tables.by_name:
        return wanted
    names = [name for name, table in tables.by_name.items() if table.source.lower() == wanted]
    if len(names) != 1:
        raise BadQuery(f"Give one table's name. {tables.listing}")
    return names[0]


def _shared_out(tables: Tables, sections: dict[str, list[str]]) -> dict[str, list[str]]:
    """Return the sections cut to share the token limit.

    Short sections stay whole, so that many columns can't crowd out the correlations.
    """
    room, kept = tables.most_tokens, dict(sections)
    for done, heading in enumerate(sorted(sections, key=lambda h: sum(map(len, sections[h])))):
        kept[heading] = tables.fitting(sections[heading], room // (len(sections) - done))
        room -= sum(map(estimate_tokens, kept[heading]))
    return kept
