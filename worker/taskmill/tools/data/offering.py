"""Which of these tools a task is offered."""

import re

from langchain_core.tools import BaseTool

from taskmill.tools.data.chart import chart_tool
from taskmill.tools.data.export import export_tool
from taskmill.tools.data.profile import profile_tool
from taskmill.tools.data.python import python_tool
from taskmill.tools.data.sql import sql_tool
from taskmill.tools.data.tables import Tables
from taskmill_planner.text.language import language_of

_ARITHMETIC = re.compile(
    r"\d\s?(?:[+*/×÷^%]|\s-\s|(?:times|plus|minus|divided|percent)\b)|\b(?:calculate|compute)\b",
    re.IGNORECASE,
)
_QUANTITIES = re.compile(
    r"\d|\bhow (?:many|much|long|old|far)\b|\b(?:calculat|comput|total|sum\b|average|mean\b|median"
    r"|percent|ratio\b|rate\b|share\b|differen|compar|cost|price|cheap|budget|growth|convert|count\b"
    r"|estimat|forecast|python|number|per\b|combined|spend|revenue|profit)",
    re.IGNORECASE,
)


def data_tools(tables: Tables, *, about_tables: bool) -> list[BaseTool]:
    """A small model never calls a table tool itself: the analyst does so for it."""
    context = tables.context
    text = f"{context.objective.text} {context.subject}"
    makers = [profile_tool, sql_tool, chart_tool, export_tool]
    if context.limits.compact:
        if not about_tables:
            makers = [python_tool] if _ARITHMETIC.search(context.subject) else []
    elif tables.by_name:
        makers.append(python_tool)
    else:  # in another language, these words can't rule it out
        makers = [python_tool] if _QUANTITIES.search(text) or language_of(text) != "en" else []
    return [make(tables) for make in makers]
