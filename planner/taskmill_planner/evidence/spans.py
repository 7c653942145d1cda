"""This module finds the claims of a Markdown text: each sentence, list item and table cell."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from taskmill_planner.evidence.markers import CODE, MARKER, markers_in, unmarked
from taskmill_planner.text.sentences import sentence_spans

_LINE = re.compile(r".*\n?")
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]")
_RULE = re.compile(r"(?=.*\|)[ \t|:]*-[ \t|:-]*\n?")  # under a table's header
_BULLET = re.compile(r"(?:> ?)*(?:[-*+•] +|\d{1,3}[.)] +|#{1,6} +|・)?")
_ITEM = re.compile(r"(?:[-*+•]|\d{1,3}[.)]) |・")
_AFTER_THE_STOP = re.compile(rf"(?:\*\*(?!\S))?(?:\s*{MARKER.pattern})?")
_PICTURE = re.compile(r"!\[[^\]\n]*\]\([^)\n]*\)")
_BOLD_LINE = re.compile(r"\*\*(?:[^*]*[^*.!。]|(?:[^* ]+ ){0,3}[^* \d]+)\*\*")


class Span(NamedTuple):
    start: int
    end: int
    context: str = ""  # the heading above it, and a list's opening words
    label: str = ""  # of a cell: its row's first cell, and its column's heading
    is_a_title: bool = False  # a heading, or words that only lead to what follows
    cell: int | None = None  # where its cell starts, if it is in a table
    before: str = ""  # the sentence before it in its paragraph
    row_markers: str = ""  # of a cell: the citations that its writer gave for its whole row

    @property
    def is_a_cell(self) -> bool:
        return self.cell is not None


def spans_of(text: str) -> list[Span]:
    masked = _PICTURE.sub(lambda picture: " " * len(picture[0]), CODE.sub(_mask, text))
    lines = [line for line in _LINE.finditer(masked) if line[0]]
    spans: list[Span] = []
    heading = opening = ""
    for kind, run in groupby(zip(_kinds(lines), lines, strict=True), lambda pair: pair[0]):
        block = [line for _, line in run]
        context = " > ".join(filter(None, [heading, opening]))
        if kind == "heading":
            for line in block:
                start, end = _trimmed(masked, line.start(), line.end())
                spans.append(Span(start, end, is_a_title=True))
                heading, opening = unmarked(text[start:end]), ""
        elif kind == "table":
            spans += _cells(text, block, context)
        elif kind == "prose":
            found = list(_sentences(masked, block[0].start(), block[-1].end(), heading, opening))
            spans += found
            is_leading = bool(found) and found[-1].is_a_title
            opening = unmarked(text[found[-1].start : found[-1].end]) if is_leading else ""
    return [span for span in spans if _says_something(masked[span.start : span.end])]


def _mask(code: re.Match[str]) -> str:
    """Return a stand-in of the same length: blank for a block, and one word for inline code."""
    return re.sub(".", " " if code["fence"] else "x", code[0])


def _kinds(lines: list[re.Match[str]]) -> Iterator[str]:
    in_a_table = False
    for at, line in enumerate(lines):
        is_a_header = any(_RULE.fullmatch(below[0]) for below in lines[at + 1 : at + 2])
        opens = is_a_header or line[0].lstrip().startswith("|")
        in_a_table = "|" in line[0] and (in_a_table or opens)
        if in_a_table:
            yield "table"
        elif _HEADING.match(line[0]):
            yield "heading"
        else:
            yield "prose" if line[0].strip() else "blank"


def _sentences(masked: str, start: int, end: int, heading: str, opening: str) -> Iterator[Span]:
    position, before = start, ""
    for left, right in _whole(masked[start:end]):
        left, right = max(start + left, position), start + right
        if following := _AFTER_THE_STOP.match(masked, right, end):
            right = following.end()
        if not masked[left:right].strip():
            continue
        if "\n" in masked[position:left]:
            before = ""
        left, position = _trimmed(masked, left, right)
        said = MARKER.sub("", masked[left:position])
        is_a_title = said.rstrip("*_").endswith((":", "：")) or bool(_BOLD_LINE.fullmatch(said))
        context = " > ".join(filter(None, [heading, opening]))
        yield Span(left, position, context, is_a_title=is_a_title, before=before)
        before = "" if is_a_title else said
        if is_a_title:
            opening = said


def _whole(text: str) -> Iterator[tuple[int, int]]:
    """Yield the sentences' spans, making no cut inside bold words such as "**J. J. Thomson**"."""
    spans, first = sentence_spans(text), None
    for at, (left, right) in enumerate(spans):
        first = left if first is None else first
        rest = text[right:].partition("\n")[0]
        is_in_bold = (
            text.count("**", first, right) % 2 and "**" in rest and not rest.startswith("**")
        )
        if not is_in_bold or at == len(spans) - 1:
            yield first, right
            first = None


