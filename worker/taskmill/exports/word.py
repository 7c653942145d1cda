"""This module exports a memo to Word: its text, its table, and then its evidence on a new page."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, takewhile
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_COLOR_INDEX
from docx.shared import Inches, Pt
from docx.text.paragraph import Paragraph
from markdown_it.tree import SyntaxTreeNode

from taskmill.exports import word_layout as layout
from taskmill.exports.cells import COLOURS
from taskmill.exports.citations import location, origin, quoted
from taskmill.exports.markup import parsed
from taskmill.exports.memo import Excerpt, Memo
from taskmill_planner.text.strings import one_line, visible

if TYPE_CHECKING:
    from taskmill.service.views import Result

_CODE_FONT = "Consolas"
_REMARK_LETTERS = 18  # a remark's column has room for this many letters a line
_SIDES = {
    "text-align:right": WD_ALIGN_PARAGRAPH.RIGHT,
    "text-align:center": WD_ALIGN_PARAGRAPH.CENTER,
}


def as_word(memo: Memo, pictures: Mapping[str, bytes]) -> bytes:
    writer = _Writer(memo, pictures)
    writer.document.add_heading(_text(memo.title), level=0)
    writer.report(memo.text, top_level=1)
    if memo.table:
        writer.result_table(memo.table)
    writer.evidence()
    writer.document.save(file := io.BytesIO())
    return _undated(file)


def _undated(file: io.BytesIO) -> bytes:
    """Return the document with the timestamps in its ZIP archive reset.

    The same report then gives the same bytes, and saving it again replaces nothing.
    """
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(zipfile.ZipInfo(name), old.read(name), zipfile.ZIP_DEFLATED)
    return out.getvalue()


def _text(text: str) -> str:
    """Return the text without the characters that XML can't hold."""
    return visible(text).replace("\ufffe", "").replace("\uffff", "")


def _ranges(numbers: Iterable[int]) -> Iterator[tuple[int, str]]:
    """Yield the numbers in order, each with its label. Three or more in a row are one range."""
    for _, group in groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in group]
        yield from [(run[0], f"{run[0]}–{run[-1]}")] if run[2:] else ((n, str(n)) for n in run)


def _is_a_mark(node: SyntaxTreeNode | None) -> bool:
    return node is not None and node.type == "citation"


def _following(node: SyntaxTreeNode | None) -> Iterator[SyntaxTreeNode]:
    while node is not None:
        yield node
        node = node.next_sibling


