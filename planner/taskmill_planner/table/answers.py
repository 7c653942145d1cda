"""This module asks the model for a row's cells from some passages, and reads its answers."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from taskmill_planner.briefs import RowBrief
from taskmill_planner.cell_types import type_of, unit_of
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.llm.replies import as_list, as_numbers, as_text, json_object
from taskmill_planner.llm.requests import (
    INTEGER,
    STRING,
    Model,
    PromptTooLong,
    Question,
    Request,
    array_of,
    ask,
    object_schema,
)
from taskmill_planner.llm.templates import section
from taskmill_planner.passages import tokens_of
from taskmill_planner.pictures import fits, pictures_among, with_pictures
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import render_columns, render_observation
from taskmill_planner.table.cells import (
    MOST_QUOTES,
    CellAnswer,
    UnusableReply,
    about_the_condition,
    by_name,
)
from taskmill_planner.text.sizes import clip
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Column, Observation, Passage

PURPOSE = "row"
WHOLE = "The whole document"
UNREADABLE = "\n\nYour last reply could not be read. Reply with the JSON alone."
_SCHEMA = object_schema(
    cells=array_of(
        object_schema(column=STRING, sentences=array_of(INTEGER), reason=STRING, value=STRING)
    ),
    dated=array_of(STRING),
)
_TOKENS_A_CELL, _TOKENS_A_LIST = 100, 400
_MOST_QUOTES_OF_SEVERAL = 50

Answers = dict[str, CellAnswer]


class Asker:
    """This class asks the model about one row.

    What all rows share comes first in the prompt, so that the provider can cache it.
    """

    def __init__(
        self, model: Model, brief: RowBrief, references: Sequence[Passage], *, is_a_folder: bool
    ) -> None:
        self._model, self._brief, self._references = model, brief, tuple(references)
        wanted = {"row_folder": is_a_folder, "row_reference": bool(references)}
        self._rules = "".join(f"\n{prompt(name).text}" for name, is_on in wanted.items() if is_on)

    def ask(
        self,
        columns: Sequence[Column],
        passages: Sequence[Passage],
        extent: str,
        feedback: str = "",
    ) -> Answers:
        """Return the model's answers. `extent` tells it how much of the document it sees."""
        limits = self._brief.limits
        if sum(map(tokens_of, passages)) > limits.window_tokens:
            raise PromptTooLong("The document is longer than the model's window.")
        for reminder in ("", UNREADABLE):
            (build, tokens), shown = self.question(columns, passages, extent, feedback, reminder)
            reply = ask(self._model, limits, build, output_tokens=tokens, whole=True)
            data = json_object(reply.text, "cells", cut_off=reply.cut_off) or {}
            if said := _answers(data, columns, shown):
                if reply.cut_off:  # the last column may have had more values
                    said.popitem()
                return said
        raise UnusableReply("gave a reply that could not be read, twice")

    def question(
        self,
        columns: Sequence[Column],
        passages: Sequence[Passage],
        extent: str,
        feedback: str = "",
        reminder: str = "",
    ) -> tuple[Question, Numbering]:
        brief, shown = self._brief, Numbering()

        def numbered(some: Sequence[Passage]) -> str:
            shown.admit(seen := Observation(passages=tuple(some)), brief.objective)
            return render_observation(seen, shown) if some else ""

        references = section("The references", numbered(self._references))
        has_the_condition = extent == WHOLE and any(c.name == brief.condition for c in columns)
        known = "\n".join(f"- {said}" for said in brief.known)
        messages = prompt("row").fill(
            forms=prompt("cell_forms").text,
            rules=self._rules,
            objective=clip(brief.objective, 500),
            columns=render_columns(columns),
            condition=f"\n{about_the_condition(brief)}" if has_the_condition else "",
            references=references,
            today=brief.today,
            known=section("The row's other cells", known),
            feedback=section("Earlier answers failed their check", feedback),
            extent=extent,
            document=numbered(passages) + reminder,
        )
        shared = messages[-1].text.find(references) + len(references) if references else 0
        request = Request(PURPOSE, messages, _SCHEMA, can_be_split=True, shared_characters=shared)
        request = with_pictures(request, pictures_among(shown.numbers))
        tokens = sum(_TOKENS_A_LIST if type_of(c).has_items else _TOKENS_A_CELL for c in columns)
        return Question(partial(uncut, request), 200 + tokens), shown


def uncut(request: Request, room: int) -> Request:
    """Return the request, or raise if it doesn't fit. On cut text, "not stated" may be untrue."""
    if not fits(request, room):
        raise PromptTooLong("The document and the columns don't fit the model's window.")
    return request


def meaning(column: Column, words: str) -> object:
    """Return something that is equal for two wordings of the same value."""
    kind = type_of(column)
    value = kind.parse(words)
    unit = unit_of(words) if kind.has_units else None
    return words if value is None else (kind.comparable(value), unit)


def combined(column: Column, answers: Sequence[CellAnswer]) -> CellAnswer:
    """Return one answer for values that all hold: a list, or else one that names them."""
    if len(answers) == 1:
        return answers[0]
    values = [value for answer in answers for value in answer.several or answer.value.split("\n")]
    quotes = tuple(dict.fromkeys(quote for answer in answers for quote in answer.quotes))
    first = answers[0]._replace(quotes=quotes[:_MOST_QUOTES_OF_SEVERAL])
    if type_of(column).has_items:
        return first._replace(value="\n".join(dict.fromkeys(values)))
    if len({meaning(column, value) for value in values}) == 1:
        return answers[0]
    return first._replace(several=tuple(values))


def _silence(answers: Sequence[CellAnswer]) -> list[CellAnswer]:
    return [answers[0]._replace(is_a_near_miss=bool(answers[0].quotes))]


def _answers(data: dict[str, Any], columns: Sequence[Column], shown: Numbering) -> Answers:
    names, quotes = by_name(columns), shown.quotes
    dated = {as_text(name).casefold() for name in as_list(data.get("dated"))}
    given: dict[str, list[CellAnswer]] = {}
    for entry in as_list(data.get("cells")):
        if not isinstance(entry, dict) or "value" not in entry:
            continue
        if name := names.get(as_text(entry.get("column")).casefold()):
            numbers = [n for n in as_numbers(entry.get("sentences")) if 1 <= n <= len(quotes)]
            cited = tuple(quotes[n - 1] for n in numbers[:MOST_QUOTES])
            reason = clip(one_line(as_text(entry.get("reason"))), 100)
            values = entry["value"] if isinstance(entry["value"], list) else [entry["value"]]
            given.setdefault(name, []).extend(
                CellAnswer(one_line(as_text(value)), cited, reason, name.casefold() in dated)
                for value in values or [""]
            )
    by_column = {column.name: column for column in columns}
    return {
        name: combined(
            by_column[name], [a for a in answers if not a.is_silent] or _silence(answers)
        )
        for name, answers in given.items()
    }
