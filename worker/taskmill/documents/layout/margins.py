"""This module finds what isn't a page's own text: headers, footers and line numbers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from taskmill.documents.layout.cells import is_figure
from taskmill.documents.layout.page import BOXED, Fragment, Line, merged

_MARGIN_LINES = 3
_FEWEST_LINE_NUMBERS = 15
_PAGE_NUMBER = re.compile(r"\W*(?:[A-Z] ?[-–] ?)?(?:\d{1,4}|[ivx]{1,5})\W*")


def without_line_numbers(fragments: list[Fragment]) -> list[Fragment]:
    """Return the fragments without the line numbers of a transcript or a bill.

    Line numbers are recognized by counting up from 1 down the left edge.
    """
    numbers = sorted((f for f in fragments if f.text.isdecimal()), key=lambda f: f.top)
    edge = min((f.left for f in fragments if not f.text.isdecimal()), default=0)
    numbers = [f for f in numbers if f.right < edge]
    counts = [f.text for f in numbers] == [str(n + 1) for n in range(len(numbers))]
    if len(numbers) < _FEWEST_LINE_NUMBERS or not counts:
        return fragments
    is_a_table = sum(is_figure(f.text) for f in fragments) > 1.5 * len(numbers)
    return fragments if is_a_table else [f for f in fragments if f not in numbers]


class Margins:
    """This class finds running headers and footers: outermost lines that recur on other pages."""

    def __init__(self, pages: Sequence[list[Line]]) -> None:
        ends = ([*lines[:_MARGIN_LINES], *lines[-_MARGIN_LINES:]] for lines in pages)
        self._counts = Counter(key for lines in ends for key in set().union(*map(_keys, lines)))
        self._least = max(2, min(3, len(pages) // 2))
        self._said: set[str] = set()

    def split(self, lines: list[Line]) -> tuple[list[Line], list[Line]]:
        """Return a page's own lines, and the headers and footers that no earlier page had.

        Each is kept once, because it may give a date or an invoice's number.
        """
        start = self._count(lines)
        end = len(lines) - self._count(lines[start:][::-1])
        return lines[start:end], list(self._unsaid([*lines[:start], *lines[end:]]))

    def _count(self, lines: list[Line]) -> int:
        for at, line in enumerate(lines[:_MARGIN_LINES]):
            repeats = any(self._counts[key] >= self._least for key in _keys(line))
            is_in_a_table = len(line) > 2 and any(
                len(other) > 2 for other in lines[at + 1 : at + 3]
            )
            is_in_a_table |= sum(is_figure(fragment.text) for fragment in line) > 1
            is_in_a_table |= any(fragment.text == BOXED for fragment in line)
            if is_in_a_table or not (repeats or _PAGE_NUMBER.fullmatch(merged(line).text)):
                return at
        return min(len(lines), _MARGIN_LINES)

    def _unsaid(self, lines: list[Line]) -> Iterator[Line]:
        for line in lines:
            text = merged(line).text
            if text not in self._said and not _PAGE_NUMBER.fullmatch(text):
                self._said.add(text)
                yield line


def _keys(line: Line) -> set[tuple[str, int]]:
    words = re.sub(r"[\d\s]+", "", merged(line).text)
    return {(words, round(line[0].top / 12) + near) for near in (0, 1)}
