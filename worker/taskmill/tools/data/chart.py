"""This module defines the Chart tool, which draws a query's result as a PNG for the report."""

import re
from itertools import chain, count

from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from taskmill.tools.data.drawing import Kind, draw
from taskmill.tools.data.tables import LONGEST_CODE, Tables, data_tool
from taskmill_planner.types import Observation


class _Input(BaseModel):
    query: str = Field(min_length=1, max_length=LONGEST_CODE)
    kind: Kind = "bar"
    title: str = Field("", max_length=300)


def chart_tool(tables: Tables) -> BaseTool:
    def run(query: str, kind: Kind = "bar", title: str = "") -> Observation:
        drawn = tables.compute(draw, tables.named_in(query), query, kind, title, tables.most_rows)
        stem = "-".join(re.findall(r"[^\W_]+", drawn.title.lower()))[:70].strip("-")
        name = tables.save(_unused_stem(tables, stem or "chart", drawn.png), ".png", drawn.png)
        summarizes = kind in ("bar", "line") and not drawn.result.more
        passages = tables.observe(query, drawn.result).passages if summarizes else ()
        return Observation(passages=passages, written=name, lacks_glyphs=drawn.lacks_glyphs)

    description = (
        "Draw a SELECT for the report. Its columns: x, then one or more numbers; or x, a group "
        "and a number. A histogram takes one column."
    )
    return data_tool("Chart", description, _Input, run)


def _unused_stem(tables: Tables, stem: str, png: bytes) -> str:
    """Return a file stem that no different chart has taken.

    Two charts may share a title. The same chart, drawn again after a crash, keeps its name.
    """
    outputs, objective = tables.context.store.outputs, tables.context.objective
    stems = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(s for s in stems if outputs.get(objective.id, f"{s}.png") in (None, png))
