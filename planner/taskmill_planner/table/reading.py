"""This module reads a row's cells from its document. A long one is read in parts, all of them."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from taskmill_planner.briefs import RowBrief
from taskmill_planner.cell_types import in_words, type_of
from taskmill_planner.columns import NOT_JUDGED, Cell, CellState
from taskmill_planner.llm.requests import ModelError, PromptTooLong, first_attempts
from taskmill_planner.passages import tokens_of
from taskmill_planner.rendering import in_pieces
from taskmill_planner.runtime import Runtime
from taskmill_planner.table.answers import WHOLE, Answers, Asker, combined, meaning
from taskmill_planner.table.cells import CellAnswer, RowSubject, UnusableReply, checked_cells
from taskmill_planner.text.strings import shorten
from taskmill_planner.types import Column, Passage, Quote

_PART = "One part of a longer document, with its opening. The other parts are read separately"
_DISPUTED = "The passages of a long document that give different answers. Give what holds"
_CITED = "The passages that those answers cited, with their neighbours"
_SHARE_FOR_TEXT = 0.9  # of the room in a prompt, as its sentences are numbered
_MOST_RIVALS_NAMED = 3


@dataclass(frozen=True)
class Document:
    """A row's own files. Only they and the references are in reach, and no other row's."""

    passages: Sequence[Passage]
    search: Callable[[str, int], Sequence[Passage]]  # for a small model; the first call embeds it
    references: Sequence[Passage] = ()


def read_row(runtime: Runtime, brief: RowBrief, document: Document) -> dict[str, Cell]:
    """Read a row's cells from all of its document. Where parts disagree, the cell says so."""
    reader = _Reader(runtime, brief, document)
    parts = reader.read()
    given = {c: [part[c.name] for part in parts if c.name in part] for c in brief.columns}
    distinct = {column: _distinct(column, answers) for column, answers in given.items()}
    said = {
        column.name: (distinct[column] or sorted(answers, key=lambda a: not a.quotes))[0]
        for column, answers in given.items()
        if len(answers) == len(parts)  # a part that wasn't answered may say otherwise
    }
    rivals = {
        column: answers
        for column, answers in distinct.items()
        if len(answers) > 1 and column.name in said
    }
    settled = reader.settle(rivals) if rivals else {}
    cells = reader.with_a_second_look(reader.checked(brief.columns, said | settled))
    for column, answers in rivals.items():
        if column.name in cells and not settled.get(column.name, answers[0]).several:
            is_settled = column.name in settled
            cells[column.name] = _with_rivals(cells[column.name], column, answers, is_settled)
    return cells


