"""This module turns a table's rows into named values, for a work list or a file of columns."""

import re

from taskmill.documents.extract import Listed
from taskmill_planner.types import CellValue

_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,11})(?:\.\d{0,2}[1-9])?")


def entries_of(listed: Listed) -> list[dict[str, CellValue]]:
    """Return each row as a dict from column name to the value as it is shown.

    A column becomes numbers only if every value in it would be written back unchanged.
    """
    columns = {
        name: _values(["".join(cells[at : at + 1]) for cells in listed.rows.values()])
        for at, name in enumerate(listed.names)
        if name
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _values(texts: list[str]) -> list[CellValue]:
    if all(_PLAIN_NUMBER.fullmatch(text) for text in texts if text):
        return [(float(text) if "." in text else int(text)) if text else None for text in texts]
    return [text or None for text in texts]
