"""This module finds rows that add up other rows. Left in the data, they would double every sum."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from taskmill.documents.tables.cells import Row, kind_of
from taskmill_planner.text.numbers import number

_SUMS = (
    r"(?:grand )?totals?|totale|totaal|sum|summe|gesamt(?:summe)?|insgesamt|somme|suma|итого"
    r"|[合総总]\s?[計计]|計"
)
_SUBTOTALS = r"sub-? ?total|zwischensumme|sous-total|小\s?[計计]"
_AVERAGES = r"average|avg|mean|durchschnitt|mittelwert|moyenne|平均"
_SUM, _SUBTOTAL, _AVERAGE = (
    re.compile(rf"\W*(?:{words})\W*", re.IGNORECASE) for words in (_SUMS, _SUBTOTALS, _AVERAGES)
)
_MENTION = re.compile(rf"\b(?:{_SUMS}|{_SUBTOTALS})\b", re.IGNORECASE)
_LAST_ROWS = 3
# This limits the work of checking totals in the middle of a table, which may be full of them.
_MOST_ROWS_ADDED = 200_000


class Split(NamedTuple):
    body: list[Row]
    totals: list[Row]
    doubtful: list[Row]  # rows kept in the body that are called a total but don't add up


def without_totals(rows: list[Row]) -> Split:
    body: list[Row] = []
    totals: list[Row] = []
    doubtful: list[Row] = []
    since = added = 0  # `since` is the first row that a subtotal would add up
    for index, row in enumerate(rows):
        label = row.filled[0]
        last = index >= len(rows) - _LAST_ROWS
        if body and (last or _MENTION.search(label)):
            added += len(body) - since
            run = body[since:] if last or added < _MOST_ROWS_ADDED else []
            if _is_total(row, run, body, rows[index + 1 : index + 1 + _LAST_ROWS]):
                totals.append(row)
                since = len(body)
                continue
            if _SUM.fullmatch(label) or (last and _MENTION.search(label)):
                doubtful.append(row)
        body.append(row)
    return Split(body, totals, doubtful)


def _is_total(row: Row, run: list[Row], body: list[Row], below: list[Row]) -> bool:
    """Return whether the row is a total, a subtotal or an average of the rows above it.

    A firm may be called Total and a rating Average, so in most cases the figures must also add up.
    """
    label = row.filled[0]
    words = [cell for cell in row.filled if kind_of(cell) in ("text", "date")]
    closing = all(_SUM.fullmatch(r.filled[0]) or _AVERAGE.fullmatch(r.filled[0]) for r in below)
    if len(words) == 1 and (_SUBTOTAL.fullmatch(label) or (closing and _SUM.fullmatch(label))):
        return True
    if _MENTION.search(label):
        return _share_added(row, run) > 0.5 or (closing and _share_added(row, body) > 0.5)
    if closing and _AVERAGE.fullmatch(label):
        return not run or _share_added(row, body, len(body)) > 0.5
    unlabelled = not words and not row.cells[0] and not below and len(body) > 1
    return unlabelled and _share_added(row, body) == 1


def _share_added(row: Row, above: Sequence[Row], divisor: int = 1) -> float:
    """Return the share of the row's numbers that equal the sum above them divided by `divisor`."""
    numbers = [
        index for index, cell in enumerate(row.cells) if _amount(cell, ".") or _amount(cell, ",")
    ]
    matches = sum(
        any(
            math.isclose(
                _amount(row.cells[index], decimal) or math.nan,
                sum(_amount(other.cell(index), decimal) for other in above) / divisor,
                rel_tol=1e-6 if divisor == 1 else 0.005,  # an average is rounded
            )
            for decimal in ".,"
        )
        for index in numbers
    )
    return matches / max(1, len(numbers))


def _amount(cell: str, decimal: str) -> float:
    found = number(cell)
    return float((found and found.value(decimal)) or 0)
