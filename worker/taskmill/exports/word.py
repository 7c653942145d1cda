"""This module exports a deliverable to Word, with native headings, tables, charts and footnotes."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_COLOR_INDEX
from docx.oxml import OxmlElement
from docx.shared import Inches, Pt
from docx.text.paragraph import Paragraph
from markdown_it.tree import SyntaxTreeNode

from taskmill.exports.footnotes import Footnotes
from taskmill.exports.markdown import origin, phrases_of
from taskmill.exports.markup import parsed
from taskmill_planner.text.strings import one_line, shorten, visible

if TYPE_CHECKING:
    from taskmill.service.views import Result

_CODE_FONT = "Consolas"
_PAGE_INCHES = 6.5
_SIDES = {
    "text-align:right": WD_ALIGN_PARAGRAPH.RIGHT,
    "text-align:center": WD_ALIGN_PARAGRAPH.CENTER,
}


def as_word(result: Result, pictures: Mapping[str, bytes]) -> bytes:
    writer = _Writer(result, pictures)
    for node in SyntaxTreeNode(parsed(result)).children:
        writer.block(node)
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


def _widths(rows: list[SyntaxTreeNode]) -> list[Inches]:
    """Return each column's width. A column of long texts gets more of the page."""
    lengths = [[len(cell.children[0].content) for cell in row.children] for row in rows]
    shares = [max(12, *column) ** 0.5 for column in zip(*lengths, strict=False)]
    return [Inches(_PAGE_INCHES * share / sum(shares)) for share in shares]


class _Writer:
    def __init__(self, result: Result, pictures: Mapping[str, bytes]) -> None:
        self.document: Any = docx.Document()
        self._pictures, self._phrases = pictures, phrases_of(result)
        self._citations = {citation.n: citation for citation in result.citations}
        self._footnotes = Footnotes(self.document)
        properties = self.document.core_properties
        properties.title, properties.author = _text(one_line(result.objective))[:200], ""
        properties.comments, properties.created = "", result.created_at
        properties.modified = result.created_at
        self.document.styles["Normal"].font.name = "Calibri"
        for section in self.document.sections:
            section.left_margin = section.right_margin = Inches(1)

    def block(self, node: SyntaxTreeNode, style: str | None = None, depth: int = 0) -> None:
        match node.type:
            case "heading":
                self._inline(self.document.add_heading(level=int(node.tag[1])), node)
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
        table = self.document.add_table(len(rows), len(rows[0].children), "Light List Accent 1")
        widths, table.autofit = _widths(rows), False
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        for row, written in zip(rows, table.rows, strict=True):
            for cell, place, width in zip(row.children, written.cells, widths, strict=False):
                place.width = width
                paragraph = place.paragraphs[0]
                paragraph.alignment = _SIDES.get(str(cell.attrs.get("style")))
                self._inline(paragraph, cell)
        first = table.rows[0]._tr  # noqa: SLF001 - python-docx can't repeat a header on each page
        first.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        self.document.add_paragraph()

    def _inline(
        self, paragraph: Paragraph, node: SyntaxTreeNode, looks: tuple[str, ...] = ()
    ) -> None:
        for child in node.children:
            following = child.next_sibling
            match child.type:
                case "citation":
                    self._cite(paragraph, child)
                case "unverified":
                    run = paragraph.add_run(f"[{child.content}]")
                    run.font.highlight_color = WD_COLOR_INDEX.YELLOW
                case "image":
                    self._picture(paragraph, child)
                case "softbreak" | "hardbreak":
                    paragraph.add_run().add_break()
                case "text" | "code_inline":
                    is_cited = following is not None and following.type == "citation"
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

    def _cite(self, paragraph: Paragraph, node: SyntaxTreeNode) -> None:
        citation, before = self._citations[int(node.content)], node.previous_sibling
        note = f"{shorten(origin(citation, self._phrases), 130)}: “{one_line(citation.quote)}”"
        follows = before is not None and before.type == "citation"
        self._footnotes.cite(paragraph, citation.n, _text(note), after_another=follows)

    def _picture(self, paragraph: Paragraph, node: SyntaxTreeNode) -> None:
        source = unquote(str(node.attrs["src"]))
        if source in self._pictures:
            paragraph.add_run().add_picture(io.BytesIO(self._pictures[source]), width=Inches(6))
        else:
            self._run(paragraph, f"[{node.content}: {source}]", ())
