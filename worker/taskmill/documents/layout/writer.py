"""This module writes paragraphs and tables as passages that know their pages and boxes."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from taskmill.documents.extract import Extract, PagePicture, joined
from taskmill.documents.layout.cells import is_figure
from taskmill.documents.layout.page import Fragment, Page
from taskmill.documents.layout.ruled import Found
from taskmill.documents.layout.words import Words
from taskmill.documents.outline import caption_in
from taskmill.documents.passages import pieces
from taskmill.documents.tables.embedded import Grid, read_grid
from taskmill_planner.text.sentences import sentence_spans
from taskmill_planner.types import Passage

Place = tuple[Page, Fragment]

_LOOK_AHEAD = 1600  # characters, which is more than a sentence may have
_CONTENTS = re.compile(r".*[^\W\d]{3}[^|]* \| (\d{1,3}) \|")
_LABEL = re.compile(r".*: ")


@dataclass(eq=False)
class Text:
    lines: list[Place]
    is_row: bool = False


@dataclass
class Table:
    found: Found  # its part on the first page
    grid: Grid
    places: list[Place]  # one for each row


class _Paragraph(NamedTuple):
    text: str
    ends: list[tuple[int, Place]]  # where each printed line ends in the text
    page: Page


def written(items: Sequence[Text | Table], pages: Sequence[Page]) -> Extract:
    """Return the items as an extract, whose pictures are the pages of doubtful layout."""
    words, tables = Words(pages), 0
    parts: dict[int, list[_Paragraph | Extract]] = defaultdict(list)
    rows: dict[int, list[str]] = defaultdict(list)  # the lines that got no labels, by page
    for item in items:
        if isinstance(item, Table):
            own = parts[item.places[0][0].number]
            above = [part.text if isinstance(part, _Paragraph) else "|" for part in own[-3:]]
            while any(text.startswith("|") for text in above):
                del above[0]
            if labelled := _labelled(item, f"table {tables + 1}", caption_in(above)):
                own.append(labelled)
                tables += 1
                continue
        for text in _unlabelled(item) if isinstance(item, Table) else [item]:
            for paragraph in _by_page(text, words):
                parts[paragraph.page.number].append(paragraph)
                rows[paragraph.page.number] += [paragraph.text] * text.is_row
    found: list[Extract] = []
    for number in sorted(parts):
        for _, run in groupby(parts[number], type):
            group = list(run)
            found += [part for part in group if isinstance(part, Extract)]
            if texts := [part for part in group if isinstance(part, _Paragraph)]:
                found.append(Extract(passages=tuple(_passages(texts))))
    doubtful = (PagePicture(page=n, kind="layout") for n in sorted(rows) if _is_doubtful(rows[n]))
    return joined([*found, Extract(pictures=tuple(doubtful))])


def _labelled(table: Table, name: str, caption: str) -> Extract | None:
    """Return the table's labelled rows, or None unless each column has a name of its own."""
    if table.found.lacks_header:
        return None
    extract = read_grid(table.grid, name, caption, [page.location for page, _ in table.places])
    if not extract.listed or len(set(names := extract.listed[0].names)) < len(names):
        return None
    places = {f"{name}, row {number}": place for number, place in enumerate(table.places, 1)}
    passages = []
    for passage in extract.passages:
        ends = accumulate(len(line) + 1 for line in passage.text.split("\n"))
        own = [places[location] for location in passage.line_locations]
        boxes = " ".join(map(_packed, ends, own))
        passages.append(passage.model_copy(update={"page": own[0][0].number, "boxes": boxes}))
    return extract.model_copy(update={"passages": tuple(passages)})


def _unlabelled(table: Table) -> Iterator[Text]:
    """Yield the rows with their empty cells kept, so that each figure stays in its column."""
    for row, (page, place) in zip(table.grid, table.places, strict=True):
        cells = ["" if at and cell is row[at - 1] else cell.text for at, cell in enumerate(row)]
        if text := " | ".join(cells).rstrip("| "):
            yield Text([(page, place._replace(text=f"| {text} |"))], is_row=True)


def _by_page(text: Text, words: Words) -> Iterator[_Paragraph]:
    """Yield the text in parts, so that each sentence is under the page on which it starts."""
    parts = words.parts([line.text for _, line in text.lines])
    whole, ends = "".join(parts), list(zip(accumulate(map(len, parts)), text.lines, strict=True))
    page, start = text.lines[0][0], 0
    for (turn, (before, _)), (_, (after, _)) in pairwise(ends):
        if before is after or turn < start:
            continue
        starts = (start + at for at, _ in sentence_spans(whole[start : turn + _LOOK_AHEAD]))
        if at := next((at for at in starts if at >= turn), 0):
            yield _Paragraph(whole[start:at].rstrip(), _between(ends, start, at), page)
            page, start = ends[bisect_right(ends, at, key=itemgetter(0))][1][0], at
    if whole:
        yield _Paragraph(whole[start:], _between(ends, start, len(whole)) if start else ends, page)


def _between(ends: list[tuple[int, Place]], start: int, stop: int) -> list[tuple[int, Place]]:
    """Return the lines of a part of a text, with their ends counted from the start of that part."""
    first, last = (
        bisect_right(ends, start, key=itemgetter(0)),
        bisect_left(ends, stop, key=itemgetter(0)),
    )
    return [(min(end, stop) - start, place) for end, place in ends[first : last + 1]]


def _passages(paragraphs: list[_Paragraph]) -> Iterator[Passage]:
    body, ends, page = "", [], paragraphs[0].page
    for paragraph in paragraphs:
        ends += [
            (len(body) + min(end, len(paragraph.text)), place) for end, place in paragraph.ends
        ]
        body += f"{paragraph.text}\n\n"
    stop = 0
    for text in pieces(body):
        start = body.index(text, stop)
        stop = start + len(text)
        boxes = " ".join(_packed(*line) for line in _between(ends, start, stop))
        yield Passage(source="", text=text, location=page.location, page=page.number, boxes=boxes)


def _packed(end: int, place: Place) -> str:
    """Return a line in the form that `Passage.boxes` holds."""
    page, line = place
    left, top, right, bottom = page.view.of(line)
    if left < 0 or top < 0 or right > 1 or bottom > 1:
        left, top, right, bottom = (min(1, max(0, edge)) for edge in (left, top, right, bottom))
    box = f"{round(1000 * left)},{round(1000 * top)},{round(1000 * right)},{round(1000 * bottom)}"
    return f"{end},{page.number},{box}"


def _is_doubtful(rows: list[str]) -> bool:
    """Return whether a page's unlabelled lines are a table or an invoice.

    A table of contents isn't, nor are a title block and signature lines.
    """
    pages = [int(found[1]) for found in map(_CONTENTS.fullmatch, rows) if found]
    if len(pages) > 1 and sum(a > b for a, b in pairwise(pages)) <= len(pages) / 10:
        rows = [row for row in rows if not _CONTENTS.fullmatch(row)]
    cells = [row.strip("| ").split(" | ") for row in rows]
    figures = sum(any(is_figure(_LABEL.sub("", c)) for c in row[len(row) > 1 :]) for row in cells)
    return figures > 1 or sum(len(row) > 2 and ":" not in row[0] for row in cells) > 2
