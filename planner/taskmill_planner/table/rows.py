"""One row of a table: its cells are read from its document or found by the agent, then checked."""

import re
import string
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest

from taskmill_planner.agent.loop import Agent
from taskmill_planner.briefs import RowBrief, TaskBrief
from taskmill_planner.columns import Cell, Column, Coverage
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
from taskmill_planner.rendering import render_observation
from taskmill_planner.runtime import Runtime
from taskmill_planner.table.cells import CellAnswer, checked_cells
from taskmill_planner.text.sizes import clip, estimate_tokens
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Observation, Passage, Task

PURPOSE = "row"
_SCHEMA = object_schema(
    cells=array_of(object_schema(column=STRING, sentences=array_of(INTEGER), value=STRING))
)
_EXTENTS = {"read": "The whole document", "searched": "Parts of the document, found by search"}
_TOKENS_A_CELL = 80
_TOKENS_A_PASSAGE = 400  # with its numbers and its heading
_FEWEST_HITS, _MOST_HITS = 3, 12  # for each column
_MOST_QUOTES = 6  # of a cell
_UNREADABLE = "\n\nYour last reply could not be read. Reply with the JSON alone."


@dataclass(frozen=True)
class Document:
    """A row's own file. Nothing else is in reach, so no cell can cite another row's."""

    passages: Sequence[Passage]
    search: Callable[[str, int], Sequence[Passage]]  # the first call embeds it


def read_row(runtime: Runtime, brief: RowBrief, document: Document) -> dict[str, Cell]:
    """In one call if it fits the window. Else from its opening, and a search for each column."""
    try:
        said = _extract(runtime, brief, brief.columns, document.passages, "read")
        return checked_cells(runtime, brief, said, "read")
    except PromptTooLong:
        said = {}
    for columns, passages in _searched(brief, document):
        said |= _extract(runtime, brief, columns, passages, "searched")
    return checked_cells(runtime, brief, said, "searched")


def research_row(runtime: Runtime, brief: RowBrief, entry: Passage) -> dict[str, Cell]:
    """The agent works on one entry of a list, which it may cite too."""
    shown = Numbering()
    shown.admit(Observation(passages=(entry,)), brief.objective)
    template = string.Template(prompt("row_task").text)
    said = f"\n{render_observation(Observation(passages=(entry,)), shown)}"
    title = template.substitute(entry=said, columns=_listed(brief.columns))
    task = TaskBrief(**dict(brief), task=Task(id=brief.task_id, title=title), needs_evidence=True)
    agent = Agent(runtime, task, shown)
    move = agent.answer(brief.limits.agent_turns)
    lines = _lines(move.answer, brief.columns, shown)
    if not lines and move.found is not False:
        raise ModelError("The model's answer had no line for any column.")
    if agent.obstacles and not any(found.quotes for found in lines.values()):
        raise ModelError(agent.obstacles[0])  # nothing was learned, so nothing is "not stated"
    silent = {column.name: CellAnswer("", ()) for column in brief.columns if move.found is False}
    return checked_cells(runtime, brief, silent | lines, "searched", about=entry.text)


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
    values = {"objective": clip(brief.objective, 500), "columns": _listed(columns)}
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
    raise ModelError("The model's reply could not be read, twice.")


def _reply_tokens(columns: Sequence[Column]) -> int:
    return 200 + _TOKENS_A_CELL * len(columns)


def _searched(
    brief: RowBrief, document: Document
) -> Iterator[tuple[Sequence[Column], list[Passage]]]:
    """As many columns at once as leave each a few hits. Half of the window is left to spare."""
    places = max(2, brief.limits.window_tokens // 2 // _TOKENS_A_PASSAGE)
    at_once = max(1, (places - 1) // _FEWEST_HITS)
    order = {passage: at for at, passage in enumerate(document.passages)}
    for start in range(0, len(brief.columns), at_once):
        columns = brief.columns[start : start + at_once]
        hits = [document.search(column.question, _MOST_HITS) for column in columns]
        in_turn = filter(None, chain.from_iterable(zip_longest(*hits)))
        chosen = list(dict.fromkeys([document.passages[0], *in_turn]))[:places]
        yield columns, sorted(chosen, key=order.__getitem__)


def _listed(columns: Sequence[Column]) -> str:
    return "\n".join(f"- {c.name} ({c.type}): {one_line(c.question)}" for c in columns)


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
