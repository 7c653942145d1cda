"""This module defines a table's cells, and the rules for its columns."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import Literal

from taskmill_planner.cell_types import CELL_TYPES
from taskmill_planner.types import CellValue, Column, Quote, Value

MOST_COLUMNS = 50
_MOST_CHOICES = 30
_LONGEST_QUESTION = 1000
_NAME = re.compile(r"\w[\w -]{0,39}")
_SUFFIXES = ("", "_unit", "_state", "_quote", "_location")  # of its columns in an export
_OWN_NAMES = ("source", "row_id", "row_state", "row_reason", "row_review")
NOT_JUDGED = "The judge gave no verdict on it."
NOT_ANSWERED = "The model gave nothing for it."

Coverage = Literal["read", "searched"]


class CellState(StrEnum):
    FOUND = "found"
    NOT_STATED = "not_stated"
    UNVERIFIED = "unverified"
    REDACTED = "redacted"


class OutdatedReview(Value):
    """What a person confirmed or corrected a cell to, before its document or question changed."""

    review: Literal["confirmed", "corrected"]
    value: CellValue
    unit: str | None
    note: str


class Cell(Value):
    value: CellValue = None
    unit: str | None = None
    state: CellState
    quotes: tuple[Quote, ...] = ()
    reason: str = ""
    coverage: Coverage
    as_of: str = ""  # the day on which it was filled in, if its value depends on that
    notes: int = 0  # how many steering notes there were then
    lacks_pages: bool = False  # some of its document couldn't be read, as it may be later
    # A person's review is stored apart, and fills in these fields when the cell is read.
    review: Literal["confirmed", "corrected"] | None = None
    was: CellValue = None  # the model's value, if it was corrected
    was_unit: str | None = None
    note: str = ""
    outdated_review: OutdatedReview | None = None

    @property
    def is_open(self) -> bool:
        """Whether the model or the judge skipped this cell, so that it is to be asked again."""
        return self.state is CellState.UNVERIFIED and self.reason in (NOT_ANSWERED, NOT_JUDGED)

    @property
    def review_state(self) -> Literal["confirmed", "corrected", "outdated"] | None:
        return "outdated" if self.outdated_review else self.review

    @property
    def said(self) -> CellValue:
        """The cell's value, or "[redacted]" or the reason in its place. None if it isn't stated."""
        if self.value is not None or self.state is CellState.NOT_STATED:
            return self.value
        return "[redacted]" if self.state is CellState.REDACTED else self.reason


class TotalCheck(Value):
    """A total or a count that a document prints, compared with what its extracted records give."""

    what: str
    printed: int | float
    extracted: int | float
    agrees: bool
    column: str = ""  # the column that it is the total of, if any
    records: tuple[tuple[int, int], ...] = ()  # the first and last of each run that it adds up
    tolerance: float = 0  # for the rounding of the printed figure


def excludes(condition: Cell) -> bool:
    """Return whether this answer to a table's condition excludes its row.

    An answer that failed its check does not: the row stays in, and shows the doubt.
    """
    is_a_no = condition.state is CellState.FOUND and condition.value is False
    return is_a_no or condition.state is CellState.NOT_STATED


def kept_name(name: str) -> str:
    """Return the name under which a list's own column is shown beside the column "source"."""
    return f"{name} (given)" if name.lower() == "source" else name


def fault_of(column: Column, others: Sequence[Column], kept: Sequence[str] = ()) -> str | None:
    """Return why a column can't stand beside the others and the list's own, if it can't."""
    if not _NAME.fullmatch(column.name):
        return "Give it a name of up to 40 letters, digits, spaces, - and _."
    names = [*_OWN_NAMES, *kept, *(other.name + end for other in others for end in _SUFFIXES)]
    if {(column.name + end).lower() for end in _SUFFIXES} & {name.lower() for name in names}:
        return "Its name is taken, by another column or by the table itself. Give it another."
    choices = {choice.casefold() for choice in column.choices if choice}
    has_choices = 1 < len(choices) == len(column.choices) <= _MOST_CHOICES
    if column.type not in CELL_TYPES and not has_choices:
        known = ", ".join(CELL_TYPES)
        known += f", or 2 to {_MOST_CHOICES} different choices such as low|high"
        return f"There is no type {column.type[:60]!r}. The types are {known}."
    if not 0 < len(column.question) <= _LONGEST_QUESTION:
        return f"Give it a question of up to {_LONGEST_QUESTION:,} characters."
    if len(others) >= MOST_COLUMNS:
        return f"A table has {MOST_COLUMNS} columns at most. Split them over two objectives."
    return None
