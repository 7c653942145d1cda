"""This module reads JSON and JSON Lines.

An array of records becomes a table, and other values become lines under their paths.
"""

import json
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import Any

from taskmill.documents.decoding import Unreadable
from taskmill.documents.extract import Extract, joined
from taskmill.documents.tables.columns import Habits
from taskmill.documents.tables.grid import MOST_COLUMNS, numbered, read_table
from taskmill.documents.tables.layout import Layout
from taskmill.documents.tables.rows import Line, line_passages, row_lines
from taskmill_planner.text.strings import clean

MOST_VALUES = 20_000  # counting only the values outside tables
MOST_TABLES = 50
_SPACE = re.compile(r"\s*")


def read(text: str) -> Extract:
    return read_value(_load(text))


def read_value(value: Any) -> Extract:
    tables: list[Extract] = []
    lines = list(islice(_lines(value, "", tables), MOST_VALUES + 1))
    cut = (f"only its first {MOST_VALUES:,} values were read",) if len(lines) > MOST_VALUES else ()
    rest = Extract(passages=tuple(line_passages(lines[:MOST_VALUES])), problems=cut)
    return joined([rest, *tables])


def _load(text: str) -> Any:
    """Parse the text as JSON, keeping numbers as strings so that their digits don't change.

    Several values in a row, as in JSON Lines, are returned as an array.
    """
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
    values, position = [], 0
    try:
        while (position := _past_spaces(text, position)) < len(text):
            value, position = decoder.raw_decode(text, position)
            values.append(value)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Unreadable(f"it isn't valid JSON at {where} ({error.msg})") from None
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None
    return values[0] if len(values) == 1 else values


def _past_spaces(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _lines(value: Any, path: str, tables: list[Extract]) -> Iterator[Line]:
    """Yield the lines for `value`. Its arrays of records are added to `tables` instead."""
    if len(tables) < MOST_TABLES and (table := _table(value, path)):
        tables.append(table)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _lines(item, ".".join(filter(None, [path, _text(key)])), tables)
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for index, item in enumerate(value):
            yield from _lines(item, f"{path}[{index}]", tables)
    else:
        yield from row_lines(path, [path[-100:]], [_text(value)])


def _table(value: Any, path: str) -> Extract | None:
    if not isinstance(value, list) or not all(isinstance(r, dict | None) for r in value):
        return None
    names: dict[str, None] = {}
    for index, record in enumerate(value):
        if record and dict in map(type, record.values()):
            record = value[index] = dict(_flattened(record, ""))  # in place, to save memory
        names.update(dict.fromkeys(record or ()))
        if len(names) > MOST_COLUMNS:
            return None
    rows = numbered(
        [_text(record.get(name)) for name in names] if record else [] for record in value
    )
    if not rows:
        return None
    layout = Layout([_text(name) for name in names], rows)
    return read_table(layout, Habits(decimal_shown=True), path, "record")


def _flattened(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield (prefix + key) if key else prefix[:-1], value


def _text(value: Any) -> str:
    if isinstance(value, str):
        plain = value.isascii() and value.isprintable()
        return value if plain else unicodedata.normalize("NFC", clean(value).replace("\r", ""))
    if value is None or value == {}:
        return ""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(map(_text, value))
    return clean(json.dumps(value, ensure_ascii=False))
