"""This module lists the types that a table's cells can have, with what differs between them."""

import math
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import partial
from typing import NamedTuple

from taskmill_planner.text.numbers import number
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import CellValue, Column

_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_FIRST_YEAR = 1900  # that a spreadsheet has dates for


def _unchanged(value: CellValue) -> CellValue:
    return value


class CellType(NamedTuple):
    parse: Callable[[str], CellValue]  # reads a model's words, or returns None
    sql_type: str = "VARCHAR"
    counted_as: str = "{}::VARCHAR"  # the SQL that groups values when they are counted
    comparable: Callable[[CellValue], CellValue] = _unchanged  # equal if the values are the same
    can_be_reworded: bool = False  # so that only a model can tell whether two values differ
    in_a_sheet: Callable[[CellValue], CellValue | date] = _unchanged


def _truth(said: str) -> bool | None:
    return _TRUTHS.get(said.lower().rstrip("."))


def _amount(said: str) -> int | float | None:
    found = number(said)
    digits = found and (found.by_point or found.by_comma)
    if not digits or not math.isfinite(value := float(digits)):
        return None
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _iso_date(said: str) -> str | None:
    with suppress(ValueError):
        return date.fromisoformat(said).isoformat()
    return None


def _sheet_date(value: CellValue) -> CellValue | date:
    if isinstance(value, str) and (day := date.fromisoformat(value)).year >= _FIRST_YEAR:
        return day
    return value


def _plain_text(value: CellValue) -> CellValue:
    return one_line(value).casefold().rstrip(".") if isinstance(value, str) else value


def _choice(choices: list[str], said: str) -> str | None:
    return next((choice for choice in choices if choice.casefold() == said.casefold()), None)


CELL_TYPES = {
    "text": CellType(str, comparable=_plain_text, can_be_reworded=True),
    "bool": CellType(_truth, "BOOLEAN", "CASE {} WHEN true THEN 'yes' WHEN false THEN 'no' END"),
    "number": CellType(_amount, "DOUBLE", "rtrim(rtrim({}::VARCHAR, '0'), '.')"),
    "date": CellType(_iso_date, "DATE", "year({})::VARCHAR", in_a_sheet=_sheet_date),
}


def type_of(column: Column) -> CellType:
    return CELL_TYPES.get(column.type) or CellType(partial(_choice, column.choices))