class _Writer:
    def __init__(self, memo: Memo, pictures: Mapping[str, bytes]) -> None:
        self.document: Any = layout.new_document(memo.text.language)
        self._memo, self._pictures = memo, pictures
        self._levels: dict[str, int] = {}  # of the headings, by their tags
        self._is_sideways = False
        properties = self.document.core_properties
        properties.title, properties.author = _text(memo.title)[:200], ""
        properties.comments = properties.last_modified_by = ""
        properties.created = properties.modified = memo.text.created_at

    def report(self, part: Result, top_level: int) -> None:
        tree = SyntaxTreeNode(parsed(part))
        tags = sorted({node.tag for node in tree.walk() if node.type == "heading"})
        self._levels = {tag: level for level, tag in enumerate(tags, top_level)}
        for node in tree.children:
            self.block(node)

    def result_table(self, table: Excerpt) -> None:
        sized = (
            [max(e.text, e.remark[:_REMARK_LETTERS], key=len) for e in row] for row in table.rows
        )
        texts = [table.header, *sized]
        if layout.is_wide(texts):
            layout.turn_page(self.document, sideways=True)
            self._is_sideways = True
        self.document.add_heading(self._memo.phrases.table, level=1)
        caption = self.document.add_paragraph()
        caption.add_run(table.caption, layout.MUTED)
        caption.paragraph_format.keep_with_next = True
        inches = layout.SIDEWAYS_INCHES if self._is_sideways else layout.UPRIGHT_INCHES
        header, *rows = layout.add_table(self.document, texts, inches)
        for place, name in zip(header, table.header, strict=True):
            place.paragraphs[0].add_run(_text(name)).bold = True
        for places, entries in zip(rows, table.rows, strict=True):
            for place, entry in zip(places, entries, strict=True):
                paragraph = place.paragraphs[0]
                paragraph.add_run(_text(entry.text), layout.MUTED if entry.is_absent else None)
                if entry.remark:
                    remark = paragraph.add_run("\n" * bool(entry.text) + _text(entry.remark))
                    remark.italic, remark.font.size = True, Pt(7.5)
                if entry.standing:
                    layout.shade(place, COLOURS[entry.standing])
        for places in (header, *rows):
            for place, is_numeric in zip(places, table.numeric, strict=True):
                place.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT if is_numeric else None

    def evidence(self) -> None:
        """Write how the claims fared, and each quote under its source."""
        memo = self._memo
        if not memo.citations:
            self.report(memo.checks, top_level=1)
            return
        if self._is_sideways:
            layout.turn_page(self.document, sideways=False)
        first = len(self.document.paragraphs)
        self.report(memo.checks, top_level=1)
        self.document.add_heading(memo.phrases.sources, level=1)
        self.document.paragraphs[first].paragraph_format.page_break_before = not self._is_sideways
        names, last = memo.text.short_names, ""
        for citation in memo.citations:
            if (source := origin(citation, names, memo.phrases, placed=False)) != last:
                self.document.add_paragraph(_text(last := source), layout.SOURCE)
            paragraph = self.document.add_paragraph(style=layout.QUOTE)
            number = paragraph.add_run(f"[{citation.n}]\t", layout.MUTED)
            layout.bookmark(number, citation.n, f"source{citation.n}")
            paragraph.add_run(_text(quoted(citation, names, memo.phrases)))
            if place := location(citation):
                paragraph.add_run(_text(f" ({one_line(place)})"), layout.MUTED)
            if not citation.verified:
                paragraph.add_run(" ")
                self._doubt(paragraph)

    def block(self, node: SyntaxTreeNode, style: str | None = None, depth: int = 0) -> None:
        match node.type:
            case "heading":
                self._inline(self.document.add_heading(level=self._levels[node.tag]), node)
            case "paragraph":
                self._inline(self.document.add_paragraph(style=style), node)
            case "bullet_list" | "ordered_list":
                self._list(node, depth)
            case "blockquote":
                for child in node.children:
                    self.block(child, "Quote", depth)
            case "table":
                self._table(node)
            case "fence" | "code_block":
                run = self.document.add_paragraph().add_run(_text(node.content.rstrip("\n")))
                run.font.name, run.font.size = _CODE_FONT, Pt(9)

    def _list(self, node: SyntaxTreeNode, depth: int) -> None:
        level = f" {min(depth + 1, 3)}" if depth else ""
        is_ordered = node.type == "ordered_list"
        style = f"List {'Number' if is_ordered else 'Bullet'}{level}"
        numbering = (
            self._fresh_numbering(style, int(node.attrs.get("start", 1))) if is_ordered else 0
        )
        for item in node.children:
            for at, child in enumerate(item.children):
                if at or child.type != "paragraph":
                    self.block(child, f"List Continue{level}", depth + 1)
                    continue
                paragraph = self.document.add_paragraph(style=style)
                if is_ordered:
                    properties = paragraph.paragraph_format.element.get_or_add_pPr()
                    properties.get_or_add_numPr().get_or_add_numId().val = numbering
                self._inline(paragraph, child)

    def _fresh_numbering(self, style: str, start: int) -> int:
        """Return a new numbering id for a list, so that it doesn't count on from the list
        before."""
        lists = self.document.part.numbering_part.element
        shared = lists.num_having_numId(self.document.styles[style].element.pPr.numPr.numId.val)
        own = lists.add_num(shared.abstractNumId.val)
        own.add_lvlOverride(0).add_startOverride(start)
        return int(own.numId)

    def _table(self, node: SyntaxTreeNode) -> None:
        rows = [row for part in node.children for row in part.children]
        texts = [[cell.children[0].content for cell in row.children] for row in rows]
        written = layout.add_table(self.document, texts, layout.UPRIGHT_INCHES)
        for row, places in zip(rows, written, strict=True):
            for cell, place in zip(row.children, places, strict=True):
                paragraph = place.paragraphs[0]
                paragraph.alignment = _SIDES.get(str(cell.attrs.get("style")))
                self._inline(paragraph, cell, ("strong",) if cell.type == "th" else ())
        gap = self.document.add_paragraph().paragraph_format
        gap.space_after, gap.line_spacing = Pt(0), Pt(8)

    def _inline(
        self, paragraph: Paragraph, node: SyntaxTreeNode, looks: tuple[str, ...] = ()
    ) -> None:
        for child in node.children:
            match child.type:
                case "citation":
                    if not _is_a_mark(child.previous_sibling):
                        self._cite(paragraph, takewhile(_is_a_mark, _following(child)))
                case "unverified":
                    self._doubt(paragraph)
                case "image":
                    self._picture(paragraph, child)
                case "softbreak" | "hardbreak":
                    paragraph.add_run().add_break()
                case "text" | "code_inline":
                    is_cited = _is_a_mark(child.next_sibling)
                    said = child.content.rstrip(" ") if is_cited else child.content
                    self._run(paragraph, said, (*looks, child.type))
                case _:
                    self._inline(paragraph, child, (*looks, child.type))
                    self._address(paragraph, child)

    def _run(self, paragraph: Paragraph, text: str, looks: tuple[str, ...]) -> None:
        run = paragraph.add_run(_text(text))
        run.bold, run.italic = "strong" in looks or None, "em" in looks or None
        run.font.strike = "s" in looks or None
        if "code_inline" in looks:
            run.font.name = _CODE_FONT

    def _address(self, paragraph: Paragraph, node: SyntaxTreeNode) -> None:
        """Write a link's address after its text, so that the text can't hide where it leads."""
        if node.type == "link" and node.markup != "autolink":
            self._run(paragraph, f" ({node.attrs['href']})", ())

    def _cite(self, paragraph: Paragraph, marks: Iterable[SyntaxTreeNode]) -> None:
        """Write citations as [1–3, 7], on the line, so that none looks like an exponent."""
        for at, (number, label) in enumerate(_ranges(int(mark.content) for mark in marks)):
            paragraph.add_run(",\u00a0" if at else "\u00a0[", layout.MARK)
            link = layout.element("hyperlink", anchor=f"source{number}")
            layout.wrap(paragraph.add_run(label, layout.MARK), link)
        paragraph.add_run("]", layout.MARK)

    def _doubt(self, paragraph: Paragraph) -> None:
        run = paragraph.add_run(f"[{self._memo.phrases.unverified}]")
        run.font.highlight_color = WD_COLOR_INDEX.YELLOW

    def _picture(self, paragraph: Paragraph, node: SyntaxTreeNode) -> None:
        source = unquote(str(node.attrs["src"]))
        if source in self._pictures:
            paragraph.add_run().add_picture(io.BytesIO(self._pictures[source]), width=Inches(6))
        else:
            self._run(paragraph, f"[{node.content}: {source}]", ())
