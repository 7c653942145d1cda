"""This module turns what a model said of a row into cells: typed, and checked as claims are."""

from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from taskmill_planner.briefs import RowBrief
from taskmill_planner.cell_types import type_of
from taskmill_planner.chains.claim_judge import ClaimJudge
from taskmill_planner.columns import NOT_JUDGED, Cell, CellState, Coverage, excludes
from taskmill_planner.evidence.figures import facts_in
from taskmill_planner.evidence.statements import Examiner, Statement
from taskmill_planner.runtime import Runtime
from taskmill_planner.text.dates import dates_in
from taskmill_planner.text.sizes import clip
from taskmill_planner.types import CellValue, Column, Quote, Verdict

_LONGEST_VALUE_TOKENS = 300


class CellAnswer(NamedTuple):
    value: str  # empty if the source doesn't say
    quotes: tuple[Quote, ...]


def checked_cells(
    runtime: Runtime,
    brief: RowBrief,
    said: Mapping[str, CellAnswer],
    coverage: Coverage,
    about: str = "",
) -> dict[str, Cell]:
    """Return the row's cells. If it fails the table's condition, that is its only cell.

    `about` is what the row is about, unless that is a file.
    """
    condition = [column for column in brief.columns if column.name == brief.condition]
    if condition and fails(condition[0], said.get(brief.condition)):
        cells = _checked(runtime, brief, condition, said, coverage, about)
        if excludes(cells[brief.condition]):
            return cells
        said = {name: answer for name, answer in said.items() if answer.value}
    return _checked(runtime, brief, brief.columns, said, coverage, about)


def fails(condition: Column, answer: CellAnswer | None) -> bool:
    """Return whether the model said that a row fails a condition, or that no source says."""
    return answer is not None and (
        not answer.value or type_of(condition).parse(answer.value) is False
    )


def _checked(
    runtime: Runtime,
    brief: RowBrief,
    columns: Sequence[Column],
    said: Mapping[str, CellAnswer],
    coverage: Coverage,
    about: str,
) -> dict[str, Cell]:
    """Check some cells. They all go to the judge in one batch."""
    examiner, cells = Examiner(brief), {}
    claims: dict[str, tuple[CellValue, Statement]] = {}
    for column in columns:
        words, quotes = said.get(column.name, CellAnswer("", ()))
        value = type_of(column).parse(clip(words, _LONGEST_VALUE_TOKENS)) if words else None
        if column.name not in said:
            why = "The model gave nothing for it."
            cells[column.name] = Cell(state=CellState.UNVERIFIED, reason=why, coverage=coverage)
        elif not words or (value is False and not quotes):
            cells[column.name] = Cell(state=CellState.NOT_STATED, coverage=coverage)
        else:
            claims[column.name] = value, _claim(examiner, column, words, value, quotes)
    question = f"Questions on this, as of {brief.today}: {about}" if about else ""
    judged = ClaimJudge(runtime.judge, examiner, question).judged([s for _, s in claims.values()])
    for (name, (value, _)), found in zip(claims.items(), judged, strict=True):
        cells[name] = _cell(value, found, coverage, has_a_judge=runtime.judge is not None)
    return {column.name: cells[column.name] for column in columns}


def _claim(
    examiner: Examiner, column: Column, words: str, value: CellValue, quotes: tuple[Quote, ...]
) -> Statement:
    shown = {True: "Yes", False: "No"}[value] if isinstance(value, bool) else str(value)
    label = f"{column.question} Answer"
    found = Statement(f"{label}: {shown}", quotes, Verdict.UNCHECKED)
    if value is None:
        return found.ruled(Verdict.UNSUPPORTED, f'"{clip(words, 40)}" is no value of this type.')
    if not quotes:
        return found.ruled(Verdict.UNSUPPORTED, "It cites nothing.")
    if column.type == "date":
        return found if _has_date(quotes, shown) else found.doubted("No quote has that date.")
    return found if column.choices else examiner.examine(shown, quotes, label=label)


def _has_date(quotes: tuple[Quote, ...], iso: str) -> bool:
    """Return whether the quotes hold a date.

    A month has too many names, so it is compared only if code can read the whole date.
    """
    read = [found for quote in quotes for found in dates_in(quote.text)]
    if iso not in read and any((d[:4], d[-2:]) == (iso[:4], iso[-2:]) for d in read):
        return False
    day, stated = date.fromisoformat(iso), facts_in(*(quote.text for quote in quotes)).values
    years = {Decimal(day.year), Decimal(day.year % 100)}
    return Decimal(day.day) in stated and not years.isdisjoint(stated)


def _cell(value: CellValue, found: Statement, coverage: Coverage, *, has_a_judge: bool) -> Cell:
    is_only_silence = found.verdict is Verdict.UNCHECKED and found.is_settled
    if is_only_silence:
        return Cell(state=CellState.NOT_STATED, coverage=coverage)
    state = CellState.UNVERIFIED if found.failed or not found.verdict else CellState.FOUND
    reason = found.reason if found.verdict else "The judge took it for no statement of fact."
    if has_a_judge and found.verdict is Verdict.UNCHECKED:
        state, reason = CellState.UNVERIFIED, NOT_JUDGED
    return Cell(value=value, state=state, quotes=found.quotes, reason=reason, coverage=coverage)
