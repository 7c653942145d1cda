"""This module turns what a model said of a row into cells: typed, and checked as claims are."""

import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from taskmill_planner.briefs import RowBrief
from taskmill_planner.cell_types import in_words, type_of, unit_of
from taskmill_planner.chains.absence import AbsenceCheck
from taskmill_planner.chains.claim_judge import ClaimJudge
from taskmill_planner.columns import NOT_ANSWERED, NOT_JUDGED, Cell, CellState, Coverage, excludes
from taskmill_planner.deliverable import Verdict
from taskmill_planner.evidence.figures import figures
from taskmill_planner.evidence.statements import Examiner, Ruling, Statement
from taskmill_planner.llm.requests import ModelError
from taskmill_planner.prompts import prompt
from taskmill_planner.runtime import Runtime, Shelf, Whole
from taskmill_planner.text.dates import dates_in
from taskmill_planner.text.sizes import clip
from taskmill_planner.text.strings import shorten
from taskmill_planner.types import CellValue, Column, Passage, Quote

MOST_QUOTES = 6  # of a cell
_LONGEST_VALUE_TOKENS = 1000
_MOST_VALUES_NAMED = 8
REDACTED = "[redacted]"  # what the model gives for a value that is blacked out
_NEAR = "The quote comes near to the question, and doesn't answer it."
_NO_VALUE = ("", "n/a", "null")
# With no judge, a figure is left in doubt if what follows it may change its size or its sign.
_MAY_CHANGE_IT = (
    r"(?:[kKmMbB]|\s?[千万億亿]|\s(?i:thousand|lakh|crore|mi[lo]|[bt]r?illion|[mb]n?\b|k\b|cr\b))"
)


class UnusableReply(ModelError):
    """The model replied, but not in the form asked for. The message says what it did."""


class CellAnswer(NamedTuple):
    value: str  # empty if the source doesn't say
    quotes: tuple[Quote, ...]
    reason: str = ""  # given if the answer is a judgement
    uses_today: bool = False
    several: tuple[str, ...] = ()  # its values, if it has more than its column takes
    is_a_near_miss: bool = False  # it is silent, and its quotes come near to the question

    @property
    def is_silent(self) -> bool:
        return self.value.lower() in _NO_VALUE


class RowSubject(NamedTuple):
    """What a row is about: a file, given as all of its passages, or else something with a name."""

    passages: Sequence[Passage] = ()
    name: str = ""
    references: Sequence[Passage] = ()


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
    return answer.is_silent or type_of(condition).parse(answer.value) is False


def _checked(
    runtime: Runtime,
    brief: RowBrief,
    said: Mapping[str, CellAnswer],
    coverage: Coverage,
    subject: RowSubject,
) -> dict[str, Cell]:
    """Check the cells. They all go to the judge in one batch."""
    examiner = Examiner(brief, lambda: [*subject.passages, *subject.references])
    question = f"Questions on this: {subject.name}" if subject.name else ""
    drafts = [
        draft_of(examiner, column, said.get(column.name), coverage) for column in brief.columns
    ]
    cells = judged_cells(runtime, examiner, drafts, question, subject.passages)
    return {column.name: cell for column, cell in zip(brief.columns, cells, strict=True)}


class Draft(NamedTuple):
    """A cell before it is judged, with the claim that must hold. One without a claim is final."""

    cell: Cell
    claim: Statement | None = None


def draft_of(
    examiner: Examiner, column: Column, answer: CellAnswer | None, coverage: Coverage
) -> Draft:
    """Type what the model said, and check it as far as code can."""
    if answer is None:
        return Draft(Cell(state=CellState.UNVERIFIED, reason=NOT_ANSWERED, coverage=coverage))
    kind, words = type_of(column), clip(answer.value, _LONGEST_VALUE_TOKENS)
    as_of = examiner.today if answer.uses_today else ""
    cell = Cell(state=CellState.FOUND, quotes=answer.quotes, coverage=coverage, as_of=as_of)
    if answer.several:
        return Draft(cell.model_copy(update=_several(answer.several)))
    if words.lower() == REDACTED and answer.quotes:
        claim = Statement(
            f"{column.question} Answer: it is redacted", cell.quotes, Verdict.UNCHECKED
        )
        return Draft(cell.model_copy(update={"state": CellState.REDACTED}), claim)
    value = None if answer.is_silent else kind.parse(words)
    if answer.is_a_near_miss:
        return Draft(cell.model_copy(update={"state": CellState.NOT_STATED, "reason": _NEAR}))
    if answer.is_silent or (value is False and not answer.quotes):
        return Draft(Cell(state=CellState.NOT_STATED, coverage=coverage, as_of=as_of))
    unit = unit_of(words) if kind.has_units and value is not None else None
    cell = cell.model_copy(update={"value": value, "unit": unit, "reason": answer.reason})
    return Draft(cell, _claim(examiner, column, words, cell))


def judged_cells(
    runtime: Runtime,
    examiner: Examiner,
    drafts: Sequence[Draft],
    question: str,
    passages: Sequence[Passage] = (),
) -> list[Cell]:
    """Have the judge rule on the drafts. A claim of absence is checked against the passages."""
    claims = [
        claim if runtime.judge else _unless_doubtful(claim, cell.value)
        for cell, claim in drafts
        if claim
    ]
    judged = ClaimJudge(runtime.judge, examiner, question, of_cells=True).judged(claims)
    if runtime.judge and passages:
        shelf = Shelf([passages[0].source], lambda _: Whole(passages))
        judged = AbsenceCheck(runtime.judge, shelf, "", None).checked(judged)
    verdicts, has_a_judge = iter(judged), runtime.judge is not None
    return [_cell(cell, next(verdicts), has_a_judge) if claim else cell for cell, claim in drafts]


def _several(values: Sequence[str]) -> dict[str, object]:
    named = "; ".join(shorten(value, 40) for value in values[:_MOST_VALUES_NAMED])
    more = "; …" if len(values) > _MOST_VALUES_NAMED else ""
    mend = "For all of them, use the type list, or a row for each record."
    reason = f"There are {len(values):,} values: {named}{more}. {mend}"
    return {"state": CellState.UNVERIFIED, "reason": reason}


def _claim(examiner: Examiner, column: Column, words: str, cell: Cell) -> Statement:
    value, quotes = cell.value, cell.quotes
    shown, label = _written(value, cell.unit), f"{column.question} Answer"
    reason = f". {cell.reason}" if cell.reason else ""
    found = Statement(f"{label}: {shown}{reason}", quotes, Verdict.UNCHECKED)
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
    is_the_only_one = column.type in ("number", "date") and len(quotes) == len(others) == 1
    return replace(found, is_plain=is_the_only_one and not found.failed)


def _written(value: CellValue, unit: str | None = None) -> str:
    return in_words(value, unit).capitalize() if isinstance(value, bool) else in_words(value, unit)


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


def _cell(draft: Cell, found: Statement, has_a_judge: bool) -> Cell:
    if found.awaits is Ruling.SILENT:
        return Cell(state=CellState.NOT_STATED, coverage=draft.coverage, as_of=draft.as_of)
    if has_a_judge and found.verdict is Verdict.UNCHECKED:
        state, reason = CellState.UNVERIFIED, found.reason if found.is_of_absence else NOT_JUDGED
    elif found.failed:
        state, reason = CellState.UNVERIFIED, found.reason
    else:
        state, reason = draft.state, f"{draft.reason} {found.reason}".strip()
    return draft.model_copy(update={"state": state, "quotes": found.quotes, "reason": reason})
