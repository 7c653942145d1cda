"""This module lays out a Word document: its styles, pages, links and tables."""

from collections.abc import Sequence
from typing import Any

import docx
from docx.enum.section import WD_ORIENT, WD_SECTION
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from taskmill.exports.cells import HEADER_COLOUR, width_of

MARK, MUTED, SOURCE, QUOTE = "Citation Mark", "Muted", "Source", "Source Quote"
CELL, SMALL_CELL = "Table Text", "Small Table Text"
UPRIGHT_INCHES, SIDEWAYS_INCHES = 6.5, 9.8  # between the margins
_FONT = "Calibri"
_GREY, _BLUE = RGBColor(0x56, 0x60, 0x72), RGBColor(0x1F, 0x38, 0x64)
_INCHES_A_LETTER = {CELL: 0.072, SMALL_CELL: 0.062}
_PADDING_INCHES = 0.17
_UNBROKEN = 16  # letters; a longer word or text may be broken
_ROOMY = 22  # letters on a line of a cell that wraps
_LONGEST_UNSPLIT_ROW = 300  # letters in a cell
_EAST_ASIAN = {"ja": "ja-JP", "ko": "ko-KR", "zh": "zh-CN"}


def element(tag: str, **attributes: object) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{key}"): str(v) for key, v in attributes.items()})


def new_document(language: str | None) -> Any:
    """Return an empty document with a memo's styles, and page numbers in its footer."""
    document: Any = docx.Document()
    styles = document.styles
    for name in (MARK, MUTED):
        styles.add_style(name, WD_STYLE_TYPE.CHARACTER).font.color.rgb = _GREY
    styles[MARK].font.size = Pt(8)
    for name in (SOURCE, QUOTE, CELL, SMALL_CELL):
        styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
    points = {  # the size, and the space before and after
        "Normal": (10.5, 0, 6),
        "Title": (18, 0, 10),
        "Heading 1": (13, 10, 3),
        "Heading 2": (11.5, 8, 2),
        "Heading 3": (10.5, 6, 2),
        "Footer": (9, 0, 0),
        SOURCE: (9, 6, 1),
        QUOTE: (9, 0, 2),
        CELL: (9.5, 2, 2),
        SMALL_CELL: (8, 2, 2),
    }
    for name, (size, before, after) in points.items():
        style, form = styles[name], styles[name].paragraph_format
        style.font.size, form.space_before, form.space_after = Pt(size), Pt(before), Pt(after)
        form.line_spacing, style.font.name = 1, _FONT
        if name.startswith(("Title", "Heading")):
            style.font.color.rgb = _BLUE
    styles[SOURCE].font.bold = styles[SOURCE].paragraph_format.keep_with_next = True
    hanging = styles[QUOTE].paragraph_format
    hanging.left_indent, hanging.first_line_indent = Inches(0.4), Inches(-0.4)
    if language:
        own = {"eastAsia": _EAST_ASIAN[language]} if language in _EAST_ASIAN else {"val": language}
        styles["Normal"].element.get_or_add_rPr().append(element("lang", **own))
    _turn(document.sections[0], sideways=False)
    footer = document.sections[0].footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    wrap(footer.add_run("1", MUTED), element("fldSimple", instr="PAGE"))
    return document


def turn_page(document: Any, *, sideways: bool) -> None:
    """Start a new page that lies on its side, or one that stands upright again."""
    section = document.add_section(WD_SECTION.NEW_PAGE)
    # The break is an empty paragraph, which must be too low to spill over to a page of its own.
    form = document.paragraphs[-1].paragraph_format
    form.space_after, form.line_spacing = Pt(0), Pt(1)
    _turn(section, sideways=sideways)


def _turn(section: Any, *, sideways: bool) -> None:
    section.orientation = WD_ORIENT.LANDSCAPE if sideways else WD_ORIENT.PORTRAIT
    sides = sorted([section.page_width, section.page_height], reverse=sideways)
    section.page_width, section.page_height = sides
    section.left_margin = section.right_margin = Inches(0.6 if sideways else 1)
    section.top_margin = section.bottom_margin = Inches(0.8)
    section.footer_distance = Inches(0.4)


def wrap(run: Any, outer: Any) -> None:
    """Put a run inside a field or a link."""
    run.element.addprevious(outer)
    outer.append(run.element)


def bookmark(run: Any, number: int, name: str) -> None:
    run.element.addprevious(element("bookmarkStart", id=number, name=name))
    run.element.addnext(element("bookmarkEnd", id=number))


def is_wide(texts: Sequence[Sequence[str]]) -> bool:
    """Return whether a table with these rows would be cramped on an upright page."""
    return sum(_needs(texts, SMALL_CELL, _ROOMY)) > UPRIGHT_INCHES


def add_table(document: Any, texts: Sequence[Sequence[str]], inches: float) -> list[list[Any]]:
    """Add an empty table that suits these rows of text, and return its cells, row by row.

    The first row is the header, and is repeated on each page.
    """
    style = CELL if sum(_needs(texts, CELL, _ROOMY)) <= inches else SMALL_CELL
    table = document.add_table(len(texts), len(texts[0]))
    table.autofit, widths = False, _widths(texts, style, inches)
    borders = element("tblBorders")
    for side in ("top", "bottom", "insideH"):
        borders.append(element(side, val="single", sz=4, color="BFC6D2"))
    table._tbl.tblPr.find(qn("w:tblLayout")).addprevious(borders)  # noqa: SLF001 - it has no API
    for column, width in zip(table.columns, widths, strict=True):
        column.width = width
    rows: list[list[Any]] = []
    style_id = document.styles[style].style_id
    for row, said in zip(table.rows, texts, strict=True):
        properties = row._tr.get_or_add_trPr()  # noqa: SLF001 - it has no API
        if max(map(len, said)) <= _LONGEST_UNSPLIT_ROW:
            properties.append(element("cantSplit"))
        if not rows:
            properties.append(element("tblHeader"))
        rows.append(list(row.cells))
        for cell, width in zip(rows[-1], widths, strict=True):
            cell.width = width
            # Setting a style by its name is slow.
            cell.paragraphs[0].paragraph_format.element.style = style_id
    for cell in rows[0]:
        shade(cell, HEADER_COLOUR)
        cell.paragraphs[0].paragraph_format.keep_with_next = True
    return rows


def shade(cell: Any, colour: str) -> None:
    cell._tc.get_or_add_tcPr().append(element("shd", val="clear", fill=colour))  # noqa: SLF001


def _needs(texts: Sequence[Sequence[str]], style: str, line: int) -> list[float]:
    """Return the inches that each column needs, if its texts wrap at `line` letters."""
    needs = []
    for header, *column in zip(*texts, strict=True):
        words = (word for text in (header, *column) for word in text.split())
        longest_word = min(max(map(width_of, words), default=1), _UNBROKEN)
        longest = max(map(width_of, column), default=0)
        letters = max(longest_word, longest if longest <= _UNBROKEN else min(longest, line))
        needs.append(letters * _INCHES_A_LETTER[style] + _PADDING_INCHES)
    return needs


def _widths(texts: Sequence[Sequence[str]], style: str, inches: float) -> list[Inches]:
    """Return each column's width. Short texts stay on one line, and long ones share the rest."""
    least, most = _needs(texts, style, 0), _needs(texts, style, 3 * _ROOMY)
    if sum(least) < inches < sum(most):
        share = (inches - sum(least)) / (sum(most) - sum(least))
        return [Inches(low + share * (high - low)) for low, high in zip(least, most, strict=True)]
    needs = least if sum(least) >= inches else most
    return [Inches(need * inches / sum(needs)) for need in needs]
