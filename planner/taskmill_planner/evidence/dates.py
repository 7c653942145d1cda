"""This module compares the dates in a claim with those in its quotes, where code can read them."""

import re
from collections.abc import Iterable, Sequence

from taskmill_planner.text.dates import Moment, dates_in, moment

_NUMERIC = re.compile(r"(?<![\d/.-])\d\d?([-/.])\d\d?\1(?:\d{4}|\d\d)(?!\d|[-/.]\d)")


def stated_dates(quotes: Sequence[str], document: Iterable[str]) -> list[str]:
    """Return the quotes' dates in ISO form, reading 05/06/2025 if the document shows its order."""
    found = [date for quote in quotes for date in dates_in(quote)]
    for read, _ in (pair for quote in quotes for pair in _numeric(quote)):
        if read.short_year and len(days := {read.day_first, read.month_first} - {None}) == 1:
            found.append(str(days.pop()))
    if doubtful := _doubtful(quotes):
        orders = {order for text in document for order in date_orders(text)}
        for read, written in doubtful:
            if "." in written or orders == {True}:  # nobody writes the month first with dots
                found.append(str(read.day_first))
            elif orders == {False}:
                found.append(str(read.month_first))
    return found


def date_orders(text: str) -> set[bool]:
    """Return, for the dates that can be read in only one way, whether the day is first."""
    return {bool(r.day_first) for r, _ in _numeric(text) if not (r.day_first and r.month_first)}


def ambiguity(date: str, quotes: Sequence[str], stated: Sequence[str]) -> str:
    """Return a reason if a date is just one of two ways to read what a quote says."""
    for read, written in _doubtful(quotes):
        readings = {read.day_first, read.month_first}
        if date in readings and readings.isdisjoint(stated):
            return f"{written} is ambiguous: nothing shows whether the day or the month is first."
    return ""


def mismatch(date: str, stated: Sequence[str]) -> str:
    """Return a reason if the quotes have a date of the same digits, but in another month."""
    year, month, day = date.split("-")
    others = (d for d in stated if d[:4] == year and (d[-2:] == day or d[5:] == f"{day}-{month}"))
    return next((f"Its quotes have {other}, not {date}." for other in others), "")


def _numeric(text: str) -> list[tuple[Moment, str]]:
    return [(read, found[0]) for found in _NUMERIC.finditer(text) if (read := moment(found[0]))]


def _doubtful(quotes: Sequence[str]) -> list[tuple[Moment, str]]:
    found = (pair for quote in quotes for pair in _numeric(quote))
    return [
        (r, w) for r, w in found if r.day_first and r.month_first and r.day_first != r.month_first
    ]
