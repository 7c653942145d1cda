"""This module has a model design a table: where its rows come from, and which columns it has."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from taskmill_planner.briefs import TableBrief
from taskmill_planner.columns import MOST_COLUMNS, fault_of
from taskmill_planner.llm.replies import as_list, as_text, as_title
from taskmill_planner.llm.requests import STRING, ModelError, array_of, ask_for_json, object_schema
from taskmill_planner.llm.templates import section
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import render_columns, render_files, render_results, render_tables
from taskmill_planner.runtime import Runtime
from taskmill_planner.table.discovery import read_searches
from taskmill_planner.text.sizes import clip
from taskmill_planner.text.strings import one_line, unused_name
from taskmill_planner.types import Column, RowSource, TablePlan

PURPOSE = "table_design"
_CONDITION = "qualifies"  # the name of its column
_LONGEST_NAME = 30
_QUESTION_TOKENS = 200
_RESULT_TOKENS = 1500
_CHOICES = {source.value: source for source in RowSource if source is not RowSource.LIST}
_SCHEMA = object_schema(
    name=STRING,
    rows=STRING | {"enum": list(_CHOICES)},
    thing=STRING,
    searches=array_of(STRING),
    query=STRING,
    condition=STRING,
    columns=array_of(object_schema(name=STRING, type=STRING, question=STRING)),
)
_SETTLED_ROWS = {
    RowSource.FILES: "It has a row for each file, and no condition.",
    RowSource.FOLDERS: "It has a row for each folder of files, and no condition.",
    RowSource.RECORDS: 'Its rows are "records", and it has no condition.',
    RowSource.LIST: "It has a row for each entry of the user's list, and no condition.",
    RowSource.FOUND: 'Its rows are "found".',
}


def design_table(runtime: Runtime, brief: TableBrief) -> TablePlan:
    """Have the model complete the table's design, keeping what is already settled.

    If the user asked for the table, it gets a plain design even if the model gives none.
    """
    if brief.table.rows is None:
        return _proposed(_ask(runtime, brief), brief)
    said: dict[str, Any] = {}
    with suppress(ModelError):
        said = _ask(runtime, brief)
    table = brief.table
    columns = table.columns or _read_columns(said.get("columns"), brief.kept_columns)
    table = plain_design(brief.model_copy(update={"table": _with(table, columns=columns)}))
    if table.rows is RowSource.FOUND and (thing := as_title(said.get("thing"))):
        searches = read_searches(said.get("searches"))
        return _with_condition(_with(table, thing=thing, searches=searches), said)
    if table.rows is RowSource.RECORDS:
        return _with(table, thing=as_title(said.get("thing")))
    return table


def plain_design(brief: TableBrief) -> TablePlan:
    """Complete a design without a model, using the objective as the question and the search."""
    table, objective = brief.table, clip(one_line(brief.objective), _QUESTION_TOKENS)
    if not table.columns:
        name = unused_name("answer", [kept.lower() for kept in brief.kept_columns])
        table = _with(table, columns=(Column(name=name, question=objective),))
    if table.is_designed:
        return table
    return _with(table, rows=RowSource.FOUND, thing=objective, searches=(objective,))


def _ask(runtime: Runtime, brief: TableBrief) -> dict[str, Any]:
    table = brief.table
    settled = _SETTLED_ROWS.get(table.rows, "") if table.rows else ""
    if table.columns:
        settled += f" Give no columns, as it has these:\n{render_columns(table.columns)}"
    if not brief.sources.searches and table.rows is None:
        settled += " There is nowhere to search for more things."
    values = {
        "today": brief.today,
        "objective": brief.objective,
        "files": render_files(brief.sources, brief.limits),
        "tables": section("Tables", render_tables(brief.sources, brief.limits)),
        "earlier": section("Earlier results", render_results(brief.dependencies, _RESULT_TOKENS)),
        "sample": section("A sample", brief.sample),
        "settled": section("Settled already", settled.strip()),
        "feedback": section("Earlier designs were rejected", "\n".join(brief.feedback)),
        "task": brief.title,
    }
    return ask_for_json(runtime.model, brief.limits, PURPOSE, prompt("table"), _SCHEMA, **values)


def _proposed(said: dict[str, Any], brief: TableBrief) -> TablePlan:
    name = re.sub(r"\W+", "_", as_title(said.get("name")).lower()).strip("_0123456789")
    table = TablePlan(
        name=name[:_LONGEST_NAME] if name not in ("", "table") else brief.table.name,
        rows=_CHOICES.get(as_text(said.get("rows")).lower()),
        columns=brief.table.columns or _read_columns(said.get("columns")),
        thing=as_title(said.get("thing")) or brief.title,
        searches=read_searches(said.get("searches")),
        query=as_text(said.get("query")),
    )
    table = _with_condition(table, said)
    adds_only_rows = table.rows is RowSource.FOUND and table.name in brief.filled_tables
    if table.rows is None or not (table.columns or adds_only_rows):
        raise ModelError("The model's design of the table named no rows or no columns.")
    return table


def _with_condition(table: TablePlan, said: dict[str, Any]) -> TablePlan:
    """Return the table with its condition as the first column."""
    question = clip(as_title(said.get("condition")), _QUESTION_TOKENS)
    if not question or len(table.columns) >= MOST_COLUMNS:
        return table
    if table.rows is RowSource.RECORDS:
        return _with(table, thing=f"{table.thing}, if this is so: {question}")
    name = unused_name(_CONDITION, [column.name.lower() for column in table.columns])
    condition = Column(name=name, type="bool", question=question)
    return _with(table, condition=name, columns=(condition, *table.columns))


def _read_columns(said: object, kept: Sequence[str] = ()) -> tuple[Column, ...]:
    """Read columns. One whose name is taken gets a number, and one of no known type is text."""
    columns: list[Column] = []
    for item in as_list(said):
        name = one_line(re.sub(r"[^\w -]", " ", as_title(item, "name")))[:35].strip(" -")
        kind, question = as_title(item, "type"), as_title(item, "question")
        forms = [
            Column(name=name + number, type=form, question=question)
            for number in ("", "_2")
            for form in (kind, kind.lower(), "text")
        ]
        columns += [form for form in forms if name and not fault_of(form, columns, kept)][:1]
    return tuple(columns)


def _with(table: TablePlan, **changes: object) -> TablePlan:
    return table.model_copy(update=changes)
