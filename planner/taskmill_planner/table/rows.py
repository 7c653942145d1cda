"""This module fills in one row: from its document, or by having the agent look its subject up."""

import re
import string
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest
from typing import NamedTuple

from taskmill_planner.agent.loop import Agent
from taskmill_planner.briefs import RowBrief, TaskBrief
from taskmill_planner.columns import Cell, Coverage
from taskmill_planner.evidence.markers import markers_in, pointed_to, unmarked
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.llm.replies import as_list, as_numbers, as_text, json_object
from taskmill_planner.llm.requests import (
    INTEGER,
    STRING,
    ModelError,
    PromptTooLong,
    Request,
    array_of,
    ask,
    object_schema,
)
from taskmill_planner.llm.templates import size_of
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import render_columns, render_observation
from taskmill_planner.runtime import Runtime
from taskmill_planner.table.cells import CellAnswer, RowSubject, checked_cells, fails
from taskmill_planner.text.sizes import clip, estimate_tokens
from taskmill_planner.text.strings import name_key, one_line
from taskmill_planner.types import Column, Item, Observation, Passage, Task

PURPOSE = "row"
_SCHEMA = object_schema(
    cells=array_of(object_schema(column=STRING, sentences=array_of(INTEGER), value=STRING))
)
_EXTENTS = {"read": "The whole document", "searched": "Parts of the document, found by search"}
_TOKENS_A_CELL = 80
_TOKENS_A_PASSAGE = 400  # with its numbers and its heading
_FEWEST_HITS, _MOST_HITS = 3, 12  # for each column
_MOST_QUOTES = 6  # of a cell
_LONGEST_NAMING_TOKENS = 60
_NAMES = "its names"  # the line of an answer that gives a thing's other names
_UNREADABLE = "\n\nYour last reply could not be read. Reply with the JSON alone."


@dataclass(frozen=True)
class Document:
    """A row's own file. Nothing else is in reach, so no cell can cite another row's."""

    passages: Sequence[Passage]
    search: Callable[[str, int], Sequence[Passage]]  # the first call embeds it


class UnusableReply(ModelError):
    """The model replied, but not in the form asked for. The message says what it did."""


class ItemRow(NamedTuple):
    cells: dict[str, Cell]
    names: tuple[str, ...] = ()  # that the sources give the thing, the current one first


def read_row(runtime: Runtime, brief: RowBrief, document: Document) -> dict[str, Cell]:
    """Read a row's cells from its document.

    That takes one call if it fits the window. Otherwise the model gets the document's opening,
    and what a search for each column finds.
    """
    try:
        said = _extract(runtime, brief, brief.columns, document.passages, "read")
        return checked_cells(runtime, brief, said, "read", RowSubject(document.passages))
    except PromptTooLong:
        said = {}
    for columns, passages in _searched(brief, document):
        said |= _extract(runtime, brief, columns, passages, "searched")
        if any(fails(c, said.get(c.name)) for c in columns if c.name == brief.condition):
            break
    return checked_cells(runtime, brief, said, "searched", RowSubject(document.passages))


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
    title = (
        string.Template(prompt("row_task").text)
        .substitute(
            entry=entry,
            condition=_about_the_condition(brief, columns),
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


def _about_the_condition(brief: RowBrief, columns: Sequence[Column]) -> str:
    exception = f', apart from "{_NAMES}"' if columns[-1].name == _NAMES else ""
    template = string.Template(prompt("row_condition").text)
    return (
        template.substitute(condition=brief.condition, exception=exception)
        if brief.condition
        else ""
    )


def _extract(
    runtime: Runtime,
    brief: RowBrief,
    columns: Sequence[Column],
    passages: Sequence[Passage],
    coverage: Coverage,
) -> dict[str, CellAnswer]:
    if sum(estimate_tokens(passage.text) for passage in passages) > brief.limits.window_tokens:
        raise PromptTooLong("The document is longer than the model's window.")
    shown, seen = Numbering(), Observation(passages=tuple(passages))
    shown.admit(seen, brief.objective)
    values = {"objective": clip(brief.objective, 500), "columns": render_columns(columns)}
    has_the_condition = any(column.name == brief.condition for column in columns)
    values["condition"] = f"\n{_about_the_condition(brief, columns)}" if has_the_condition else ""
    text = render_observation(seen, shown)

    def request(room: int, reminder: str) -> Request:
        messages = prompt("row").fill(**values, extent=_EXTENTS[coverage], document=text + reminder)
        if size_of(messages) > room:  # never cut, or "not stated" would be a lie
            raise PromptTooLong("The document and the columns don't fit the model's window.")
        return Request(PURPOSE, messages, _SCHEMA)

    for reminder in ("", _UNREADABLE):
        build = partial(request, reminder=reminder)
        reply = ask(
            runtime.model, brief.limits, build, output_tokens=_reply_tokens(columns), whole=True
        )
        data = json_object(reply.text, "cells", cut_off=reply.cut_off) or {}
        if said := _cells(as_list(data.get("cells")), columns, shown):
            return said
    raise UnusableReply("gave a reply that could not be read, twice")


def _reply_tokens(columns: Sequence[Column]) -> int:
    return 200 + _TOKENS_A_CELL * len(columns)


def _searched(
    brief: RowBrief, document: Document
) -> Iterator[tuple[Sequence[Column], list[Passage]]]:
    """Yield groups of columns, each with the passages that searches for them found.

    A group has as many columns as leave each a few hits in half of the window.
    """
    places = max(2, brief.limits.window_tokens // 2 // _TOKENS_A_PASSAGE)
    at_once = max(1, (places - 1) // _FEWEST_HITS)
    order = {passage: at for at, passage in enumerate(document.passages)}
    for start in range(0, len(brief.columns), at_once):
        columns = brief.columns[start : start + at_once]
        hits = [document.search(column.question, _MOST_HITS) for column in columns]
        in_turn = filter(None, chain.from_iterable(zip_longest(*hits)))
        chosen = list(dict.fromkeys([document.passages[0], *in_turn]))[:places]
        yield columns, sorted(chosen, key=order.__getitem__)


def _cells(
    entries: Sequence[object], columns: Sequence[Column], shown: Numbering
) -> dict[str, CellAnswer]:
    names, quotes, said = _by_name(columns), shown.quotes, {}
    for entry in entries:
        if not isinstance(entry, dict) or "value" not in entry:
            continue
        if name := names.get(as_text(entry.get("column")).casefold()):
            numbers = [n for n in as_numbers(entry.get("sentences")) if 1 <= n <= len(quotes)]
            cited = tuple(quotes[n - 1] for n in numbers[:_MOST_QUOTES])
            said[name] = CellAnswer(one_line(as_text(entry["value"])), cited)
    return said


def _lines(answer: str, columns: Sequence[Column], shown: Numbering) -> dict[str, CellAnswer]:
    names, said = _by_name(columns), {}
    for label, rest in re.findall(r"^[-*\s]*([\w -]+?)\**[:：]\**(.*)$", answer, re.MULTILINE):
        if name := names.get(label.casefold()):
            cited = [q for marker in markers_in(rest) for q in pointed_to(marker, shown.quotes)]
            said[name] = CellAnswer(unmarked(rest).removesuffix("."), tuple(cited[:_MOST_QUOTES]))
    return said


def _by_name(columns: Sequence[Column]) -> Mapping[str, str]:
    return {column.name.casefold(): column.name for column in columns}
