"""This module reads CSV and TSV files.

The separator is detected from the text, because the suffix often misleads.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from taskmill.documents.decoding import Unreadable
from taskmill.documents.extract import Extract
from taskmill.documents.tables.columns import Habits
from taskmill.documents.tables.grid import numbered, read_sheet

_SEPARATORS = "\t;,|"  # of two that fit equally well, the earlier wins
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)
_GUARDED = re.compile(r'="([^"]*)"|\'(\d+)')  # how a spreadsheet is told to keep leading zeros
_FENCE = re.compile(r"^\s*```\w*[ \t]*$", re.MULTILINE)
_SAMPLE = 200
_LONGEST_CELL = 1_000_000


def read(text: str) -> Extract:
    csv.field_size_limit(_LONGEST_CELL)
    text = text.replace("\xa0", " ")
    if _FENCE.match(text):  # as when it was copied from a chat
        text = _FENCE.sub("", text)
    declared = _DECLARED.match(text)
    lines = [f"{line}\n" for line in text[declared.end() if declared else 0 :].split("\n")]
    separator = declared[1] if declared else _separator(lines)
    rows = _rows(lines, separator)
    if '="' in text or "'0" in text:
        rows = ([_unguarded(cell) for cell in row] for row in rows)
    found = numbered(rows)
    del text, lines
    return read_sheet(found, Habits(decimal="," if separator == ";" else "."))


def _unguarded(cell: str) -> str:
    match = _GUARDED.fullmatch(cell)
    return match[1] or match[2] or "" if match else cell


def _separator(lines: list[str]) -> str:
    sample = list(islice(filter(str.strip, lines), _SAMPLE))
    one_column = not re.search(f"[{_SEPARATORS}]", "".join(sample[:1]))
    if one_column and all(re.fullmatch(r"-?[\d.]+(?:,\d+)?\s*", line) for line in sample[1:]):
        return ";"  # the commas are decimal signs
    best = max(_SEPARATORS, key=lambda separator: _fit(sample, separator))
    # With one column, use a separator that no text contains.
    return best if _fit(sample, best)[0] else "\x1f"


def _fit(sample: list[str], separator: str) -> tuple[int, int]:
    """Return a score for how well the separator fits the sample, and how many rows it splits.

    The score is the number of rows that it splits, plus the number that it splits into the most
    common number of cells.
    """
    try:
        widths = [
            len(row) for row in csv.reader(sample, delimiter=separator, skipinitialspace=True)
        ]
    except csv.Error:
        return 0, 0
    counts = Counter(width for width in widths if width > 1)
    if not counts or (counts.total() * 3 < len(widths) and 1 in widths[-2:]):
        return 0, 0
    # The header must be split too, or a list inside each row's cell would pass for columns.
    evenly_cut = max(counts.values()) if widths[0] != 1 else 0
    return counts.total() + evenly_cut, counts.total()


def _rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    while (start := reader.line_num) < len(lines):
        number += 1
        try:
            yield next(reader)
        except csv.Error as error:
            if "limit" in str(error):
                why = f"row {number} has a cell of over {_LONGEST_CELL:,} characters"
                raise Unreadable(f"{why}, or a quotation mark that isn't closed") from None
            if reader.line_num > start + 1:
                # Reading on would swallow the following rows into one cell.
                why = f"a quotation mark in row {number} isn't closed; close or remove it"
                raise Unreadable(why) from None
            yield next(csv.reader([lines[start]], delimiter=separator, skipinitialspace=True))
