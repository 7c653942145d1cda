"""This module reads a row's cells from its document. A long one is read in parts, all of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from taskmill_planner.briefs import RowBrief
from taskmill_planner.cell_types import type_of
from taskmill_planner.columns import Cell, CellState
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.llm.replies import as_list, as_numbers, as_text, json_object
from taskmill_planner.llm.requests import (
    INTEGER,
    STRING,
    PromptTooLong,
    Question,
    Request,
    array_of,
    ask,
    first_attempts,
    object_schema,
)
from taskmill_planner.llm.templates import size_of
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import in_pieces, render_columns, render_observation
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
from taskmill_planner.text.strings import one_line, shorten
from taskmill_planner.types import Column, Observation, Passage

PURPOSE = "row"
_SCHEMA = object_schema(
    cells=array_of(object_schema(column=STRING, sentences=array_of(INTEGER), value=STRING))
)
_WHOLE = "The whole document"
_PART = "One part of a longer document, after its opening. The other parts are read separately"
_DISPUTED = "The passages of a long document that give different answers. Give the one that holds"
_TOKENS_A_CELL = 80
_SHARE_FOR_TEXT = 0.85  # of the room in a prompt, as its sentences are numbered
_MOST_RIVALS_NAMED = 3
_UNREADABLE = "\n\nYour last reply could not be read. Reply with the JSON alone."

_Answers = dict[str, CellAnswer]


@dataclass(frozen=True)
class Document:
    """A row's own file. Nothing else is in reach, so no cell can cite another row's."""

    passages: Sequence[Passage]
    search: Callable[[str, int], Sequence[Passage]]  # for a small model; the first call embeds it


def read_row(runtime: Runtime, brief: RowBrief, document: Document) -> dict[str, Cell]:
    """Read a row's cells from all of its document. Where parts disagree, the cell says so."""
    reader = _Reader(runtime, brief, document.passages)
    parts = reader.read()
    given = {c: [part[c.name] for part in parts if c.name in part] for c in brief.columns}
    distinct = {column: _distinct(column, answers) for column, answers in given.items()}
    said = {
        column.name: next(iter(distinct[column]), CellAnswer("", ()))
        for column, answers in given.items()
        if distinct[column] or len(answers) == len(parts)  # silence counts only if it is of all
    }
    rivals = {column: answers for column, answers in distinct.items() if len(answers) > 1}
    settled = reader.settle(rivals) if rivals else {}
    cells = checked_cells(runtime, brief, said | settled, "read", RowSubject(document.passages))
    for column, answers in rivals.items():
        if column.name in cells:
            is_settled = column.name in settled
            cells[column.name] = _with_rivals(cells[column.name], column, answers, is_settled)
    return cells


