"""Citation markers, such as [3] and [1, 4-6], in the text that a model writes."""

import re
from collections.abc import Iterable, Sequence

from taskmill_planner.types import Finding, Quote

MARKER = re.compile(
    r"(?: ?[\[【]{1,2}\^?(?!(?:19|20)\d\d)\d{1,4}(?:\s?[,、–-]\s?\d{1,4}){0,20}[\]】]{1,2}"
    r"(?!\(|[^`\s]{0,20}`))+"  # not a year, a link, or an index in code
)
_LONGEST_RANGE = 10


def without_markers(finding: Finding) -> str:
    return MARKER.sub("", finding.text).strip() if finding.quotes else finding.text


def pointed_to(marker: str, quotes: Sequence[Quote]) -> list[Quote]:
    """The quotes that a marker names, counting from 1. A number that names none is skipped."""
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:\s?[–-]\s?(\d+))?", marker):
        numbers += range(int(first), int(last or first) + 1)[:_LONGEST_RANGE]
    return [quotes[number - 1] for number in numbers if 1 <= number <= len(quotes)]


def as_markers(numbers: Iterable[int]) -> str:
    """With a space in front, unless there are none."""
    text = "".join(f"[{number}]" for number in numbers)
    return f" {text}" if text else ""
