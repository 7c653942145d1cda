"""This module lists the types that a table's cells can have, with what differs between them."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from taskmill_planner.text.currencies import with_codes
from taskmill_planner.text.numbers import number
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import CellValue, Column

_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_PARTIAL_DATE = re.compile(r"\d{4}(?:-(?:0[1-9]|1[0-2]))?")
_EXACT_DIGITS = 15  # the most digits that a spreadsheet keeps
_FIRST_YEAR = 1900  # the first year that a spreadsheet has dates for


def _unchanged(value: CellValue) -> CellValue:
    return value


class CellType(NamedTuple):
    parse: Callable[[str], CellValue]  # reads a model's words, or returns None
    sql_type: str = "VARCHAR"
    counted_as: str = "{}::VARCHAR"  # the SQL that groups values when they are counted
    comparable: Callable[[CellValue], CellValue] = _unchanged  # equal if the values are the same
    can_be_reworded: bool = False  # so that only a model can tell whether two values differ
    in_a_sheet: Callable[[CellValue], CellValue | date] = _unchanged
    # Returns another SQL type for a value that `sql_type` won't hold.
    needs_sql_type: Callable[[CellValue], str | None] = lambda _: None
    has_units: bool = False
    has_items: bool = False  # the model gives each on a line of its own


def _truth(said: str) -> bool | None:
    return _TRUTHS.get(said.lower().rstrip("."))


def _amount(said: str) -> int | float | None:
    found = number(said) or number(said.partition(" ")[0])
    digits = found and (found.by_point or found.by_comma)
    if not digits or not math.isfinite(value := float(digits)):
        return None
    return int(Decimal(digits)) if value.is_integer() and abs(value) < 10**27 else value


def unit_of(said: str) -> str | None:
    """Return a number's unit, as "GBP a month" for "2400 GBP a month" or "£2,400 a month"."""
    digits, _, rest = (said, "", "") if number(said) else said.partition(" ")
    unit = " ".join(filter(None, [found.unit if (found := number(digits)) else "", rest]))
    return with_codes(unit) if unit else None


def _is_long(value: CellValue) -> bool:
    return isinstance(value, int) and abs(value) >= 10**_EXACT_DIGITS


def _iso_date(said: str) -> str | None:
    with suppress(ValueError):
        return said if _PARTIAL_DATE.fullmatch(said) else date.fromisoformat(said).isoformat()
    return None


def _is_partial(value: CellValue) -> bool:
    return isinstance(value, str) and bool(_PARTIAL_DATE.fullmatch(value))


def _sheet_date(value: CellValue) -> CellValue | date:
    if not isinstance(value, str) or _is_partial(value):
        return value
    return day if (day := date.fromisoformat(value)).year >= _FIRST_YEAR else value


def _items(said: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, said.split("\n"))))


def _plain_items(value: CellValue) -> CellValue:
    return (
        tuple(sorted(str(_plain_text(item)) for item in value))
        if isinstance(value, tuple)
        else value
    )


def in_words(value: object, unit: str | None = None) -> str:
    """Return a value as people read it, with its unit."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple | list):
        return "; ".join(value)
    said = f"{Decimal(str(value)):f}" if isinstance(value, float) else str(value)
    return "" if value is None else f"{said} {unit or ''}".strip()


def _plain_text(value: CellValue) -> CellValue:
    return one_line(value).casefold().rstrip(".") if isinstance(value, str) else value


def _choice(choices: list[str], said: str) -> str | None:
    return next((choice for choice in choices if choice.casefold() == said.casefold()), None)


CELL_TYPES = {
    "text": CellType(str, comparable=_plain_text, can_be_reworded=True),
    "bool": CellType(_truth, "BOOLEAN", "CASE {} WHEN true THEN 'yes' WHEN false THEN 'no' END"),
    "number": CellType(
        _amount,
        "DOUBLE",
        "rtrim(rtrim({}::VARCHAR, '0'), '.')",
        in_a_sheet=lambda value: str(value) if _is_long(value) else value,
        needs_sql_type=lambda value: "DECIMAL(38,10)" if _is_long(value) else None,
        has_units=True,
    ),
    "date": CellType(
        _iso_date,
        "DATE",
        "left({}::VARCHAR, 4)",
        in_a_sheet=_sheet_date,
        needs_sql_type=lambda value: "VARCHAR" if _is_partial(value) else None,
    ),
    "list": CellType(
        _items,
        "VARCHAR[]",
        "array_to_string({}, '; ')",
        comparable=_plain_items,
        can_be_reworded=True,
        in_a_sheet=lambda value: None if value is None else in_words(value),
        has_items=True,
    ),
}


def type_of(column: Column) -> CellType:
    return CELL_TYPES.get(column.type) or CellType(partial(_choice, column.choices))
