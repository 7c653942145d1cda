"""This module formats the values in a query's result."""

import re
from collections.abc import Iterable
from datetime import datetime, time
from decimal import Decimal

_LONGEST_CELL = 200
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")


def number(value: float | Decimal, decimals: int = 4) -> str:
    """Return the number rounded and without an exponent. A small number keeps its first digits."""
    exact = Decimal(str(value))
    if not exact.is_finite() or not -20 < exact.adjusted() < 30:
        return str(value)
    text = f"{exact:.{max(decimals, decimals - 1 - exact.adjusted())}f}"
    return text.rstrip("0").rstrip(".") if exact else "0"


def cell(value: object, longest: int = _LONGEST_CELL) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float | Decimal):
        return number(value)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, list):
        value = ", ".join(map(cell, value))
    text = " ".join(str(value).split())
    return text if len(text) <= longest else f"{text[:longest].rstrip('0123456789.,')}…"


def table_cell(value: object) -> str:
    """Return the value as a cell of a Markdown table, replacing any "|", which would end it."""
    return cell(value).replace("|", "¦")


def row_line(cells: Iterable[tuple[str, str]]) -> str:
    """Return a row as one line that makes sense alone.

    It starts with "|", so it isn't split into sentences.
    """
    return "| " + " | ".join(f"{name}: {value}" for name, value in cells) + " |"


def spreadsheet_text(value: object) -> object:
    """Return the value, with an apostrophe before text that a spreadsheet would run as a
    formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
