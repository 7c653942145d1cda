"""This module turns pages into passages.

Sentences and tables stay whole across columns, pages and anything that interrupts them.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse, groupby, pairwise

from taskmill.documents.extract import Extract
from taskmill.documents.layout.aligned import Found, aligned_tables, is_figure
from taskmill.documents.layout.page import Fragment, Line, Page, lines_of, merged
from taskmill.documents.layout.paragraphs import (
    UNSPACED,
    Paragraph,
    is_same_size,
    paragraphs,
    starts_an_item,
    unjustified,
)
from taskmill.documents.layout.ruled import ruled_tables
from taskmill.documents.outline import Outline
from taskmill.documents.tables.embedded import Grid
from taskmill_planner.text.sentences import sentence_spans

_MARGIN_LINES = 3
_LONGEST_HEADING = 50
_FEWEST_LINE_NUMBERS = 15
_PAGE_NUMBER = re.compile(r"\W*(?:[A-Z] ?[-–] ?)?(?:\d{1,4}|[ivx]{1,5})\W*")
_WORD = re.compile(r"[^\W\d_]+")


@dataclass(eq=False)
class _Text:
    location: str
    lines: list[str]


@dataclass
class _Table:
    locations: list[str]  # one for each row
    found: Found
    grid: Grid


def read_pages(pages: Sequence[Page]) -> Extract:
    pages = [page if page.down else replace(page, fragments=unjustified(page)) for page in pages]
    flow, running = _Flow(), _Running(pages)
    for page in pages:
        blocks, margins = _blocks(page, running)
        flow.add(page.location, blocks, [*page.filled_in, *running.unsaid(margins)])
    outline, words = Outline(), _Words(pages)
    for item in flow.items:
        if isinstance(item, _Table):
            outline.move_to(item.locations[0])
            outline.table(item.grid, locations=item.locations)
        else:
            outline.move_to(item.location)
            outline.paragraph(words.joined(item.lines))
    return outline.extract()


def _blocks(page: Page, running: "_Running") -> tuple[list[Paragraph | Found], list[str]]:
    """Return the page's paragraphs and tables in order, and its header and footer lines."""
    tables = list(ruled_tables(page))
    ruled = {fragment for table in tables for fragment in table.fragments}
    rest = _without_line_numbers([f for f in page.fragments if f not in ruled])
    tables += aligned_tables(rest)
    owner = {fragment: at for at, table in enumerate(tables) for fragment in table.fragments}
    kept = ruled.union(rest)
    blocks: list[Paragraph | Found] = []
    margins: list[str] = []
    is_marginal = running.test_for(page)
    placed: set[int] = set()
    for at, run in groupby(filter(kept.__contains__, page.fragments), owner.get):
        if at is None:
            lines = lines_of(run)
            margins += [merged(line).text for line in filter(is_marginal, lines)]
            blocks += paragraphs(list(filterfalse(is_marginal, lines)))
        elif at not in placed:
            placed.add(at)
            blocks.append(tables[at])
    return _with_captions_first(blocks), margins


def _with_captions_first(blocks: list[Paragraph | Found]) -> list[Paragraph | Found]:
    """Return the blocks with the text that stands above each table moved before that table.

    Some programs draw a table before the text that stands above it.
    """
    for table in [block for block in blocks if isinstance(block, Found)]:
        area, at = merged(table.fragments), blocks.index(table)
        above = [
            block
            for block in blocks[at:]
            if isinstance(block, Paragraph)
            and block.lines[-1].middle < area.top
            and area.left < block.lines[-1].right
            and block.lines[-1].left < (area.left + area.right) / 2
        ]
        above.sort(key=lambda paragraph: paragraph.lines[0].top)
        blocks = [*blocks[:at], *above, *(block for block in blocks[at:] if block not in above)]
    return blocks


def _without_line_numbers(fragments: list[Fragment]) -> list[Fragment]:
    """Return the fragments without the line numbers of a transcript or a bill.

    Line numbers are recognized by counting up from 1 down the left edge.
    """
    numbers = sorted((f for f in fragments if f.text.isdecimal()), key=lambda f: f.top)
    edge = min((f.left for f in fragments if not f.text.isdecimal()), default=0)
    numbers = [f for f in numbers if f.right < edge]
    counts = [f.text for f in numbers] == [str(n + 1) for n in range(len(numbers))]
    if len(numbers) < _FEWEST_LINE_NUMBERS or not counts:
        return fragments
    is_a_table = sum(is_figure(f.text) for f in fragments) > 1.5 * len(numbers)
    return fragments if is_a_table else [f for f in fragments if f not in numbers]


