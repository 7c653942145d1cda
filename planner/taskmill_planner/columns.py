"""The columns of a table that an objective fills, and their cells."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from enum import StrEnum
from typing import Literal

from taskmill_planner.text.numbers import number
from taskmill_planner.types import Quote, Value

MOST_COLUMNS = 50
TYPES = ("text", "bool", "number", "date")
_MOST_CHOICES = 30
_LONGEST_QUESTION = 1000
_NAME = re.compile(r"\w[\w -]{0,39}")
_SUFFIXES = ("", "_state", "_quote", "_location")  # of the columns that each has in an export
_OWN_NAMES = ("source", "row_state", "row_reason")
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
NOT_JUDGED = "The judge gave no verdict on it."

CellValue = bool | int | float | str | None
Coverage = Literal["read", "searched"]


class Column(Value):
    name: str
    type: str = "text"  # one of TYPES, or choices such as "low|high"
    question: str

    @property
    def choices(self) -> list[str]:
        return [choice.strip() for choice in self.type.split("|")] if "|" in self.type else []

    def read(self, said: str) -> CellValue:
        """A model's words as a value of this type. None if they are no such value."""
        match self.type:
            case "text":
                return said
            case "bool":
                return _TRUTHS.get(said.lower().rstrip("."))
            case "number":
                return _amount(said)
            case "date":
                with suppress(ValueError):
                    return date.fromisoformat(said).isoformat()
        return next((c for c in self.choices if c.casefold() == said.casefold()), None)


class CellState(StrEnum):
    FOUND = "found"
    NOT_STATED = "not_stated"
    UNVERIFIED = "unverified"


class Cell(Value):
    value: CellValue = None
    state: CellState
    quotes: tuple[Quote, ...] = ()
    reason: str = ""
    coverage: Coverage


def kept_name(name: str) -> str:
    """For a column of the user's list, which may have a "source" of its own."""
    return f"{name} (given)" if name.lower() == "source" else name


def fault_of(column: Column, others: Sequence[Column], kept: Sequence[str] = ()) -> str | None:
    """Why it can't stand beside the other columns, and the list's own that are `kept`."""
    if not _NAME.fullmatch(column.name):
        return "Give it a name of up to 40 letters, digits, spaces, - and _."
    names = [*_OWN_NAMES, *kept, *(other.name + end for other in others for end in _SUFFIXES)]
    if {(column.name + end).lower() for end in _SUFFIXES} & {name.lower() for name in names}:
        return "Its name is taken, by another column or by the table itself. Give it another."
    choices = {choice.casefold() for choice in column.choices if choice}
    if column.type not in TYPES and not 1 < len(choices) == len(column.choices) <= _MOST_CHOICES:
        known = f"{', '.join(TYPES)}, or 2 to {_MOST_CHOICES} different choices such as low|high"
        return f"There is no type {column.type[:60]!r}. The types are {known}."
    if not 0 < len(column.question) <= _LONGEST_QUESTION:
        return f"Give it a question of up to {_LONGEST_QUESTION:,} characters."
    if len(others) >= MOST_COLUMNS:
        return f"A table has {MOST_COLUMNS} columns at most. Split them over two objectives."
    return None


def _amount(said: str) -> int | float | None:
    found = number(said)
    digits = found and (found.by_point or found.by_comma)
    if not digits or not math.isfinite(value := float(digits)):
        return None
    return int(value) if value.is_integer() and abs(value) < 2**53 else value