def _cells(text: str, lines: list[re.Match[str]], context: str) -> Iterator[Span]:
    names: list[str] = []
    for at, line in enumerate(lines):
        if _RULE.fullmatch(line[0]):
            continue
        first = line.start() + len(line[0]) - len(line[0].lstrip())
        last = line.start() + len(line[0].rstrip())
        # An empty cell keeps its place, so that the later ones keep their headings.
        padded = re.finditer(r"(?:^\||(?<=\|)|^)((?:\\.|[^|])*)(?:\||$)", line.string[first:last])
        places = [
            _trimmed(text, first + cell.start(1), first + cell.end(1), bullets=False)
            for cell in padded
            if cell[0]
        ]
        said = [unmarked(text[start:end]).strip("*") for start, end in places]
        is_the_header = at == 0 and len(lines) > 1 and bool(_RULE.fullmatch(lines[1][0]))
        # A citation in the row's first cell, or in a cell of its own, is for the whole row.
        whole_row = (text[a:b] for n, (a, b) in enumerate(places) if n == 0 or not said[n])
        markers = "".join(marker for cell in whole_row for marker in markers_in(cell))
        for column, (start, end) in enumerate(places):
            name = names[column] if column < len(names) else ""
            label = ", ".join(filter(None, [said[0] if column else "", name]))
            is_a_title = is_the_header or (column == 0 and len(places) > 1)
            for left, right in _in_a_cell(line.string, start, end):
                yield Span(left, right, context, label, is_a_title, start, row_markers=markers)
        if is_the_header:
            names = said
            corner = f"a table headed {said[0]}" if len(said) > 1 and said[0] else ""
            context = " > ".join(filter(None, [context, corner]))


def _in_a_cell(masked: str, start: int, end: int) -> list[tuple[int, int]]:
    """Return the spans of a cell's claims, one for each of its sentences."""
    found = [(span.start, span.end) for span in _sentences(masked, start, end, "", "")]
    return found if len(found) > 1 else [(start, end)]


def _trimmed(text: str, start: int, end: int, *, bullets: bool = True) -> tuple[int, int]:
    piece = text[start:end]
    start, end = end - len(piece.lstrip()), start + len(piece.rstrip())
    bullet = _BULLET.match(text, start, end) if bullets else None
    start = bullet.end() if bullet else start
    return min(start, end), end


def _says_something(text: str) -> bool:
    return bool(re.search(r"[^\W_]|[✓✔✗✘]", text))


def blocks_of(text: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each table's header and rows, and each list's items under an empty header."""
    lines = [line for line in _LINE.finditer(CODE.sub(_mask, text)) if line[0]]
    for kind, run in groupby(zip(_kinds(lines), lines, strict=True), lambda pair: pair[0]):
        block = [line[0].rstrip() for _, line in run]
        if kind == "table":
            has_a_header = len(block) > 1 and bool(_RULE.fullmatch(block[1]))
            yield (block[0], block[2:]) if has_a_header else ("", block)
        elif kind == "prose" and len(items := list(filter(_ITEM.match, block))) > 1:
            yield "", items
