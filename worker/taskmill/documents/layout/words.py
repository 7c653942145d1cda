"""This module joins wrapped lines into one text."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from taskmill.documents.layout.page import Page
from taskmill.documents.layout.paragraphs import UNSPACED
from taskmill.documents.outline import tidy

_JOINS = re.compile(r"[\w/][-–/]$|\xad$")
_WORD = re.compile(r"[^\W\d_]+")


class Words:
    """This class decides by the rest of a document whether a hyphen at a line's end stays."""

    def __init__(self, pages: Sequence[Page]) -> None:
        self._pages = pages

    @cached_property
    def _text(self) -> str:
        text = "\n".join(f.text for page in self._pages for f in page.fragments).lower()
        return re.sub(r"-\n\w+", "0", text)

    @cached_property
    def _known(self) -> set[str]:
        tokens = " ".join(set(self._text.split()))
        return set(re.findall(r"\w+", tokens)) | set(re.findall(r"(?=\b(\w+-\w+))", tokens))

    def parts(self, lines: Sequence[str]) -> list[str]:
        """Return each line as it stands in the joined text, with any space that follows it."""
        parts = []
        for above, line in pairwise(lines):
            part = tidy(above)
            if above.endswith("-") and self._is_one_word(above, line):
                part = part[:-1]
            elif part and not (_JOINS.search(above[-2:]) or UNSPACED.match(above[-1])):
                part += " "
            parts.append(part)
        return [*parts, tidy(lines[-1])]

    def _is_one_word(self, above: str, line: str) -> bool:
        head, tail = re.search(r"[^\W\d_]+(?=-$)", above[-40:]), _WORD.match(line)
        if not head or not tail or (tail[0][0].isupper() and not head[0].isupper()):
            return False
        first, second = head[0].lower(), tail[0].lower()
        if f"{first}-{second}" in self._known:
            return False
        return first + second in self._known or not {first, second} <= self._known
