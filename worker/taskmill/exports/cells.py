"""This module words a table's cells for people: their values, and what a reviewer did to them."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import TYPE_CHECKING, Literal
from unicodedata import east_asian_width

from taskmill_planner.cell_types import in_words
from taskmill_planner.text.language import Phrases

if TYPE_CHECKING:
    from taskmill.service.views import Cell

Standing = Literal["doubted", "confirmed", "corrected"]

COLOURS: dict[Standing, str] = {"doubted": "FFE2B8", "confirmed": "DDF0DC", "corrected": "E8DEF8"}
HEADER_COLOUR = "E3EBFB"
_CURRENCY = re.compile(r"[A-Z]{3}\b|[$£€]")
_MOST_PADDED = 4  # decimals


def standing(cell: "Cell | None") -> Standing | None:
    """Return why a cell must stand out, if it must."""
    if cell is None:
        return None
    return cell.review or (
        "doubted" if cell.state == "unverified" or cell.outdated_review else None
    )


def is_a_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def decimals(value: object, unit: str | None) -> int:
    """Return how many decimals a number needs. Part of a pound or dollar needs two."""
    if not isinstance(value, float) or value.is_integer():
        return 0
    own = -int(Decimal(str(value)).as_tuple().exponent)
    return max(own, 2) if _CURRENCY.match(unit or "") else own


def for_reading(value: object, unit: str | None = None, padded: int = 0) -> str:
    """Return a value with its unit. A number without one may be a year, and gets no commas."""
    if not is_a_number(value):
        return in_words(value, unit)
    form = f"{',' if unit else ''}.{max(padded, decimals(value, unit))}f"
    return f"{Decimal(str(value)):{form}} {unit or ''}".strip()


def shared_decimals(cells: Iterable["Cell | None"]) -> dict[str | None, int]:
    """Return the decimals to which a column's numbers are padded, for each unit."""
    most: dict[str | None, int] = {}
    for cell in filter(None, cells):
        if (own := decimals(cell.value, cell.unit)) <= _MOST_PADDED:
            most[cell.unit] = max(most.get(cell.unit, 0), own)
    return most


def value_in_words(cell: "Cell", phrases: Phrases, padded: int = 0) -> str:
    """Return a cell's value, or the words for why it has none."""
    not_stated, not_found, redacted = phrases.cell_states
    if isinstance(cell.value, bool):
        return phrases.truths[cell.value]
    if is_a_number(cell.value):
        return for_reading(cell.value, cell.unit, padded)
    if cell.state == "not_stated":
        return not_stated if cell.coverage == "read" or cell.review else not_found
    return redacted if cell.state == "redacted" else in_words(cell.value)


def review_in_words(cell: "Cell", phrases: Phrases) -> str:
    """Return what a person did to a cell, with their note, or nothing if nobody has."""
    confirmed, corrected, outdated = phrases.reviews
    if cell.review is None:
        return outdated if cell.outdated_review else ""
    said = confirmed
    if cell.review == "corrected":
        was = cell.model_copy(update={"value": cell.was, "unit": cell.was_unit, "state": "found"})
        said = corrected.format(was=f"“{value_in_words(was, phrases) or '–'}”")
    return f"{said} ({cell.note})" if cell.note else said


def width_of(text: str) -> int:
    """Return a text's width in Latin letters. An East Asian character is as wide as two."""
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
