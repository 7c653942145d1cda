"""This module defines what is on a page, which is all that the layout knows of a PDF or a scan.

Coordinates grow along the lines and from one line to the next, in the direction of reading. So a
page that is turned, or written from right to left, looks like any other.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

BOXED = "\0"  # the text of a fragment that stands for a boxed table


class Fragment(NamedTuple):
    """A piece of text on one line, with no wide gap in it."""

    text: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    def is_level_with(self, other: "Fragment") -> bool:
        if other.top >= self.bottom:  # the usual case, which is worth a quick answer
            return False
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        return shared > 0.5 * min(self.height, other.height)

    def shares_columns_with(self, other: "Fragment") -> bool:
        return self.left < other.right and other.left < self.right

    def holds(self, other: "Fragment") -> bool:
        return self.left < other.centre < self.right and self.top < other.middle < self.bottom


class Rule(NamedTuple):
    """A drawn line, either horizontal or vertical."""

    at: float
    start: float
    end: float


class View(NamedTuple):
    """A view maps a page's coordinates to fractions of the page as it is displayed."""

    x_from: float  # the coordinate of the displayed left edge
    x_to: float
    y_from: float  # that of the displayed top edge
    y_to: float
    is_turned: bool = False  # whether the lines run up or down the displayed page

    def of(self, fragment: Fragment) -> tuple[float, float, float, float]:
        """Return the fragment's left, top, right and bottom, each from 0 to 1 if on the page."""
        _, left, top, right, bottom = fragment
        x_from, x_to, y_from, y_to, is_turned = self
        if is_turned:
            left, top, right, bottom = top, left, bottom, right
        width, height = x_to - x_from or 1, y_to - y_from or 1
        if width < 0:
            left, right = right, left
        if height < 0:
            top, bottom = bottom, top
        left, right = (left - x_from) / width, (right - x_from) / width
        return left, (top - y_from) / height, right, (bottom - y_from) / height


@dataclass
class Page:
    number: int
    location: str  # as citations give it
    view: View
    fragments: list[Fragment]  # in any order
    sideways: list[Fragment] = field(default_factory=list)  # at a right angle to the other text
    across: list[Rule] = field(default_factory=list)
    down: list[Rule] = field(default_factory=list)


Line = list[Fragment]


def merged(fragments: Sequence[Fragment], between: str = " ") -> Fragment:
    if len(fragments) == 1:
        return fragments[0]
    texts, lefts, tops, rights, bottoms = zip(*fragments, strict=True)
    return Fragment(between.join(texts), min(lefts), min(tops), max(rights), max(bottoms))


def lines_of(fragments: Iterable[Fragment]) -> list[Line]:
    """Return the fragments as lines from top to bottom, whatever order they come in."""
    lines: list[Line] = []
    for fragment in sorted(fragments, key=lambda f: (f.top + f.bottom, f.left, f.text)):
        line = lines[-1] if lines else []
        if line and line[-1].is_level_with(fragment) and not _is_below(fragment, line):
            line.append(fragment)
        else:
            lines.append([fragment])
    for line in lines:
        if len(line) > 1:
            line.sort(key=lambda fragment: fragment.left)
    return lines


def _is_below(fragment: Fragment, line: Line) -> bool:
    return any(
        other.shares_columns_with(fragment) and not other.is_level_with(fragment) for other in line
    )


def joined_rules(rules: Sequence[Rule], near: float = 3.0) -> list[Rule]:
    """Return the rules with those that form one line joined together.

    Programs draw a long line in pieces, and a thick line as two.
    """
    levels: list[list[Rule]] = []
    for rule in sorted(rules):
        if not levels or rule.at - levels[-1][0].at > 3:
            levels.append([])
        levels[-1].append(rule)
    joined: list[Rule] = []
    for level in levels:
        at = level[0].at
        for _, start, end in sorted(level, key=lambda rule: rule.start):
            if joined and joined[-1].at == at and start <= joined[-1].end + near:
                joined[-1] = joined[-1]._replace(end=max(end, joined[-1].end))
            else:
                joined.append(Rule(at, start, end))
    return joined
