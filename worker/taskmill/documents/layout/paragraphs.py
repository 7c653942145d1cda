"""This module groups the lines of one page into paragraphs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from taskmill.documents.layout.aligned import is_figure
from taskmill.documents.layout.page import Fragment, Line, Page, lines_of, merged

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
_WIDEST_SPACE = 1.7  # times the line's height, which is three typewriter spaces


@dataclass(eq=False)
class Paragraph:
    lines: list[Fragment]
    is_open: bool = False  # whether it is prose whose last line ends no sentence
    is_row: bool = False  # whether it is a row of a table that couldn't be recognized

    @property
    def height(self) -> float:
        return self.lines[-1].height


def paragraphs(lines: Sequence[Line]) -> list[Paragraph]:
    lines = [_in_phrases(line) if _is_row(line) else line for line in lines]
    whole = [merged(line, " | " if _is_row(line) else " ") for line in lines]
    found: list[Paragraph] = []
    for at, (line, parts) in enumerate(zip(whole, lines, strict=True)):
        near = whole[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]
        if found and not (found[-1].is_row or _is_row(parts)) and _goes_on(found[-1], line, near):
            found[-1].lines.append(line)
            continue
        found.append(Paragraph([line], is_row=_is_row(parts)))
    for paragraph in found:
        last = paragraph.lines[-1]
        is_prose = len(paragraph.lines) > 1 or _is_wordy(last.text)
        paragraph.is_open = is_prose and not paragraph.is_row and not _END.search(last.text)
    return found


def unjustified(page: Page) -> list[Fragment]:
    """Return the page's fragments, rejoining lines of prose that were stretched to the margin."""
    lines = lines_of(page.fragments)
    found: list[Fragment] = []
    for at, line in enumerate(lines):
        near = [*lines[max(0, at - _NEIGHBOURS) : at], *lines[at + 1 : at + _NEIGHBOURS]]
        is_stretched = len(line) > 1 and (_is_typed_wide(line) or _is_set_wide(line, near))
        found += [merged(line)] if is_stretched else line
    return found


def _in_phrases(line: Line) -> Line:
    """Return the line with fragments merged where only one typewriter space separates them.

    Such a space is as wide as a letter, but it marks a new cell only between two figures.
    """
    phrases = line[:1]
    for before, fragment in pairwise(line):
        are_figures = is_figure(before.text) and is_figure(fragment.text)
        if _is_one_typed_space(before, fragment) and not are_figures:
            phrases[-1] = merged([phrases[-1], fragment])
        else:
            phrases.append(fragment)
    return phrases


def _is_one_typed_space(before: Fragment, after: Fragment) -> bool:
    gap = after.left - before.right
    letters = [(f.right - f.left) / len(f.text) for f in (before, after)]
    return all(abs(gap - letter) < 0.1 * letter for letter in letters)


def _is_typed_wide(line: Line) -> bool:
    widest = _WIDEST_SPACE * line[0].height
    if not all(0 < right.left - left.right < widest for left, right in pairwise(line)):
        return False
    said = " ".join(fragment.text for fragment in line).split()
    return len(said) > _FEWEST_WORDS and sum(word.islower() for word in said) * 4 >= len(said)


def _is_set_wide(line: Line, near: Sequence[Line]) -> bool:
    """Return whether the line is justified prose.

    Such a line has single words at even gaps, between the same edges as a line of prose nearby.
    """
    return _is_evenly_spaced(line) and any(
        abs(other[0].left - line[0].left) < 1.5 and abs(other[-1].right - line[-1].right) < 1.5
        for other in (line, *near)
        if len(other) == 1 or _is_plainly_prose(other)
    )


def _is_plainly_prose(line: Line) -> bool:
    return len(line) > 2 and _is_evenly_spaced(line) and all(f.text.islower() for f in line)


def _is_evenly_spaced(line: Line) -> bool:
    gaps = [right.left - left.right for left, right in pairwise(line)]
    return min(gaps) > 0 and max(gaps) - min(gaps) <= 1 and not any(" " in f.text for f in line)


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


def _is_row(line: Line) -> bool:
    return len(line) > 1 and is_figure(line[-1].text) and len(line[-1].text) < 25


def _is_wordy(text: str) -> bool:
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
    return _is_wordy(above.text) and _is_full(above, line, near, slack=1)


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
