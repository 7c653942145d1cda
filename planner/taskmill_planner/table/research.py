"""This module fills in one row by having the agent look its subject up."""

import re
import string
from collections.abc import Sequence
from typing import NamedTuple

from taskmill_planner.agent.loop import Agent
from taskmill_planner.briefs import RowBrief, TaskBrief
from taskmill_planner.cell_types import type_of
from taskmill_planner.columns import Cell
from taskmill_planner.evidence.markers import markers_in, pointed_to, unmarked
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.llm.requests import ModelError
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import render_columns, render_observation
from taskmill_planner.runtime import Runtime
from taskmill_planner.table.cells import (
    MOST_QUOTES,
    CellAnswer,
    RowSubject,
    UnusableReply,
    about_the_condition,
    by_name,
    checked_cells,
)
from taskmill_planner.text.sizes import clip, estimate_tokens
from taskmill_planner.text.strings import name_key, one_line
from taskmill_planner.types import Column, Item, Observation, Passage, Task

_LONGEST_NAMING_TOKENS = 60
_DATED = "(as of today)"
_NAMES = "its names"  # the line of an answer that gives a thing's other names


class ItemRow(NamedTuple):
    cells: dict[str, Cell]
    names: tuple[str, ...] = ()  # the thing's names in the sources, the current one first


def research_row(runtime: Runtime, brief: RowBrief, entry: Passage) -> dict[str, Cell]:
    """Have the agent look up the cells of one entry of a list, which it may cite too."""
    shown, seen = Numbering(), Observation(passages=(entry,))
    shown.admit(seen, brief.objective)
    agent = _agent(runtime, brief, f"\n{render_observation(seen, shown)}", brief.columns, shown)
    said = _answers(agent, brief, brief.columns, shown)
    return checked_cells(runtime, brief, said, "searched", RowSubject(name=entry.text))


def research_item(runtime: Runtime, brief: RowBrief, item: Item, thing: str) -> ItemRow:
    """Have the agent look up the cells of a thing that was found.

    It starts with the thing's own pages and a search for its name, which often leave it nothing
    more to fetch. The search also brings up what others have reported since.
    """
    shown, names = Numbering(), Column(name=_NAMES, question=prompt("row_names").text)
    about, columns = f"{item.name} (listed as: {thing})", (*brief.columns, names)
    named = ""
    if (quote := item.quote) and _says_something(quote.text, item.name):
        named = f"\nFrom {quote.passage.source}:\n[{shown.number(quote)}] {one_line(quote.text)}"
    agent = _agent(runtime, brief, about + named, columns, shown)
    for url in item.links if "Fetch" in runtime.tools else ():
        agent.call_first("Fetch", url=url)
    for search in brief.sources.searches[:1]:
        agent.call_first(search, query=f"{item.name} {clip(thing, 20)}")
    said = _answers(agent, brief, columns, shown)
    known_as = _names(said.pop(_NAMES, None), item)
    about = " or ".join(dict.fromkeys([item.name, *known_as]))
    return ItemRow(
        checked_cells(runtime, brief, said, "searched", RowSubject(name=about)), known_as
    )


def _says_something(quote: str, name: str) -> bool:
    """Return whether a quote is more than the bare name, and less than a whole list of names."""
    return name_key(quote) != name_key(name) and estimate_tokens(quote) <= _LONGEST_NAMING_TOKENS


def _agent(
    runtime: Runtime, brief: RowBrief, entry: str, columns: Sequence[Column], shown: Numbering
) -> Agent:
    exception = f', apart from "{_NAMES}"' if columns[-1].name == _NAMES else ""
    title = (
        string.Template(prompt("row_task").text)
        .substitute(
            entry=entry,
            condition=about_the_condition(brief, exception),
            columns=render_columns(columns),
        )
        .strip()
    )
    task = TaskBrief(**dict(brief), task=Task(id=brief.task_id, title=title), needs_evidence=True)
    return Agent(runtime, task, shown)


def _answers(
    agent: Agent, brief: RowBrief, columns: Sequence[Column], shown: Numbering
) -> dict[str, CellAnswer]:
    move = agent.answer(brief.limits.agent_turns)
    lines = _lines(move.answer, columns, shown)
    if not lines and move.found is not False:
        raise UnusableReply("gave an answer with no line for any column")
    if agent.obstacles and not any(found.quotes for found in lines.values()):
        raise ModelError(agent.obstacles[0])  # nothing was learned, so nothing is "not stated"
    silent = {column.name: CellAnswer("", ()) for column in brief.columns if move.found is False}
    return silent | lines


def _names(said: CellAnswer | None, item: Item) -> tuple[str, ...]:
    """Return the names that the model gave a thing, if its quotes hold them."""
    if said is None or not said.quotes:
        return ()
    cited = name_key(" ".join(f"{q.passage.heading} {q.text}" for q in said.quotes))
    names = [name.strip() for name in said.value.split(";") if name_key(name)]
    held = [name for name in names if name_key(name) in cited]
    others = [name for name in held if name_key(name) != name_key(item.name)]
    if not others:
        return ()
    return tuple(dict.fromkeys([names[0] if names[0] in others else item.name, *others]))


def _lines(answer: str, columns: Sequence[Column], shown: Numbering) -> dict[str, CellAnswer]:
    names, said = by_name(columns), {}
    lists = {column.name for column in columns if type_of(column).has_items}
    for label, rest in re.findall(r"^[-*\s]*([\w -]+?)\**[:：]\**(.*)$", answer, re.MULTILINE):
        if name := names.get(label.casefold()):
            cited = [q for marker in markers_in(rest) for q in pointed_to(marker, shown.quotes)]
            value = unmarked(rest.replace(_DATED, "")).removesuffix(".")
            value = value.replace(";", "\n") if name in lists else value
            said[name] = CellAnswer(value, tuple(cited[:MOST_QUOTES]), uses_today=_DATED in rest)
    return said
