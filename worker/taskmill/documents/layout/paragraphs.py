"""This module groups the lines of one page into paragraphs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from taskmill.documents.layout.cells import TICKS, is_figure, laid_out
from taskmill.documents.layout.page import Fragment, Line, merged

_END = re.compile(r"[.!?。！？؟:][\"'”’)\]」』]*(?:\^\d+)?$")
_BULLET = re.compile(r"[•◦▪■●○‣・☐☒\uf000-\uf8ff]|[-–*] ")
_ITEM = re.compile(r"\(?(?:\d{1,3}(?:\.\d+)*|[a-zA-Z]|[ivx]{1,5})[.)] |\d+(?:\.\d+)+ ")
_LABELLED = re.compile(r"[A-Z][\w ]{0,24}: ")
UNSPACED = re.compile("[\u0e00-\u0e7f\u3000-\u9fff\uff00-\uffef]")
# A line of more characters than this counts as having one more word.
_LONG_ENOUGH_FOR_ONE_MORE = 22
# A wrapped line has at least this many words. A shorter line is a label or an address.
_FEWEST_WORDS = 4
_LONG_LINE = 65  # characters
_NEIGHBOURS = 4
_LONG_CELL = 45  # characters


@dataclass(eq=False)
class Paragraph:
    lines: list[Fragment]
    is_open: bool = False  # whether it is prose whose last line ends no sentence
    is_row: bool = False  # whether it is a line of several cells, laid out as on the page

    @property
    def height(self) -> float:
        return self.lines[-1].height


def paragraphs(lines: Sequence[Line]) -> list[Paragraph]:
    """Return the prose as paragraphs, and each line of several cells as one of its own."""
    whole = [merged(line, " | ") for line in lines]
    found: list[Paragraph] = []
    for at, (line, cells) in enumerate(zip(whole, lines, strict=True)):
        near = whole[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]
        if _is_row(cells, lines[at + 1 : at + 2]):
            found.append(Paragraph([line._replace(text=laid_out(cells))], is_row=True))
        elif found and len(cells) == 1 and not found[-1].is_row and _goes_on(found[-1], line, near):
            found[-1].lines.append(line)
        else:
            found.append(Paragraph([line]))
    for paragraph in found:
        last = paragraph.lines[-1]
        is_prose = len(paragraph.lines) > 1 or is_wordy(last.text)
        paragraph.is_open = is_prose and not paragraph.is_row and not _END.search(last.text)
    return found


def wraps(above: Fragment, below: Fragment) -> bool:
    """Return whether `above` is plainly a line of prose whose sentence goes on in `below`."""
    start, height = below.text[0], above.height
    is_under = (
        abs(below.left - above.left) < 3 * height
        and 0.5 * height < below.top - above.top < 2.5 * height
    )
    return is_under and start.isalpha() and not start.isupper() and is_wordy(above.text)


def is_same_size(height: float, other: float) -> bool:
    return min(height, other) > 0.87 * max(height, other)


def starts_an_item(line: Fragment, above: Fragment) -> bool:
    """Return whether the line starts a list item.

    A wrapped line may start with "(30) days", so a number counts only after the end of a clause.
    """
    if _BULLET.match(line.text):
        return True
    ends_a_clause = _END.search(above.text) or re.search(r"[;,] ?(?:and|or)?$", above.text)
    return bool(ends_a_clause and _ITEM.match(line.text))


def _is_row(line: Line, following: Sequence[Line]) -> bool:
    """Return whether the line has cells, and isn't prose that starts beside a heading."""
    if len(line) == 1:
        return False
    last = line[-1]
    if (
        len(line) > 2
        or len(last.text) < _LONG_CELL
        or is_figure(last.text)
        or last.text.startswith(TICKS)
    ):
        return True
    return any(len(below) > 1 for below in following)


def is_wordy(text: str) -> bool:
    words = text.count(" ") + 1
    if len(text) > _LONG_ENOUGH_FOR_ONE_MORE:
        words += 1
    return words >= _FEWEST_WORDS or len(UNSPACED.findall(text)) >= 2 * _FEWEST_WORDS


def _goes_on(paragraph: Paragraph, line: Fragment, near: Sequence[Fragment]) -> bool:
    above = paragraph.lines[-1]
    height = max(above.height, line.height)
    gap = (line.top - above.bottom) / height
    is_ended = bool(_END.search(above.text))
    if not -0.5 < gap < (0.5 if is_ended else 1.8) or starts_an_item(line, above):
        return False
    if line.text[0].islower() and line.left < above.right:
        return min(above.height, line.height) > 0.7 * height
    is_under = line.shares_columns_with(above) or _ends_an_indented_line(paragraph, line)
    if not (is_same_size(above.height, line.height) and is_under):
        return False
    if _LABELLED.match(line.text) and _LABELLED.match(above.text):
        return False
    if re.search(r"\w[-\xad]$", above.text[-2:]):
        return True
    if len(above.text) >= _LONG_LINE and gap < 0.3 and not is_ended and not above.text.isupper():
        return True
    if len(paragraph.lines) > 1:
        return _is_full(above, line, near, slack=1 if is_ended else 4)
    return is_wordy(above.text) and _is_full(above, line, near, slack=1)


def _ends_an_indented_line(paragraph: Paragraph, line: Fragment) -> bool:
    """Return whether `line` ends a sentence that began on one long, deeply indented line.

    The last words may be too short to reach under the indent. They must end a clause, which a label
    in the margin doesn't.
    """
    first, *others = paragraph.lines
    is_open = not others and len(first.text) >= _LONG_LINE and not _END.search(first.text)
    return is_open and line.left < first.left and line.text.endswith((".", ";"))


def _is_full(line: Fragment, following: Fragment, near: Sequence[Fragment], slack: int) -> bool:
    """Return whether the next word wouldn't have fitted, give or take `slack` characters."""
    column = [
        other
        for other in near
        if other.shares_columns_with(line) and abs(other.top - line.top) < 12 * line.height
    ]
    edge = max((other.right for other in column), default=line.right)
    word = 1 if UNSPACED.match(following.text) else len(following.text.partition(" ")[0])
    letter = (following.right - following.left) / len(following.text)
    return line.right + (1.25 * word + 1 + slack) * letter > edge
