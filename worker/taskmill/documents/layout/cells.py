"""This module tells the gaps that part a line's cells from those that are only wide spaces."""

import re
from collections.abc import Sequence
from itertools import pairwise

from taskmill.documents.layout.page import Fragment, Line, Rule, merged
from taskmill.documents.tables.embedded import CLOSING_SIGN, OPENING_SIGN
from taskmill_planner.text.numbers import number

TICKS = ("☐", "☒", "☑")
_DIGIT = re.compile(r"\d")
_RANGE = re.compile(r" ?[-–] ?(?=[\d$€£])")
_NOTE = re.compile(r"(?: ?(?:\*+|\^\d+|\([a-z]\)))?")
_MARKER = re.compile(
    r"[•◦▪■●○‣・·.o*§\uf000-\uf8ff–-]|\(?(?:\d{1,3}(?:\.\d+)*|[a-zA-Z]{1,2}|[ivxIVX]{1,5})[.)]"
    r"|\d{1,2}(?:\.\d{1,2})+"
)
_WIDEST_SPACE = 1.7  # times the line's height, which is three typewriter spaces
_FARTHEST_VALUE = 20  # from its label, in the same unit
_NEIGHBOURS = 4


def is_figure(text: str) -> bool:
    if not _DIGIT.search(text, 0, 12):
        return text in ("-", "–", "—")
    if number(text):
        return True
    if not any(map(str.isdigit, text[:4])):
        return False
    parts = _RANGE.split(_NOTE.sub("", text))
    return len(parts) <= 2 and all(map(number, parts))


def in_cells(lines: Sequence[Line], down: Sequence[Rule]) -> list[Line]:
    """Return the lines with one fragment for each cell, so that a line of prose has only one."""
    found = []
    for at, line in enumerate(lines):
        cells = line if len(line) == 1 else _cells(line, down)
        if len(cells) > 1 and _is_stretched(
            cells, lines[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]
        ):
            cells = [merged(cells)]
        found.append(cells)
    return found


def laid_out(line: Line) -> str:
    """Return the line as `| a | b |`. A label that ends in a colon stays with its value."""
    text = line[0].text
    for before, cell in pairwise(line):
        is_near = cell.left - before.right < _FARTHEST_VALUE * cell.height
        is_value = before.text.endswith(":") and not re.search(r":(?: |$)", cell.text)
        is_choice = all(f.text.startswith(TICKS) and len(f.text) > 1 for f in (before, cell))
        text += (" " if is_near and (is_value or is_choice) else " | ") + cell.text
    return f"| {text} |"


def _cells(line: Line, down: Sequence[Rule]) -> Line:
    line = _with_ticks_attached(line)
    cells = line[:1]
    for before, fragment in pairwise(line):
        between = _between(before, fragment, is_first=len(cells) == 1 and before is cells[0])
        if between is None or any(
            before.centre < at < fragment.centre and start < fragment.middle < end
            for at, start, end in down
        ):
            cells.append(fragment)
        elif fragment.text != before.text or fragment.left - before.left > 1:  # not overprinted
            cells[-1] = merged([cells[-1], fragment], between)
    return cells


def _with_ticks_attached(line: Line) -> Line:
    """Return the line with each tick box joined to the words that stand nearest to it."""
    line = list(line)
    for tick in [fragment for fragment in line if fragment.text in TICKS]:
        at = line.index(tick)
        pairs = [(n, line[n : n + 2]) for n in (at, at - 1) if 0 <= n < len(line) - 1]
        gaps = [
            (b.left - a.right, n)
            for n, (a, b) in pairs
            if sum(map((a.text + b.text).count, TICKS)) == 1 and not a.text.endswith(":")
        ]
        if gaps and min(gaps)[0] < 1.5 * tick.height:
            n = min(gaps)[1]
            line[n : n + 2] = [merged(line[n : n + 2])]
    return line


def _between(before: Fragment, after: Fragment, *, is_first: bool) -> str | None:
    """Return the text that joins two neighbours, or None if they are separate cells."""
    gap = (after.left - before.right) / min(before.height, after.height)
    if OPENING_SIGN.fullmatch(before.text) or CLOSING_SIGN.fullmatch(after.text):
        return "" if is_figure(before.text) or is_figure(after.text) else None
    if before.text.startswith(TICKS) and after.text.startswith(TICKS):
        return None
    if before.text[-1].isdigit() and after.text[0].isdigit() and after.left - before.left > 1:
        return None
    if gap < 0.5:
        is_one_script = abs(ord(before.text[-1]) - ord(after.text[0])) < 0x400
        return "" if abs(gap) < 0.12 and is_one_script else " "
    if is_first and _MARKER.fullmatch(before.text) and not is_figure(after.text):
        return " " if gap < 8 else None
    is_typed_stop = before.text.endswith(".") and before.text[-3:-1].islower()
    letter = before.width / len(before.text)
    return " " if is_typed_stop and abs(after.left - before.right - 2 * letter) < 0.2 else None


def _is_stretched(line: Line, near: Sequence[Line]) -> bool:
    """Return whether the line is prose, stretched to the margin or typed with wide spaces."""
    gaps = [right.left - left.right for left, right in pairwise(line)]
    if all(is_figure(f.text) for f in line[-2:]):
        return False
    words = " ".join(fragment.text for fragment in line).split()
    lower = sum(map(str.islower, words))
    if max(gaps) < _WIDEST_SPACE * line[0].height and len(words) > 4 and 4 * lower >= len(words):
        return True
    is_even = max(gaps) - min(gaps) <= 1 and len(words) == len(line)
    if not is_even and max(gaps) > _WIDEST_SPACE * line[0].height:
        return False
    return lower == len(line) > 2 or any(
        abs(other[0].left - line[0].left) < 1.5 and abs(other[0].right - line[-1].right) < 1.5
        for other in near
        if len(other) == 1
    )