class _Reader:
    def __init__(self, runtime: Runtime, brief: RowBrief, document: Document) -> None:
        self._runtime, self._brief, self._passages = runtime, brief, document.passages
        self._subject = RowSubject(document.passages, references=document.references)
        self._openings = {passage.source: passage for passage in document.passages[::-1]}
        is_a_folder = len(self._openings) > 1
        self._asker = Asker(runtime.model, brief, document.references, is_a_folder=is_a_folder)

    def read(self) -> list[Answers]:
        """Return the answers of each part. A document that fits the window is one part."""
        columns = self._brief.columns
        try:
            return [self._asker.ask(columns, self._passages, WHOLE)]
        except PromptTooLong:
            if len(self._passages) < 2:
                raise
        parts = self._parts()
        if self._runtime.prefetch:
            shown = map(self._with_its_opening, parts)
            questions = [self._asker.question(columns, part, _PART)[0] for part in shown]
            self._runtime.prefetch(first_attempts(self._brief.limits, questions))
        return [answers for part in parts for answers in self._read_part(part)]

    def settle(self, rivals: dict[Column, list[CellAnswer]]) -> Answers:
        """Ask again about the columns on which parts disagree, with what each part cited."""
        quotes = [quote for answers in rivals.values() for one in answers for quote in one.quotes]
        try:
            said = self._asker.ask(list(rivals), self._around(quotes, 0), _DISPUTED)
        except PromptTooLong:
            said = {}
            for column, answers in rivals.items() if len(rivals) > 1 else ():
                said |= self.settle({column: answers})
        return {name: answer for name, answer in said.items() if not answer.is_silent}

    def checked(self, columns: Sequence[Column], said: Answers) -> dict[str, Cell]:
        brief = self._brief.model_copy(update={"columns": tuple(columns)})
        return checked_cells(self._runtime, brief, said, "read", self._subject)

    def with_a_second_look(self, cells: dict[str, Cell]) -> dict[str, Cell]:
        """Ask once more about the cells that the judge failed, and take the answers that pass."""
        failed = {
            column: cell
            for column in self._brief.columns
            if (cell := cells.get(column.name)) and cell.state is CellState.UNVERIFIED
            if cell.quotes and cell.value is not None and cell.reason != NOT_JUDGED
        }
        if not (failed and self._runtime.judge):
            return cells
        quotes = [quote for cell in failed.values() for quote in cell.quotes]
        feedback = "\n".join(
            f"- {column.name}: {in_words(cell.value, cell.unit)} ({cell.reason})"
            for column, cell in failed.items()
        )
        with suppress(ModelError):
            said = self._asker.ask(list(failed), self._around(quotes, 1), _CITED, feedback)
            columns = [column for column in failed if column.name in said]
            again = self.checked(columns, said)
            return cells | {n: cell for n, cell in again.items() if cell.state is CellState.FOUND}
        return cells

    def _around(self, quotes: Sequence[Quote], neighbours: int) -> list[Passage]:
        cited = {quote.passage for quote in quotes}
        places = [at for at, passage in enumerate(self._passages) if passage in cited]
        wanted = {at + step for at in places for step in range(-neighbours, neighbours + 1)}
        return self._with_its_opening([p for at, p in enumerate(self._passages) if at in wanted])

    def _parts(self) -> list[list[Passage]]:
        """Return parts of about equal size, as few as fit the window, and at least two."""
        limits, columns = self._brief.limits, self._brief.columns
        build, reply_tokens = self._asker.question(columns, self._passages[:1], _PART)[0]
        taken = build(10**9).tokens + reply_tokens
        room = max(1, (limits.window_tokens - taken) * _SHARE_FOR_TEXT)
        sizes = list(map(tokens_of, self._passages))
        count = max(2, math.ceil(sum(sizes) / room))
        return in_pieces(self._passages, int(min(room, sum(sizes) / count + max(sizes))))

    def _all_answers(self, part: Sequence[Passage]) -> Answers:
        """Ask about a part, and once more about any columns that the model skipped."""
        said = self._asker.ask(self._brief.columns, part, _PART)
        if skipped := [column for column in self._brief.columns if column.name not in said]:
            with suppress(UnusableReply):
                said |= self._asker.ask(skipped, part, _PART)
        return said

    def _read_part(self, part: Sequence[Passage]) -> list[Answers]:
        try:
            return [self._all_answers(self._with_its_opening(part))]
        except PromptTooLong:
            if len(part) < 2:
                return [self._all_answers(part)]
        middle = len(part) // 2
        return [*self._read_part(part[:middle]), *self._read_part(part[middle:])]

    def _with_its_opening(self, part: Sequence[Passage]) -> list[Passage]:
        """Return the passages with the first passage of each file added, which says what it is."""
        return list(dict.fromkeys(p for one in part for p in (self._openings[one.source], one)))


def _distinct(column: Column, answers: Sequence[CellAnswer]) -> list[CellAnswer]:
    """Return one answer for each value. An answer without a quote is kept only if all lack one."""
    given = [answer for answer in answers if not answer.is_silent]
    given = [answer for answer in given if answer.quotes] or given[:1]
    if given and (type_of(column).has_items or any(answer.several for answer in given)):
        return [combined(column, given)]
    firsts: dict[object, CellAnswer] = {}
    for answer in given:
        firsts.setdefault(meaning(column, answer.value), answer)
    return list(firsts.values())


def _with_rivals(cell: Cell, column: Column, answers: list[CellAnswer], is_settled: bool) -> Cell:
    """Return a cell whose reason names the other values that parts of its document gave."""
    own = meaning(column, in_words(cell.value, cell.unit))
    others = [
        f'"{shorten(answer.value, 60)}"' + (f" ({place})" if place else "")
        for answer in answers
        if meaning(column, answer.value) != own
        for place in [answer.quotes[0].location]
    ]
    said = f"Another part of the document gives {', '.join(others[:_MOST_RIVALS_NAMED])}."
    state = cell.state if is_settled else CellState.UNVERIFIED
    return cell.model_copy(update={"state": state, "reason": f"{cell.reason} {said}".strip()})
