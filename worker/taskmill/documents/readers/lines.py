"""This module reads source code, settings and logs.

Each line is quoted by itself, under its line number.
"""

import textwrap

from taskmill.documents.extract import Extract
from taskmill.documents.tables.rows import LONGEST_LINE, line_passages
from taskmill_planner.text.strings import clean


def read(text: str) -> Extract:
    lines = [
        (f"line {number}", part)
        for number, line in enumerate(clean(text).split("\n"), 1)
        if line.strip()
        for part in _parts(line.rstrip())
    ]
    return Extract(passages=tuple(line_passages(lines)))


def _parts(line: str) -> list[str]:
    return [line] if len(line) <= LONGEST_LINE else textwrap.wrap(line, LONGEST_LINE)
