"""This module defines what is on a page.

Coordinates grow to the right and downwards, in the direction in which the text is read.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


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
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def is_level_with(self, other: "Fragment") -> bool:
        if other.top >= self.bottom:  # the usual case, which is worth a quick answer
            return False
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        return shared > 0.5 * min(self.height, other.height)

    def shares_columns_with(self, other: "Fragment") -> bool:
        return self.left < other.right and other.left < self.right


class Rule(NamedTuple):
    """A drawn line, either horizontal or vertical."""

    at: float
    start: float
    end: float


@dataclass
class Page:
    location: str  # as citations give it
    fragments: list[Fragment]  # in the order of reading
    across: list[Rule] = field(default_factory=list)
    down: list[Rule] = field(default_factory=list)
    filled_in: list[str] = field(default_factory=list)  # a form's values, each with its label


Line = list[Fragment]


def merged(fragments: Sequence[Fragment], between: str = " ") -> Fragment:
    if len(fragments) == 1:
        return fragments[0]
    texts, lefts, tops, rights, bottoms = zip(*fragments, strict=True)
    return Fragment(between.join(texts), min(lefts), min(tops), max(rights), max(bottoms))


def lines_of(fragments: Iterable[Fragment]) -> list[Line]:
    lines: list[Line] = []
    for fragment in fragments:
        if lines and fragment.is_level_with(lines[-1][-1]):
            lines[-1].append(fragment)
        else:
            lines.append([fragment])
    return lines
