"""This module writes one sheet of a workbook, a line at a time, ready to read and to print."""

import math
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from taskmill.exports.cells import HEADER_COLOUR, width_of
from taskmill_planner.cell_types import in_words
from taskmill_planner.text.strings import visible

_LONGEST_CELL = 32_767  # UTF-16 units
_CUT = "[Cut to fit a cell. The CSV file has the whole text.] "
_POINTS_A_LINE = 15
_MOST_LINES = 27  # the most lines that the highest row shows
# Widths are in digits, as a spreadsheet counts them.
_WIDEST_COLUMN = 255
_WIDEST_PAGE = 270  # a page of this width still prints at about half size
_USUAL_LIMITS = (24, 60)  # of a column that wraps
_MARGIN = 2  # beside a text, with its indent
_A_LETTER = 1.1  # which leaves room for capitals, and for the ragged ends of lines


class Look(NamedTuple):
    number_format: str = "General"
    colour: str | None = None
    is_bold: bool = False
    is_a_link: bool = False


class Field(NamedTuple):
    value: Any
    look: Look = Look()
    link: str = ""  # to a cell of the workbook


class Sheet:
    """A sheet whose columns are as wide as their values, and its rows as high as their text.

    A column only ever grows, so a row that has been written stays high enough.
    """

    def __init__(
        self, book: Any, name: str, header: Sequence[str], widest: Mapping[str, int] | None = None
    ) -> None:
        """Start a sheet. `widest` has the columns that wrap at a width of their own."""
        self.name, self.cells, self.lines = name, book.add_worksheet(name), -1
        self._book = book
        self._formats: dict[tuple[Look, bool, bool], Any] = {}
        usual = min(max(_USUAL_LIMITS[0], 1.2 * _WIDEST_PAGE // len(header)), _USUAL_LIMITS[1])
        self._widest = [(widest or {}).get(title, usual) for title in header]
        self._widths = [width_of(title) + 4.0 for title in header]  # with its filter
        self.add([Field(title, Look(colour=HEADER_COLOUR, is_bold=True)) for title in header])

    def add(self, values: Sequence[Any]) -> None:
        """Write a line of values. One that isn't a `Field` has the plain look."""
        self.lines += 1
        fields = (given if isinstance(given, Field) else Field(given) for given in values)
        height = max(self._write(at, field) for at, field in enumerate(fields))
        if height > 1:
            self.cells.set_row(self.lines, _POINTS_A_LINE * min(height, _MOST_LINES))

    def finish(self, *, filters: bool = True) -> None:
        cells = self.cells
        if filters:
            cells.autofilter(0, 0, self.lines, len(self._widths) - 1)
        for at, width in enumerate(self._widths):
            cells.set_column(at, at, width)
        cells.freeze_panes(1, 1)
        cells.set_landscape()
        cells.set_margins(0.4, 0.4, 0.5, 0.6)
        cells.fit_to_pages(pages := math.ceil(sum(self._widths) / _WIDEST_PAGE), 0)
        cells.repeat_rows(0)
        if pages > 1:
            cells.repeat_columns(0)
        cells.set_footer("&L&A&R&P / &N")

    def _write(self, at: int, field: Field) -> int:
        """Write a cell, and return how many lines it takes.

        A text that wraps gets no link, as LibreOffice would show only its first line.
        """
        value, look, link = field
        lines, is_a_figure = 1, value is not None and not isinstance(value, str | bool)
        if is_a_figure:
            self._widths[at] = max(self._widths[at], _width_of_figure(value, look))
        else:
            value = _fitted(visible(value) if isinstance(value, str) else in_words(value))
            lines = self._make_room(at, value)
        is_linked = bool(link) and lines == 1 and value != ""
        form = self._format(look, look.is_a_link or is_linked, is_a_figure)
        if is_linked:  # the value then takes the place of the link's own text
            self.cells.write_url(self.lines, at, f"internal:{link}", form, "link")
        if is_a_figure or not value:
            self.cells.write(self.lines, at, value, form)
        else:  # `write` would take "{=1+1}" for a formula
            self.cells.write_string(self.lines, at, value, form)
        return lines

    def _make_room(self, at: int, text: str) -> int:
        """Widen a column for a text, and return how many lines the text then takes."""
        if (size := width_of(text) * _A_LETTER + _MARGIN) <= self._widths[at] and "\n" not in text:
            return 1
        needed = max(min(size, self._widest[at]), min(1.2 * size / _MOST_LINES, _WIDEST_COLUMN))
        self._widths[at] = max(self._widths[at], needed)
        return sum(_wrapped(line, self._widths[at] - _MARGIN) for line in text.split("\n"))

    def _format(self, look: Look, is_a_link: bool, is_a_figure: bool) -> Any:
        if (key := (look, is_a_link, is_a_figure)) not in self._formats:
            options = {"num_format": look.number_format, "valign": "top", "text_wrap": True}
            options |= {"bold": look.is_bold, "border": 1, "border_color": "#D5DAE3"}
            options |= {"bg_color": f"#{look.colour}"} if look.colour else {}
            options |= {"font_color": "#1D4AB0"} if is_a_link else {}
            options |= {"align": "right" if is_a_figure else "left", "indent": 1}
            self._formats[key] = self._book.add_format(options)
        return self._formats[key]


def _wrapped(text: str, width: float) -> int:
    """Return how many lines a text takes when it is broken between words."""
    room, lines, used = width / _A_LETTER + 0.5, 1, -1.0
    for size in map(width_of, text.split(" ")):
        if used >= 0 and used + 1 + size > room:
            lines, used = lines + 1, -1
        more, used = divmod(used + 1 + size, room)
        lines += int(more)
    return lines


def _width_of_figure(value: float | date, look: Look) -> int:
    """Return the width at which a number or a date isn't shown as ###."""
    if isinstance(value, date):
        return 13
    decimals = look.number_format.partition(".")[2]
    return 3 + max(len(str(value)), len(f"{value:,.{len(decimals)}f}"))


def _fitted(text: str) -> str:
    """Return the text, or as much of it as a cell holds after a note that says so."""
    if len(text) <= _LONGEST_CELL // 2 or len(text.encode("utf-16-le")) <= 2 * _LONGEST_CELL:
        return text
    whole = (_CUT + text).encode("utf-16-le")
    return whole[: 2 * (_LONGEST_CELL - 1)].decode("utf-16-le", "ignore") + "…"
