"""This module gathers a document's headings, paragraphs and tables, in order, into passages."""

import re
import unicodedata
from collections.abc import Sequence
from string import ascii_lowercase

from taskmill.documents.extract import Extract, joined
from taskmill.documents.passages import heading_path, pieces
from taskmill.documents.tables.embedded import Cell, Grid, read_grid
from taskmill_planner.text.sentences import sentences, unwrapped
from taskmill_planner.text.strings import clean, one_line
from taskmill_planner.types import Passage

_LONGEST_CAPTION = 200
_CAPTION_LINES = 3
_SCALE = re.compile(r"\b(?:thousands|millions|billions|Mio|Tsd)\b|['’]000", re.IGNORECASE)
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_INVISIBLE = re.compile("[\xad\u200b\ufeff]")


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", one_line(_INVISIBLE.sub("", clean(text))))


def cell(text: str, *, is_header: bool = False) -> Cell:
    return Cell(tidy(text), is_header)


def item_label(number: int, style: str) -> str:
    """Return the label of a list's item, such as "3." or "iv.".

    `style` is how the list's first item is numbered: 1, a, A, i or I.
    """
    label = str(number)
    if style in ("a", "A"):
        label = ascii_lowercase[(number - 1) % 26] * ((number - 1) // 26 + 1)
    elif style in ("i", "I"):
        label = ""
        for letters, value in _ROMAN.items():
            count, number = divmod(number, value)
            label += letters * count
    return f"{label.upper() if style.isupper() else label}."


def caption_in(paragraphs: Sequence[str]) -> str:
    """Return the lines right above a table as its caption, unless they are ordinary sentences."""
    lines: list[str] = []
    for paragraph in reversed(paragraphs[-_CAPTION_LINES:]):
        *earlier, last = sentences(paragraph)
        is_prose = last.endswith((".", "。")) and not _SCALE.search(last)
        if is_prose or len(" ".join([last, *lines])) > _LONGEST_CAPTION:
            break
        lines.insert(0, last)
        if earlier:
            break
    return " ".join(lines)


class Outline:
    def __init__(self, title: str = "") -> None:
        """Start an outline in which `title` heads whatever comes before the first heading."""
        self._parts: list[Extract] = []
        self._trail = {1: tidy(title)} if tidy(title) else {}
        self._location = ""
        self._paragraphs: list[str] = []
        self._bare: int | None = None  # the last heading's level, until something follows it
        self._tables = 0

    def move_to(self, location: str) -> None:
        """Continue at another location, such as "page 3", where earlier headings don't apply."""
        if location != self._location:
            self._close(0)
            self._location, self._trail = location, {}

    def heading(self, level: int, text: str) -> None:
        if text := tidy(text):
            self._close(level)
            self._trail = {depth: name for depth, name in self._trail.items() if depth < level}
            self._trail[level], self._bare = text, level

    def paragraph(self, text: str) -> None:
        if text := tidy(text):
            self._paragraphs.append(text)
            self._bare = None

    def lines(self, lines: Sequence[str]) -> None:
        """Add lines as paragraphs, rejoining those that were only wrapped to fit."""
        text = "\n".join(map(tidy, lines))
        for start, end in unwrapped(text):
            self.paragraph(text[start:end])

    def table(self, grid: Grid, caption: str = "", locations: Sequence[str] = ()) -> None:
        """Add a table.

        `locations` gives each row's location, for a table that runs over several pages.
        """
        caption = tidy(caption) or caption_in(self._paragraphs)
        self._bare = None
        self._close(0)
        self._tables += 1
        heading = " > ".join(filter(None, [heading_path(self._trail), caption]))
        places = locations or [self._location] * len(grid)
        self._parts.append(read_grid(grid, f"table {self._tables}", heading, places))

    def extract(self) -> Extract:
        self._close(0)
        return joined(self._parts)

    def _close(self, next_level: int) -> None:
        if self._bare is not None and next_level <= self._bare:
            # A heading with nothing under it may be the fact itself.
            self._paragraphs.append(self._trail[self._bare])
        place = {"heading": heading_path(self._trail), "location": self._location}
        texts = pieces("\n\n".join(self._paragraphs))
        passages = tuple(Passage.model_validate({"source": "", "text": t} | place) for t in texts)
        self._parts.append(Extract(passages=passages))
        self._paragraphs, self._bare = [], None