class _Running:
    """This class finds running headers and footers: outermost lines that recur on other pages."""

    def __init__(self, pages: Sequence[Page]) -> None:
        self._outermost = {page.location: _outermost(page) for page in pages}
        self._counts = Counter(
            key for lines in self._outermost.values() for key in self._keys(lines)
        )
        self._least = max(2, min(3, len(pages) // 2))
        self._said: set[str] = set()

    def test_for(self, page: Page) -> Callable[[Line], bool]:
        outermost, found = self._outermost[page.location], set()
        for side in (outermost[:_MARGIN_LINES], outermost[::-1][:_MARGIN_LINES]):
            for line in side:
                repeats = any(self._counts[key] >= self._least for key in self._keys([line]))
                if not repeats and not _PAGE_NUMBER.fullmatch(merged(line).text):
                    break
                found.update(line)
        return found.issuperset

    def unsaid(self, margins: list[str]) -> Iterator[str]:
        """Yield the headers and footers that haven't been yielded before, except page numbers.

        Each is kept once, because it may give a date or an invoice's number.
        """
        for text in margins:
            if text not in self._said and not _PAGE_NUMBER.fullmatch(text):
                self._said.add(text)
                yield text

    def _keys(self, lines: list[Line]) -> set[tuple[str, int]]:
        return {
            (re.sub(r"[\d\s]+", "", "".join(f.text for f in line)), round(line[0].top / 12) + near)
            for line in lines
            for near in (0, 1)
        }


def _outermost(page: Page) -> list[Line]:
    lines = lines_of(sorted(page.fragments, key=lambda fragment: fragment.top))
    del lines[_MARGIN_LINES:-_MARGIN_LINES]
    return [sorted(line, key=lambda fragment: fragment.left) for line in lines]


class _Flow:
    def __init__(self) -> None:
        self.items: list[_Text | _Table] = []
        self._open: list[tuple[_Text, Paragraph]] = []  # texts whose last sentence may go on
        self._inherited: list[_Text] = []  # the open texts that began on earlier pages
        self._table: _Table | None = None  # the table that the last page ended with

    def add(self, location: str, blocks: list[Paragraph | Found], asides: list[str]) -> None:
        self._inherited = [text for text, _ in self._open]
        for at, block in enumerate(blocks):
            if isinstance(block, Paragraph):
                self._paragraph(location, block)
                self._table = None
            elif not (at == 0 and self._continue_table(location, block)):
                self._new_table(location, block)
        self.items += [_Text(location, [text]) for text in asides]
        if any(isinstance(block, Paragraph) and len(block.lines) > 2 for block in blocks):
            self._open = [pair for pair in self._open if pair[0] not in self._inherited]

    def _paragraph(self, location: str, paragraph: Paragraph) -> None:
        text = _Text(location, [line.text for line in paragraph.lines])
        resumed = [
            earlier
            for earlier, before in self._open
            if _resumes(paragraph, before, is_new_page=earlier in self._inherited)
        ]
        self._open = [pair for pair in self._open if _is_an_aside(paragraph, pair[1])][-2:]
        if resumed and not _move_first_sentence(text, resumed[-1]):
            text = resumed[-1]
            self._inherited = [other for other in self._inherited if other is not text]
        else:
            self.items.append(text)
        if paragraph.is_open:
            self._open.append((text, paragraph))

    def _new_table(self, location: str, found: Found) -> None:
        self._table = None
        if found.lacks_header:
            rows = (" | ".join(cell.text for cell in row).rstrip("| ") for row in found.grid)
            self.items += [_Text(location, [f"| {row} |"]) for row in rows]
            return
        self._table = _Table([location] * len(found.grid), found, list(found.grid))
        self.items.append(self._table)

    def _continue_table(self, location: str, found: Found) -> bool:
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
        table.locations += [location] * len(rows[repeated:])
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
    is_in_the_margin = line.text.count(" ") < 3 and not line.shares_columns_with(before.lines[-1])
    return paragraph.is_row or is_in_the_margin or paragraph.height < 0.93 * before.height


def _move_first_sentence(text: _Text, earlier: _Text) -> bool:
    """Move the first sentence of `text` to `earlier`, and return whether any text remains.

    Only that sentence moves, so that the rest is cited by its own page.
    """
    whole = "\n".join(text.lines)
    spans = sentence_spans(whole.replace("\n", " "))
    if len(spans) < 2:
        earlier.lines += text.lines
        return False
    cut = spans[1][0]
    earlier.lines += whole[:cut].strip().split("\n")
    text.lines = whole[cut:].split("\n")
    return True


class _Words:
    """This class joins wrapped lines into one text.

    It uses the rest of the document to decide whether a hyphen at a line's end is part of its word.
    """

    def __init__(self, pages: Sequence[Page]) -> None:
        self._text = "\n".join(f.text for page in pages for f in page.fragments).lower()

    @cached_property
    def _known(self) -> set[str]:
        whole = re.sub(r"-\n\w+", "0", self._text)
        return set(re.findall(r"\w+", whole)) | set(re.findall(r"(?=\b(\w+-\w+))", whole))

    def joined(self, lines: list[str]) -> str:
        parts = lines[:1]
        for above, line in pairwise(lines):
            if above.endswith("\xad") or (above.endswith("-") and self._is_one_word(above, line)):
                parts[-1] = above[:-1]
            elif not (re.search(r"[\w/][-–/]$", above[-2:]) or UNSPACED.match(above[-1])):
                parts.append(" ")
            parts.append(line)
        return "".join(parts)

    def _is_one_word(self, above: str, line: str) -> bool:
        head, tail = re.search(r"[^\W\d_]+(?=-$)", above[-40:]), _WORD.match(line)
        if not head or not tail or (tail[0][0].isupper() and not head[0].isupper()):
            return False
        first, second = head[0].lower(), tail[0].lower()
        if f"{first}-{second}" in self._known:
            return False
        return first + second in self._known or not {first, second} <= self._known
