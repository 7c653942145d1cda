"""This module filters and sorts the rows of a table for a page."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from taskmill.exports.cells import for_reading
from taskmill.service.table_page import RowSummary
from taskmill.tables.rows import RowState
from taskmill_planner.cell_types import in_words
from taskmill_planner.text.numbers import number
from taskmill_planner.text.strings import unaccented
from taskmill_planner.types import CellValue

_OfACell = Literal["found", "not_stated", "redacted", "unverified"]
AnyState = RowState | _OfACell | Literal["confirmed", "corrected", "outdated"]
_TRUTHS = {True: ("yes", "true"), False: ("no", "false")}
_DIGITS = re.compile(r"([0-9]{1,30})")
_Key = tuple[int, float, list[tuple[int, str]]]


class Selection(NamedTuple):
    column: str = ""  # that `value` and a cell's `state` are looked for in; by default, any
    value: str = ""
    state: AnyState | Literal[""] = ""
    sort: str = ""
    descending: bool = False


class _Wanted(NamedTuple):
    text: str
    numbers: set[float]  # that it may mean, as "1,234" may mean two


def selected(
    lines: Sequence[RowSummary],
    selection: Selection,
    choices: Mapping[str, Sequence[str]] | None = None,
) -> list[RowSummary]:
    """Filter and sort rows. `choices` has the order of the values in each column of choices.

    Units are kept apart, and empty cells always come last.
    """
    text = unaccented(selection.value).strip()
    wanted = _Wanted(text, set(_readings(text)))
    found = list(lines)
    if text or selection.state:
        found = [line for line in lines if _matches(line, selection, wanted)]
    if not (name := selection.sort):
        return found
    order = list((choices or {}).get(name, ()))
    filled = [line for line in found if line.values.get(name) is not None]
    filled.sort(
        key=lambda line: (line.units.get(name, ""), _key(line.values[name], order)),
        reverse=selection.descending,
    )
    return [*filled, *(line for line in found if line.values.get(name) is None)]


def _matches(line: RowSummary, selection: Selection, wanted: _Wanted) -> bool:
    """Return whether one and the same cell of a row has the value and the state."""
    names = [selection.column] if selection.column else list(line.values)
    if (state := selection.state) and state != line.state:
        names = [n for n in names if state in (line.states.get(n), line.reviews.get(n))]
    return any(not wanted.text or _shows(line, name, wanted) for name in names)


def _shows(line: RowSummary, name: str, wanted: _Wanted) -> bool:
    value = line.values.get(name)
    if value is None:
        return wanted.text.replace(" ", "_") == line.states.get(name)
    if isinstance(value, bool):
        return wanted.text in _TRUTHS[value]
    if isinstance(value, int | float):
        unit = unaccented(line.units.get(name, ""))
        forms = (form(value, line.units.get(name)) for form in (in_words, for_reading))
        return (
            value in wanted.numbers or wanted.text in map(unaccented, forms) or wanted.text in unit
        )
    return wanted.text in unaccented(in_words(value))


def _readings(text: str) -> list[float]:
    found = number(text)
    return [float(digits) for digits in (found.by_point, found.by_comma) if digits] if found else []


def _key(value: CellValue, choices: list[str]) -> _Key:
    """Return a sort key. Numbers come first, also as text, and "file 2" comes before "file 10"."""
    if value in choices:
        return 0, choices.index(value), []
    if not isinstance(value, str | tuple):
        return 0, value or 0, []
    text = unaccented(in_words(value))
    if readings := _readings(text):
        return 0, readings[0], []
    parts = enumerate(_DIGITS.split(text))
    return 1, 0, [(int(part), "") if at % 2 else (-1, part) for at, part in parts]
