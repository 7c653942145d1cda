"""This module reads pages by position, as prose, tables, and lines laid out as on the page.

Sentences and tables stay whole across columns, pages and anything that interrupts them.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from taskmill.documents.extract import Extract
from taskmill.documents.layout.aligned import with_tables
from taskmill.documents.layout.cells import in_cells, is_figure
from taskmill.documents.layout.columns import columns
from taskmill.documents.layout.margins import Margins, without_line_numbers
from taskmill.documents.layout.page import (
    BOXED,
    Fragment,
    Line,
    Page,
    joined_rules,
    lines_of,
    merged,
)
from taskmill.documents.layout.paragraphs import (
    UNSPACED,
    Paragraph,
    is_same_size,
    paragraphs,
    starts_an_item,
)
from taskmill.documents.layout.ruled import Found, ruled_tables
from taskmill.documents.layout.writer import Table, Text, written
from taskmill.documents.tables.embedded import Grid

_LONGEST_HEADING = 50


def read_pages(pages: Sequence[Page]) -> Extract:
    """Return the pages' passages and tables, and as its pictures the pages of doubtful layout."""
    parted = [_parted(page) for page in pages]
    flow, margins = _Flow(), Margins([lines for lines, _, _ in parted])
    for page, (lines, boxed, sideways) in zip(pages, parted, strict=True):
        own, asides = margins.split(lines)
        notes = [*(merged(line, " | ") for line in in_cells(asides, ())), *sideways]
        flow.add(page, list(_blocks(page, own, boxed)), notes)
    return written(flow.items, pages)


def _parted(page: Page) -> tuple[list[Line], dict[Fragment, Found], list[Fragment]]:
    """Return the page's lines, its boxed tables, and the sideways text outside those.

    Among the lines, a thin fragment through its first row stands for each boxed table.
    """
    boxed, taken = {}, set()
    for table, inside in ruled_tables(page):
        row = table.places[0]
        boxed[row._replace(text=BOXED, top=row.middle, bottom=row.middle + 0.1)] = table
        taken.update(inside)
    rest = without_line_numbers(
        [f for f in page.fragments if f not in taken] if taken else page.fragments
    )
    sideways = [f for line in lines_of(page.sideways) for f in line if f not in taken]
    return lines_of([*boxed, *rest]), boxed, sideways


def _blocks(
    page: Page, lines: list[Line], boxed: dict[Fragment, Found]
) -> Iterator[Paragraph | Found]:
    """Yield the page's paragraphs and tables in the order of reading."""
    across = joined_rules(page.across, near=0.5)
    for column in columns(lines, across):
        for has_tables, run in groupby(column, lambda line: not boxed.keys().isdisjoint(line)):
            part = list(run)
            if has_tables:
                yield from (boxed[f] for line in part for f in line if f in boxed)
                part = lines_of(f for line in part for f in line if f not in boxed)
            prose: list[Line] = []
            for item in with_tables(in_cells(part, page.down), across):
                if isinstance(item, Found):
                    yield from paragraphs(prose)
                    yield item
                    prose = []
                else:
                    prose.append(item)
            yield from paragraphs(prose)


class _Flow:
    def __init__(self) -> None:
        self.items: list[Text | Table] = []
        self._open: list[tuple[Text, Paragraph]] = []  # texts whose last sentence may go on
        self._inherited: list[Text] = []  # the open texts that began on earlier pages
        self._table: Table | None = None  # the table that the last page ended with

    def add(self, page: Page, blocks: list[Paragraph | Found], asides: list[Fragment]) -> None:
        self._inherited = [text for text, _ in self._open]
        for at, block in enumerate(blocks):
            if isinstance(block, Paragraph):
                self._paragraph(page, block)
                self._table = None
            elif not (at == 0 and self._continue_table(page, block)):
                self._table = Table(block, list(block.grid), [(page, p) for p in block.places])
                self.items.append(self._table)
        self.items += [Text([(page, line)]) for line in asides]
        if any(isinstance(block, Paragraph) and len(block.lines) > 2 for block in blocks):
            self._open = [pair for pair in self._open if pair[0] not in self._inherited]

    def _paragraph(self, page: Page, paragraph: Paragraph) -> None:
        resumed = [
            earlier
            for earlier, before in self._open
            if _resumes(paragraph, before, is_new_page=earlier in self._inherited)
        ]
        self._open = [pair for pair in self._open if _is_an_aside(paragraph, pair[1])][-2:]
        if resumed:
            text = resumed[-1]
            self._inherited = [other for other in self._inherited if other is not text]
        else:
            self.items.append(text := Text([], paragraph.is_row))
        text.lines += [(page, line) for line in paragraph.lines]
        if paragraph.is_open:
            self._open.append((text, paragraph))

    def _continue_table(self, page: Page, found: Found) -> bool:
        table = self._table
        if table is None or len(table.found.columns) != len(found.columns):
            return False
        pairs = zip(table.found.columns, found.columns, strict=True)
        if not all(a[0] < b[1] and b[0] < a[1] for a, b in pairs):
            return False
        rows = found.grid
        repeated = _repeated_rows(rows, table.grid)
        has_figures = [any(is_figure(c.text) for c in row) for row in (rows[0], table.grid[-1])]
        is_headed = rows[0][-1].is_header or has_figures == [False, True]
        if is_headed and not repeated:
            return False
        table.grid += rows[repeated:]
        table.places += [(page, place) for place in found.places[repeated:]]
        return True


def _repeated_rows(rows: Grid, earlier: Grid) -> int:
    for count, (row, other) in enumerate(zip(rows, earlier, strict=False)):
        if [cell.text for cell in row] != [cell.text for cell in other]:
            return count
    return 0


def _resumes(paragraph: Paragraph, before: Paragraph, *, is_new_page: bool) -> bool:
    """Return whether the paragraph continues the sentence that `before` left open.

    It may do so on a new page, in a new column or after a gap.
    """
    first, last = paragraph.lines[0], before.lines[-1]
    if (
        paragraph.is_row
        or starts_an_item(first, last)
        or not is_same_size(first.height, last.height)
    ):
        return False
    if first.text[0].islower():
        return True
    if len(before.lines) == 1 and len(last.text) < _LONGEST_HEADING:
        return False
    is_new_column = first.bottom < last.top and first.left > last.left
    ends_in_mid_phrase = last.text.split()[-1][0].islower() or UNSPACED.match(last.text[-1])
    widest = max(line.right - line.left for line in (*before.lines, *paragraph.lines))
    is_full = last.right - last.left > 0.8 * widest and len(before.lines) + len(paragraph.lines) > 2
    return (is_new_page or is_new_column) and bool(ends_in_mid_phrase or is_full)


def _is_an_aside(paragraph: Paragraph, before: Paragraph) -> bool:
    """Return whether the paragraph is a footnote, a caption or a stamp in the margin.

    An open sentence may continue after such a paragraph.
    """
    line = paragraph.lines[0]
    if paragraph.is_row:  # one that follows closely may hold some of the sentence
        return abs(line.top - before.lines[-1].bottom) > 0.7 * line.height
    is_in_the_margin = line.text.count(" ") < 3 and not line.shares_columns_with(before.lines[-1])
    return is_in_the_margin or paragraph.height < 0.93 * before.height
