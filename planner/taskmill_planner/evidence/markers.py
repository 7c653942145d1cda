"""This module reads citation markers, such as [3] and [1, 4-6], in a model's text."""

import re
from collections.abc import Callable, Iterable, Sequence

from taskmill_planner.types import Finding, Quote

# A year such as [2024], an index such as [0] and a Markdown link are not markers.
MARKER = re.compile(
    r"(?: ?[\[【]{1,2}\^?(?!0|(?:19|20)\d\d[\]】])\d{1,5}"
    r"(?:\s?[,、–-]\s?\d{1,5}){0,20}[\]】]{1,2}(?!\())+"
)
FENCED = r"^[ \t]*(?P<fence>```|~~~)[^`\n]*$(?s:.*?)(?:^[ \t]*(?P=fence).*|\Z)"
CODE = re.compile(rf"{FENCED}|(?<![\\`])(?P<ticks>`+)[^`\n].*?(?<!`)(?P=ticks)(?!`)", re.MULTILINE)
_CODE_OR_MARKER = re.compile(rf"{CODE.pattern}|(?P<marker>{MARKER.pattern})", re.MULTILINE)
_LONGEST_RANGE = 10
TO_BE_CHECKED = " [?]"  # in a finding, after a figure that is left to the check of the deliverable


def markers_in(text: str) -> list[str]:
    return [found["marker"] for found in _CODE_OR_MARKER.finditer(text) if found["marker"]]


def replace_markers(text: str, replacement: Callable[[str], str]) -> str:
    """Replace each marker where it stands, leaving code alone."""
    return _CODE_OR_MARKER.sub(lambda m: replacement(m[0]) if m["marker"] else m[0], text)


def unmarked(text: str) -> str:
    return replace_markers(text, lambda _: "").strip()


def without_markers(finding: Finding) -> str:
    return unmarked(finding.text) if finding.quotes else finding.text


def pointed_to(marker: str, quotes: Sequence[Quote]) -> list[Quote]:
    """Return the quotes that a marker names, counting from 1. Other numbers are skipped."""
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:\s?[–-]\s?(\d+))?", marker):
        numbers += range(int(first), int(last or first) + 1)[:_LONGEST_RANGE]
    return [quotes[number - 1] for number in numbers if 1 <= number <= len(quotes)]


def as_markers(numbers: Iterable[int]) -> str:
    """Return markers for these numbers, with a space in front unless there are none."""
    text = "".join(f"[{number}]" for number in numbers)
    return f" {text}" if text else ""
