"""This module turns what a model said of a row into cells: typed, and checked as claims are."""

import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from taskmill_planner.briefs import RowBrief
from taskmill_planner.cell_types import type_of
from taskmill_planner.chains.absence import AbsenceCheck
from taskmill_planner.chains.claim_judge import ClaimJudge
from taskmill_planner.columns import NOT_JUDGED, Cell, CellState, Coverage, excludes
from taskmill_planner.evidence.figures import figures
from taskmill_planner.evidence.statements import Examiner, Ruling, Statement
from taskmill_planner.llm.requests import ModelError
from taskmill_planner.prompts import prompt
from taskmill_planner.runtime import Runtime, Shelf, Whole
from taskmill_planner.text.dates import dates_in
from taskmill_planner.text.sizes import clip
from taskmill_planner.types import CellValue, Column, Passage, Quote, Verdict

MOST_QUOTES = 6  # of a cell
_LONGEST_VALUE_TOKENS = 300
# With no judge, a figure is left in doubt if what follows it may change its size or its sign.
_MAY_CHANGE_IT = (
    r"(?:[kKmMbB]|\s?[千万億亿]|\s(?i:thousand|lakh|crore|mi[lo]|[bt]r?illion|[mb]n?\b|k\b|cr\b))"
)


class UnusableReply(ModelError):
    """The model replied, but not in the form asked for. The message says what it did."""


class CellAnswer(NamedTuple):
    value: str  # empty if the source doesn't say
    quotes: tuple[Quote, ...]


class RowSubject(NamedTuple):
    """What a row is about: a file, given as all of its passages, or else something with a name."""

    passages: Sequence[Passage] = ()
    name: str = ""


def by_name(columns: Sequence[Column]) -> Mapping[str, str]:
    return {column.name.casefold(): column.name for column in columns}


def about_the_condition(brief: RowBrief, exception: str = "") -> str:
    """Return the instruction that a row which fails the condition needs no other cell."""
    template = string.Template(prompt("row_condition").text)
    return (
        template.substitute(condition=brief.condition, exception=exception)
        if brief.condition
        else ""
    )


def checked_cells(
    runtime: Runtime,
    brief: RowBrief,
    said: Mapping[str, CellAnswer],
    coverage: Coverage,
    subject: RowSubject,
) -> dict[str, Cell]:
    """Return the row's cells. If it fails the table's condition, that is its only cell."""
    condition = [column for column in brief.columns if column.name == brief.condition]
    if condition and _fails(condition[0], said.get(brief.condition)):
        only = brief.model_copy(update={"columns": tuple(condition)})
        cells = _checked(runtime, only, said, coverage, subject)
        if excludes(cells[brief.condition]):
            return cells
        said = {name: answer for name, answer in said.items() if answer.value}
    return _checked(runtime, brief, said, coverage, subject)


def _fails(condition: Column, answer: CellAnswer | None) -> bool:
    """Return whether the model said that a row fails a condition, or that no source says."""
    if answer is None:
        return False
    return not answer.value or type_of(condition).parse(answer.value) is False


def _checked(
    runtime: Runtime,
    brief: RowBrief,
    said: Mapping[str, CellAnswer],
    coverage: Coverage,
    subject: RowSubject,
) -> dict[str, Cell]:
    """Check the cells. They all go to the judge in one batch."""
    examiner, cells = Examiner(brief, lambda: subject.passages), {}
    claims: dict[str, tuple[CellValue, Statement]] = {}
    for column in brief.columns:
        words, quotes = said.get(column.name, CellAnswer("", ()))
        value = type_of(column).parse(clip(words, _LONGEST_VALUE_TOKENS)) if words else None
        if column.name not in said:
            why = "The model gave nothing for it."
            cells[column.name] = Cell(state=CellState.UNVERIFIED, reason=why, coverage=coverage)
        elif not words or (value is False and not quotes):
            cells[column.name] = Cell(state=CellState.NOT_STATED, coverage=coverage)
        else:
            found = _claim(examiner, column, words, value, quotes)
            claims[column.name] = value, found if runtime.judge else _unless_doubtful(found, value)
    question = f"Questions on this: {subject.name}" if subject.name else ""
    judge = ClaimJudge(runtime.judge, examiner, question, of_cells=True)
    judged = judge.judged([found for _, found in claims.values()])
    if runtime.judge and subject.passages:
        shelf = Shelf([subject.passages[0].source], lambda _: Whole(subject.passages))
        judged = AbsenceCheck(runtime.judge, shelf, "", None).checked(judged)
    for (name, (value, _)), found in zip(claims.items(), judged, strict=True):
        cells[name] = _cell(value, found, coverage, has_a_judge=runtime.judge is not None)
    return {column.name: cells[column.name] for column in brief.columns}


def _claim(
    examiner: Examiner, column: Column, words: str, value: CellValue, quotes: tuple[Quote, ...]
) -> Statement:
    shown, label = _written(value), f"{column.question} Answer"
    found = Statement(f"{label}: {shown}", quotes, Verdict.UNCHECKED)
    if value is None:
        return found.ruled(Verdict.UNSUPPORTED, f'"{clip(words, 40)}" is no value of this type.')
    is_a_judgement = isinstance(value, bool) or bool(column.choices)
    if not quotes:  # only a judgement can rest on what a source lacks
        found = found.doubted("It cites nothing.")
        return found if is_a_judgement else found.ruled(Verdict.UNSUPPORTED, found.reason)
    if is_a_judgement:
        return found
    found = examiner.examine(shown, quotes, label=label)
    others = dates_in(quotes[0].text) if column.type == "date" else figures(quotes[0].text)
    is_the_only_one = column.type != "text" and len(quotes) == len(others) == 1
    return replace(found, is_plain=is_the_only_one and not found.failed)


def _written(value: CellValue) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return f"{Decimal(str(value)):f}" if isinstance(value, float) else str(value)


def _unless_doubtful(found: Statement, value: CellValue) -> Statement:
    """Fail a number that only a judge could vouch for: one that is rounded, or may have a scale."""
    if found.failed or type(value) not in (int, float):
        return found
    exact = Decimal(str(value))
    for quote in found.quotes:
        for figure in figures(quote.text):
            is_changed = re.search(re.escape(figure.text) + _MAY_CHANGE_IT, quote.text)
            if exact in figure.values and len(set(map(abs, figure.values))) == 1 and not is_changed:
                return found
    return found.doubted(f"Its quotes don't plainly state {_written(value)}.")


def _cell(value: CellValue, found: Statement, coverage: Coverage, *, has_a_judge: bool) -> Cell:
    if found.awaits is Ruling.SILENT:
        return Cell(state=CellState.NOT_STATED, coverage=coverage)
    state, reason = CellState.UNVERIFIED if found.failed else CellState.FOUND, found.reason
    if has_a_judge and found.verdict is Verdict.UNCHECKED:
        state, reason = CellState.UNVERIFIED, found.reason if found.is_of_absence else NOT_JUDGED
    return Cell(value=value, state=state, quotes=found.quotes, reason=reason, coverage=coverage)
