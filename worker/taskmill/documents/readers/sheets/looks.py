"""This module defines `Looks`, which says how a sheet's cells are shown or hidden."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

from taskmill.documents.readers.gaps import Gaps
from taskmill.documents.readers.visibility.colours import BLACK, WHITE, Colour, alike
from taskmill.documents.tables.grid import MOST_COLUMNS, MOST_ROWS, SEARCHED_ROWS

STYLED_ROWS = SEARCHED_ROWS + 100  # later rows are never quoted
# These formats depend on the user's country, or show the value as it is.
UNFORMATTED = (0, 14, 22, "General", "@")
_HEADER_ROWS = 60

Place = tuple[int, int]  # a row and a column


class Font(NamedTuple):
    ink: Colour | None = BLACK
    is_unseen: bool = False  # struck or tiny
    is_bold: bool = False


@dataclass(frozen=True)
class Style:
    number_format: str | int = 0
    font: Font = field(default_factory=Font)
    fill: Colour | None = WHITE
    is_filled: bool = False

    @cached_property
    def blends_in(self) -> bool:
        named = re.findall(r"\[([a-z]+) ?\d*\]", str(self.number_format).lower())
        if named == ["white"] and ";" not in str(self.number_format):
            return alike(WHITE, self.fill)
        return not {"red", "blue", "black", "color"} & {*named} and alike(self.font.ink, self.fill)

    @cached_property
    def sections(self) -> list[str]:
        """Return the format's sections for positive, negative, zero and text, without padding."""
        return re.sub(r'" *"|\\? |_.', "", str(self.number_format)).split(";")

    @cached_property
    def may_hide(self) -> bool:
        return (
            self.font.is_unseen or self.blends_in or not all(self.sections[:2] + self.sections[3:])
        )

    def shows(self, value: Any) -> bool:
        """Return whether the number format shows anything of the value.

        A zero that is shown as a blank counts as shown, because that is only for tidiness.
        """
        if isinstance(value, str):
            return all(self.sections[3:])
        is_negative = isinstance(value, int | float) and value < 0
        return bool(self.sections[1 if is_negative and len(self.sections) > 1 else 0])


class Area(NamedTuple):
    rows: range
    columns: range
    hides: bool = False  # whether a rule may hide its cells, rather than paint them


EVERYWHERE = Area(range(MOST_ROWS), range(MOST_COLUMNS))


@dataclass
class Looks:
    formats: dict[int, dict[int, str | int]] = field(default_factory=lambda: defaultdict(dict))
    texts: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    hiding: dict[Place, Style] = field(default_factory=dict)  # the styles that may hide a cell
    # What can be seen of the cells whose characters differ in their looks.
    visible: dict[Place, str] = field(default_factory=dict)
    painted: list[Area] = field(default_factory=list)  # by a table's design or by a picture
    conditional: list[Area] = field(default_factory=list)  # where a rule may change the colours
    bold: set[Place] = field(default_factory=set)  # among the rows that may be the header
    drawn: list[str] = field(default_factory=list)  # the text of boxes, and notes of pictures

    def note(self, row: int, column: int, style: Style) -> None:
        if style.font.is_bold and row < _HEADER_ROWS:
            self.bold.add((row, column))
        if style.may_hide:
            self.hiding[row, column] = style
        if row < STYLED_ROWS and style.number_format not in UNFORMATTED:
            self.formats[row][column] = style.number_format

    def note_runs(self, place: Place, style: Style, runs: Sequence[tuple[str, Font]]) -> None:
        """Note a cell whose characters have fonts of their own."""
        if all(font == style.font for _, font in runs):
            return
        self.hiding[place] = Style(style.number_format)
        unseen = (font.is_unseen or alike(font.ink, style.fill) for _, font in runs)
        kept = [text for (text, _), is_unseen in zip(runs, unseen, strict=True) if not is_unseen]
        if len(kept) < len(runs):
            self.visible[place] = "".join(kept)

    def note_fonts(
        self, place: Place, style: Style, text: str, starts: Sequence[tuple[int, Font]]
    ) -> None:
        """Note a cell in which each font holds from the character that `starts` gives."""
        fonts = sorted({0: style.font, **dict(starts)}.items())
        ends = [start for start, _ in fonts[1:]] + [len(text)]
        runs = [(text[start:end], font) for (start, font), end in zip(fonts, ends, strict=True)]
        self.note_runs(place, style, runs)

    def blank_out_unseen(self, values: list[list[Any]], gaps: Gaps) -> int:
        """Empty the cells that can't be seen, and return how many of them held something."""
        hides = [area for area in self.conditional if area.hides]
        if not (self.hidden_rows or self.hidden_columns or self.hiding or hides):
            return 0
        count = 0
        for number, row in enumerate(values):
            for column, value in enumerate(row):
                if value == "":
                    continue
                if self._is_unseen((number, column), value, gaps):
                    row[column] = ""
                    count += 1
                elif (number, column) in self.visible and not _covers(self.painted, number, column):
                    row[column] = self.visible[number, column]
                elif hides and value and not gaps.doubts and _covers(hides, number, column):
                    gaps.doubt(str(value))
        return count

    def shown(self, row: int, values: Sequence[Any]) -> dict[int, str]:
        """Return the displayed text of each formatted number and date in the row, by column."""
        if row >= STYLED_ROWS:
            return {}
        found = {}
        for column, value in enumerate(values):
            if isinstance(value, str | bool):
                continue
            if column in self.texts[row]:
                found[column] = self.texts[row][column]
            elif column in self.formats[row]:
                with suppress(Exception):  # if the format isn't understood, the raw value is used
                    found[column] = formatted(value, self.formats[row][column])
        return found

    def _is_unseen(self, place: Place, value: Any, gaps: Gaps) -> bool:
        if place[0] in self.hidden_rows or place[1] in self.hidden_columns:
            return True
        if (style := self.hiding.get(place)) is None:
            return False
        if style.font.is_unseen or not style.shows(value):
            return True
        if not style.blends_in or (not style.is_filled and _covers(self.painted, *place)):
            return False
        if _covers(self.conditional, *place):
            gaps.doubt(str(value))
            return False
        return True


def _covers(areas: Sequence[Area], row: int, column: int) -> bool:
    return any(row in area.rows and column in area.columns for area in areas)


def formatted(value: Any, number_format: str | int) -> str:
    text = " ".join(_formatter().format(number_format, value).split())
    if value and not text:  # a format may give only a colour
        return f"{value:.15g}"
    is_red_alone = isinstance(value, float | int) and value < 0 and not {*"-−(▲△"} & {*text}
    return f"-{text}" if is_red_alone and text.strip("0.,") else text


@cache
def _formatter() -> Any:
    from ssf import SSF

    return SSF(errors="raise", locale_support=False)
