"""This module reads the value that a person gives for a cell, and refuses one that doesn't fit."""

import math
import re
from datetime import date
from decimal import Decimal

from taskmill_config.errors import UsageError, concerning
from taskmill_planner.cell_types import in_words, type_of, unit_of
from taskmill_planner.text.numbers import number
from taskmill_planner.text.strings import clean, one_line
from taskmill_planner.types import CellValue, Column

Given = bool | int | float | Decimal | str | date | list[str] | tuple[str, ...] | None
_NOT_STATED = ("", "not stated", "not_stated")
_LONGEST_VALUE = 10_000  # characters
_LONGEST_UNIT = 60
_MOST_WORDS = 12  # of a number, whose groups of digits may be separated by spaces
# Taskmill itself writes 1.234, but never 1.200; and a pound or dollar sign shows what a comma is.
_IN_THE_USUAL_FORM = re.compile(r"[^,]*\.\d\d[1-9]\D*|-?[£$].*")
_RANGE_OR_SCALE = re.compile(r"(?:[-–/]|to|or|and) ?\d|(?:k|thousand|[mb]illion|[mb]n)\b")
_FORMS = {
    "bool": "yes or no",
    "number": "a number in digits, in full, such as 2400.50, with any unit after it",
    "date": "a date such as 2026-03-05, or 2026-03 or 2026",
    "list": "texts that are separated by semicolons",
}


@concerning("value")
def typed_value(
    column: Column, given: Given, unit: str | None, usual_unit: str | None = None
) -> tuple[CellValue, str | None]:
    """Return a value of the column's type, and its unit. `usual_unit` serves if none is given.

    The value is None if the person says that the source doesn't state one.
    """
    kind = type_of(column)
    if unit and not kind.has_units:
        raise UsageError(f"Only a number has a unit, and {column.name} is not a column of numbers.")
    said = _as_text(column, given)
    if len(said) > _LONGEST_VALUE:
        raise UsageError(f"The value has over {_LONGEST_VALUE:,} characters. Shorten it.")
    if said.casefold() in _NOT_STATED and said.casefold() not in map(str.casefold, column.choices):
        return None, None
    if kind.has_units:
        said, own_unit = _number_and_unit(column, said)
        unit = _unit(own_unit, unit, usual_unit)
    if unit and len(unit := one_line(clean(unit))) > _LONGEST_UNIT:
        raise UsageError(f"The unit has over {_LONGEST_UNIT} characters. Shorten it.")
    if (value := kind.parse(said)) is None or value == ():
        raise _misfit(column, said)
    return value, unit or None


def _unit(own: str | None, given: str | None, usual: str | None) -> str | None:
    """Return a number's unit. Of two that agree, as "GBP" and "GBP a month", the longer wins."""
    other = usual if given is None else given
    if own is None or f"{other} ".startswith(f"{own} "):
        return other
    if given and not f"{own} ".startswith(f"{given} "):
        raise UsageError(f"The value is in {own}, but the unit says {given}. Give only one.")
    return own


def _as_text(column: Column, given: Given) -> str:
    has_items = type_of(column).has_items
    if isinstance(given, list | tuple):
        if not has_items or not all(isinstance(item, str) for item in given):
            raise _misfit(column, str(given))
        return "\n".join(one_line(clean(item)) for item in given).strip()
    if isinstance(given, float) and not math.isfinite(given):
        raise _misfit(column, str(given))
    said = clean(
        f"{given.normalize():f}" if isinstance(given, Decimal) else in_words(given)
    ).strip()
    return said.replace(";", "\n") if has_items else one_line(said)


def _number_and_unit(column: Column, said: str) -> tuple[str, str | None]:
    """Return a number in its plain form, and its unit. One that reads two ways is refused."""
    words = said.split(" ")
    for count in range(min(len(words), _MOST_WORDS), 0, -1):
        written, rest = " ".join(words[:count]), " ".join(words[count:])
        if (found := number(written)) and not re.match(r"[\d.,]", rest):
            if _RANGE_OR_SCALE.match(rest):
                break
            readings = {digits for digits in (found.by_point, found.by_comma) if digits}
            if len(readings) > 1 and not _IN_THE_USUAL_FORM.fullmatch(written):
                either = " or ".join(sorted(f"{Decimal(one).normalize():f}" for one in readings))
                raise UsageError(f"{written} could be {either}. Write the one that you mean.")
            plain = found.by_point or found.by_comma or ""
            return plain, " ".join(filter(None, [unit_of(written), rest])) or None
    raise _misfit(column, said)


def _misfit(column: Column, said: str) -> UsageError:
    form = f"one of {', '.join(column.choices)}" if column.choices else _FORMS.get(column.type)
    return UsageError(
        f"{said[:60]!r} doesn't fit {column.name}. Give {form or 'a text'}, or “not stated”."
    )