class _Reader:
    def __init__(self, runtime: Runtime, brief: RowBrief, passages: Sequence[Passage]) -> None:
        self._runtime, self._brief, self._passages = runtime, brief, passages

    def read(self) -> list[_Answers]:
        """Return the answers of each part. A document that fits the window is one part."""
        try:
            return [self._ask(self._brief.columns, self._passages, _WHOLE)]
        except PromptTooLong:
            if len(self._passages) < 2:
                raise
        parts = self._parts()
        if self._runtime.prefetch:
            shown = (self._with_the_opening(part) for part in parts)
            questions = [self._question(self._brief.columns, part, _PART)[0] for part in shown]
            self._runtime.prefetch(first_attempts(self._brief.limits, questions))
        return [answers for part in parts for answers in self._read_part(part)]

    def settle(self, rivals: dict[Column, list[CellAnswer]]) -> _Answers:
        """Ask again about the columns on which parts disagree, with what each part cited."""
        cited = {q.passage for answers in rivals.values() for a in answers for q in a.quotes}
        passages = self._with_the_opening([p for p in self._passages if p in cited])
        try:
            said = self._ask(list(rivals), passages, _DISPUTED)
        except PromptTooLong:
            if len(rivals) == 1:
                return {}
            said = {}
            for column, answers in rivals.items():
                said |= self.settle({column: answers})
        return {name: answer for name, answer in said.items() if answer.value}

    def _parts(self) -> list[list[Passage]]:
        """Return parts of about equal size, as few as fit the window, and at least two."""
        limits, columns = self._brief.limits, self._brief.columns
        build, reply_tokens = self._question(columns, self._passages[:1], _PART)[0]
        taken = size_of(list(build(10**9).messages)) + reply_tokens
        room = max(1, (limits.window_tokens - taken) * _SHARE_FOR_TEXT)
        sizes = [estimate_tokens(passage.text) for passage in self._passages]
        count = max(2, math.ceil(sum(sizes) / room))
        return in_pieces(self._passages, int(min(room, sum(sizes) / count + max(sizes))))

    def _read_part(self, part: Sequence[Passage]) -> list[_Answers]:
        try:
            return [self._ask(self._brief.columns, self._with_the_opening(part), _PART)]
        except PromptTooLong:
            if len(part) < 2:
                return [self._ask(self._brief.columns, part, _PART)]
        middle = len(part) // 2
        return [*self._read_part(part[:middle]), *self._read_part(part[middle:])]

    def _with_the_opening(self, part: Sequence[Passage]) -> list[Passage]:
        return list(dict.fromkeys([self._passages[0], *part]))

    def _ask(self, columns: Sequence[Column], passages: Sequence[Passage], extent: str) -> _Answers:
        limits = self._brief.limits
        if sum(estimate_tokens(passage.text) for passage in passages) > limits.window_tokens:
            raise PromptTooLong("The document is longer than the model's window.")
        for reminder in ("", _UNREADABLE):
            (build, tokens), shown = self._question(columns, passages, extent, reminder)
            reply = ask(self._runtime.model, limits, build, output_tokens=tokens, whole=True)
            data = json_object(reply.text, "cells", cut_off=reply.cut_off) or {}
            if said := _answers(as_list(data.get("cells")), columns, shown):
                return said
        raise UnusableReply("gave a reply that could not be read, twice")

    def _question(
        self,
        columns: Sequence[Column],
        passages: Sequence[Passage],
        extent: str,
        reminder: str = "",
    ) -> tuple[Question, Numbering]:
        brief, shown, seen = self._brief, Numbering(), Observation(passages=tuple(passages))
        shown.admit(seen, brief.objective)
        has_the_condition = extent == _WHOLE and any(c.name == brief.condition for c in columns)
        messages = prompt("row").fill(
            objective=clip(brief.objective, 500),
            columns=render_columns(columns),
            condition=f"\n{about_the_condition(brief)}" if has_the_condition else "",
            extent=extent,
            document=render_observation(seen, shown) + reminder,
        )
        request = Request(PURPOSE, messages, _SCHEMA, can_be_split=True)
        return Question(partial(_whole, request), 200 + _TOKENS_A_CELL * len(columns)), shown


def _whole(request: Request, room: int) -> Request:
    """Return a request uncut, as "not stated" would otherwise be untrue."""
    if size_of(list(request.messages)) > room:
        raise PromptTooLong("The document and the columns don't fit the model's window.")
    return request


def _answers(entries: Sequence[object], columns: Sequence[Column], shown: Numbering) -> _Answers:
    names, quotes, said = by_name(columns), shown.quotes, {}
    for entry in entries:
        if not isinstance(entry, dict) or "value" not in entry:
            continue
        if name := names.get(as_text(entry.get("column")).casefold()):
            numbers = [n for n in as_numbers(entry.get("sentences")) if 1 <= n <= len(quotes)]
            cited = tuple(quotes[n - 1] for n in numbers[:MOST_QUOTES])
            said[name] = CellAnswer(one_line(as_text(entry["value"])), cited)
    return said


def _distinct(column: Column, answers: Sequence[CellAnswer]) -> list[CellAnswer]:
    """Return the first answer with each value. Those that cite nothing count only by themselves."""
    given = [answer for answer in answers if answer.value]
    firsts: dict[object, CellAnswer] = {}
    for answer in [answer for answer in given if answer.quotes] or given[:1]:
        firsts.setdefault(_meaning(column, answer.value), answer)
    return list(firsts.values())


def _meaning(column: Column, words: str) -> object:
    kind = type_of(column)
    value = kind.parse(words)
    return words if value is None else kind.comparable(value)


def _with_rivals(cell: Cell, column: Column, answers: list[CellAnswer], is_settled: bool) -> Cell:
    """Return a cell whose reason names the other values that parts of its document gave."""
    own = type_of(column).comparable(cell.value)
    others = [
        f'"{shorten(answer.value, 60)}"' + (f" ({place})" if place else "")
        for answer in answers
        if _meaning(column, answer.value) != own
        for place in [answer.quotes[0].location]
    ]
    said = f"Another part of the document gives {', '.join(others[:_MOST_RIVALS_NAMED])}."
    state = cell.state if is_settled else CellState.UNVERIFIED
    return cell.model_copy(update={"state": state, "reason": f"{cell.reason} {said}".strip()})
