"""This module infers each column's type and puts its values in standard form.

Everything that it had to assume is recorded in a note.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse, islice
from typing import TypeVar

from taskmill_planner.text.dates import CENTURY_TURN, moment
from taskmill_planner.text.numbers import PLAIN, Number, number

T = TypeVar("T")

_GAP = re.compile(
    r"[-–—−－.?*]{0,3}|#?n[./]?a\.?|n\.?d\.?|k\.a\.|null|none|nil|nan|missing|unknown|tb[dc]|\\N"
    r"|#[a-z/0]+[!?]|不明|なし",
    re.IGNORECASE,
)
_IDENTIFIER = re.compile(r"0\d+|\d{19,}|\+\d{9,}")
_MOST_MARKS = 3  # how many different words, such as "T", may stand for a gap among numbers
_LARGEST_SHARE_OF_MARKS = 0.25
_MOST_STRAYS = 50
_SAMPLE = 2000


@dataclass(frozen=True)
class Habits:
    """What the rest of the file shows about its way of writing numbers and dates."""

    decimal: str = "."
    decimal_shown: bool = False
    day_first: bool | None = None


@dataclass
class Typed:
    type: str = "VARCHAR"
    changes: dict[str, str] = field(default_factory=dict)  # an empty text stands for a gap
    notes: list[str] = field(default_factory=list)


def is_gap(text: str) -> bool:
    return bool(_GAP.fullmatch(text))


def habits_of(columns: Sequence[Sequence[str]], usual: Habits) -> Habits:
    decimals, orders = set(), set()
    for cell in {cell for column in columns for cell in column[:_SAMPLE]}:
        if (found := number(cell)) and None in found:
            decimals.add("." if found.by_point else ",")
        elif (when := moment(cell)) and None in when:
            orders.add(when.day_first is not None)
    day_first = orders.pop() if len(orders) == 1 else None
    if usual.decimal_shown or len(decimals) != 1:
        return Habits(usual.decimal, usual.decimal_shown, day_first)
    return Habits(decimals.pop(), True, day_first)


def typed(cells: Sequence[str], habits: Habits, place: Callable[[str], str]) -> Typed:
    """Return the column's type, the changes that put its values in standard form, and notes.

    `place` says where a value first appears, for use in the notes.
    """
    counts = Counter(cells)
    gaps = list(filter(_GAP.fullmatch, counts))
    values = list(filterfalse(set(gaps).__contains__, counts))
    if not values:
        return Typed()
    for attempt in (_booleans, _numbers, _dates):
        if attempted := attempt(values, habits):
            found, strays = attempted
            share = sum(counts[stray] for stray in strays) / sum(map(counts.__getitem__, values))
            if share <= 0.5:
                return _settled(found, strays, share, gaps, counts, place)
    return Typed()


def _settled(
    found: Typed,
    strays: list[str],
    share: float,
    gaps: list[str],
    counts: Counter[str],
    place: Callable[[str], str],
) -> Typed:
    """Return the column with its stray values read as gaps, or else as a column of text.

    A few words among numbers are gaps. A stray with a digit may be a value, so the column stays
    text and the value isn't lost.
    """
    if found.type == "VARCHAR":
        return found
    figures = [stray for stray in strays if re.search(r"\d", stray)]
    if figures or len(strays) > _MOST_MARKS or share > _LARGEST_SHARE_OF_MARKS:
        stray = (figures or strays)[0]
        kind = "date" if found.type in ("DATE", "TIMESTAMP") else "number"
        return _text(f"{_shown(stray)} in {place(stray)} isn't a {kind}")
    if marks := [mark for mark in (*gaps, *strays) if mark]:
        found.changes |= dict.fromkeys(marks, "")
        listed = ", ".join(f"{_shown(mark)} ({counts[mark]:,})" for mark in marks[:8])
        found.notes.append(f"read as gaps: {listed}")
    return found


def _text(why: str) -> Typed:
    return Typed(notes=[f"kept as text, as {why}"])


def _shown(value: str) -> str:
    return f'"{" ".join(value[:40].split())}"'


def _parsed(
    values: Iterable[str], parse: Callable[[str], T | None]
) -> tuple[dict[str, T], list[str]]:
    """Return the values that `parse` accepts, with their results, and the values that it rejects.

    It gives up early on a column of text, which may have a million values.
    """
    found: dict[str, T] = {}
    strays: list[str] = []
    for value in values:
        if (parsed := parse(value)) is not None:
            found[value] = parsed
            continue
        strays.append(value)
        if len(strays) > _MOST_STRAYS + len(found):
            break
    return found, strays


def _booleans(values: list[str], _: Habits) -> tuple[Typed, list[str]] | None:
    if all(value.lower() in ("true", "false") for value in values):
        return Typed("BOOLEAN"), []
    return None


def _numbers(values: list[str], habits: Habits) -> tuple[Typed, list[str]] | None:
    if _is_plain(values):
        return Typed("DOUBLE" if any("." in value for value in values) else "BIGINT"), []
    found, strays = _parsed(values, number)
    if len(strays) > _MOST_STRAYS + len(found) or not found:
        return None
    if any(map(_IDENTIFIER.fullmatch, found)):
        return Typed(), strays
    units = sorted({parsed.unit for parsed in found.values()} - {""})
    if len(units) > 1:
        return _text(f"it mixes {' and '.join(units)}"), strays
    result = _converted(found, habits)
    if units and result.type != "VARCHAR":
        unit = "in percent, so 12% is 12" if units == ["%"] else f"in {units[0]}"
        bare = next((text for text, parsed in found.items() if not parsed.unit), None)
        result.notes.append(unit + (f", though {_shown(bare)} has no sign" if bare else ""))
    return result, strays


def _is_plain(values: list[str]) -> bool:
    """Return whether all values are unambiguous numbers in standard form, which need no
    converting."""
    if not all(map(PLAIN.fullmatch, values)):
        return False
    pointed = [number(value) for value in islice((v for v in values if "." in v), _SAMPLE)]
    return not pointed or any(found and found.by_comma is None for found in pointed)


def _converted(found: dict[str, Number], habits: Habits) -> Typed:
    misfits = {d: next((t for t, n in found.items() if n.value(d) is None), None) for d in ".,"}
    fitting = [decimal for decimal, misfit in misfits.items() if misfit is None]
    if not fitting:
        both = " and ".join(_shown(misfit or "") for misfit in misfits.values())
        return _text(f"{both} have different decimal signs")
    decimal = habits.decimal if habits.decimal in fitting else fitting[0]
    changes = {text: parsed.value(decimal) or "" for text, parsed in found.items()}
    whole = all(len(value) < 19 and value.lstrip("-").isdigit() for value in changes.values())
    result = Typed("BIGINT" if whole else "DOUBLE", changes)
    unclear = next((text for text, n in found.items() if n.by_point != n.by_comma), None)
    if unclear and len(fitting) == 2 and not (habits.decimal_shown and unclear == changes[unclear]):
        other = found[unclear].value("," if decimal == "." else ".")
        result.notes.append(f"{_shown(unclear)} was read as {changes[unclear]}, not as {other}")
    return result


def _dates(values: list[str], habits: Habits) -> tuple[Typed, list[str]] | None:
    found, strays = _parsed(values, moment)
    if len(strays) > _MOST_STRAYS + len(found) or not found:
        return None
    by_day = all(when.day_first for when in found.values())
    by_month = all(when.month_first for when in found.values())
    if not by_day and not by_month:
        return _text("some dates have the day first and some the month"), strays
    notes = []
    unclear = next((t for t, when in found.items() if when.day_first != when.month_first), None)
    if by_day and by_month and unclear:
        # No country writes the month first with points between.
        order = True if re.match(r"\d+\.", unclear) else habits.day_first
        if order is None:
            why = f"{_shown(unclear)} may have the day or the month first; write it as YYYY-MM-DD"
            return _text(why), strays
        by_day = order
        notes.append(f"{_shown(unclear)} was read with the {'day' if by_day else 'month'} first")
    if any(when.short_year for when in found.values()):
        notes.append(f"years of two digits were read as 19{CENTURY_TURN} to 20{CENTURY_TURN - 1}")
    if any(when.zoned for when in found.values()):
        notes.append("times with a zone are in UTC")
    changes = {
        t: (when.day_first if by_day else when.month_first) or "" for t, when in found.items()
    }
    timed = any(" " in value for value in changes.values())
    return Typed("TIMESTAMP" if timed else "DATE", changes, notes), strays
