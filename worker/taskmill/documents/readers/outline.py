"""Headings, paragraphs and tables, in a document's order, gathered into passages."""

import unicodedata
from collections.abc import Sequence

from taskmill.documents.passages import heading_path, pieces
from taskmill.documents.readers.extract import Extract
from taskmill.documents.readers.rows import line_passages, row_lines
from taskmill_planner.text.strings import clean, one_line
from taskmill_planner.types import Passage


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", one_line(clean(text).replace("\xad", "")))


class Outline:
    def __init__(self, title: str = "") -> None:
        """The title heads whatever comes before the first heading."""
        self._passages: list[Passage] = []
        self._trail = {1: tidy(title)} if tidy(title) else {}
        self._paragraphs: list[str] = []
        self._bare: int | None = None  # the last heading's level, until something follows it
        self._tables = 0

    def heading(self, level: int, text: str) -> None:
        if text := tidy(text):
            self._close(level)
            self._trail = {depth: name for depth, name in self._trail.items() if depth < level}
            self._trail[level], self._bare = text, level

    def paragraph(self, text: str) -> None:
        if text := tidy(text):
            self._paragraphs.append(text)
            self._bare = None

    def table(self, rows: Sequence[Sequence[str]], header_rows: int | None = None) -> None:
        """`header_rows` is how many rows the document marks as the header, if it says."""
        rows = [[tidy(cell) for cell in row] for row in rows]
        self._bare = None
        self._close(0)
        self._tables += 1
        titles = _title_rows(rows)
        start = titles + _header_rows(rows[titles:]) if header_rows is None else header_rows
        if start >= len(rows):
            start = titles = 0
        names = _names(rows[titles:start])
        lines = [
            line
            for index, row in enumerate(rows)
            if not titles <= index < start
            for line in row_lines(
                f"table {self._tables}, row {index + 1}",
                *(([], row[:1]) if _spans_all(row) else (names, row)),
            )
        ]
        self._passages += line_passages(lines, heading_path(self._trail))

    def extract(self, published: str = "") -> Extract:
        self._close(0)
        dated = (p.model_copy(update={"published": published}) for p in self._passages)
        return Extract(passages=tuple(dated))

    def _close(self, next_level: int) -> None:
        if self._bare is not None and next_level <= self._bare:
            # A heading with nothing under it may be the fact itself.
            self._paragraphs.append(self._trail[self._bare])
        heading, body = heading_path(self._trail), "\n\n".join(self._paragraphs)
        self._passages += [Passage(source="", heading=heading, text=t) for t in pieces(body)]
        self._paragraphs, self._bare = [], None


def _spans_all(row: Sequence[str]) -> bool:
    return len(row) > 1 and len(set(row)) == 1 and any(map(str.isalpha, row[0]))


def _title_rows(rows: Sequence[Sequence[str]]) -> int:
    return next((index for index, row in enumerate(rows) if not _spans_all(row)), 0)


def _header_rows(rows: Sequence[Sequence[str]]) -> int:
    """Two columns are often labels and their values, with no header above them."""
    first = rows[0] if rows else []
    pairs = len(first) == 2 and (first[0].endswith(":") or any(map(str.isdigit, first[1])))
    return 0 if pairs or len(first) < 2 else 1


def _names(header: Sequence[Sequence[str]]) -> list[str]:
    width = max(map(len, header), default=0)
    stacks = ([row[i] for row in header if i < len(row) and row[i]] for i in range(width))
    return [" ".join(dict.fromkeys(stack)) for stack in stacks]
