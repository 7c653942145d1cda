"""This module scores how the PDF reader gives the rows of labelled tables, for `reading.py`."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    source: str
    cells: list[str]
    is_whole: bool  # one quote of its page has all its cells, in order
    is_apart: bool  # and no two of them share a cell of that quote
    mislabelled: list[str]  # the quote's cells that bear the header of another column


def scored(folder: Path, quotes: dict[tuple[str, int], list[str]]) -> Iterator[Row]:
    """Yield each row of two cells or more below a header, given the quotes by file and page."""
    for table in map(json.loads, (folder / "labels.jsonl").read_text("utf-8").splitlines()):
        lines = [(_plain(q), q) for q in quotes.get((table["source"], table["page"]), [])]
        rows = table["rows"]
        start = next((at for at, row in enumerate(rows) if at and _is_data(row)), 1)
        headers = [
            [_plain(row[at]) for row in rows[:start] if at < len(row) and _plain(row[at])]
            for at in range(max(map(len, rows)))
        ]
        for row in rows[start:]:
            cells = [(at, _plain(cell)) for at, cell in enumerate(row) if _plain(cell)]
            if len(cells) < 2:
                continue
            pattern = re.compile("".join(f"(?>.*?{re.escape(text)})" for _, text in cells))
            whole = [quote for plain, quote in lines if pattern.match(plain)]
            apart = [found for quote in whole if (found := _apart(cells, quote))]
            wrong = min((_mislabelled(found, headers) for found in apart), key=len, default=[])
            yield Row(table["source"], row, bool(whole), bool(apart), wrong)


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text)).lower()


def _is_data(row: Sequence[str]) -> bool:
    figures = [cell for cell in row[1:] if re.fullmatch(r"\W*\d[\d\W]*", cell)]
    return bool(row[0].strip() and figures)


def _apart(cells: list[tuple[int, str]], quote: str) -> list[tuple[int, str, str]]:
    """Return each cell's column, label and text in the quote, or nothing if one isn't by itself."""
    parts, found = iter(quote.split("|")), []
    for column, text in cells:
        for part in parts:
            splits = [
                ("", part),
                *((part[: m.start()], part[m.end() :]) for m in re.finditer(": ", part)),
            ]
            if labels := [label for label, value in splits if _plain(value) == text]:
                found.append((column, _plain(labels[0]), part.strip()))
                break
        else:
            return []
    return found


def _mislabelled(cells: list[tuple[int, str, str]], headers: list[list[str]]) -> list[str]:
    """Return the cells whose label lacks their own column's last header, and has another's."""
    names = [stack[-1] if stack else "" for stack in headers]
    return [
        text
        for column, label, text in cells
        if label and names[column] not in label and any(n and label.endswith(n) for n in names)
    ]
