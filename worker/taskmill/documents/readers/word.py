"""Word documents, as they read with tracked changes accepted."""

import io
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from taskmill.documents.decoding import Unreadable
from taskmill.documents.readers import office
from taskmill.documents.readers.extract import Extract
from taskmill.documents.readers.outline import Outline

_PARAGRAPH, _TABLE, _ROW, _CELL, _TEXT = map(qn, ("w:p", "w:tbl", "w:tr", "w:tc", "w:t"))
_SIGNS: dict[str, str] = {qn("w:noBreakHyphen"): "-"} | dict.fromkeys(
    map(qn, ("w:tab", "w:br", "w:cr", "w:p")), " "
)
# A text box is stored twice, the second time as a fallback for old readers.
_UNSEEN = {
    *map(qn, ("w:del", "w:moveFrom", "w:pPr")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_MARGINS = {
    "footnotes": "Footnotes",
    "endnotes": "Endnotes",
    "header": "Page header",
    "footer": "Page footer",
}
_WIDEST_SPAN = 100


def read(data: bytes) -> Extract:
    office.refuse_encrypted(data)
    if office.is_compound(data):
        raise Unreadable("it is in Word's old format; save it as DOCX")
    document = docx.Document(io.BytesIO(data))
    levels = {style.style_id: _level(style) for style in document.styles}
    outline = Outline()
    for block in _within(document.element.body, _PARAGRAPH, _TABLE):
        if block.tag == _TABLE:
            _table(block, outline)
        elif (level := levels.get(_property(block, "w:pPr", "w:pStyle") or "")) is not None:
            outline.heading(level, _text(block))
        else:
            outline.paragraph(_text(block))
    _margins(document, outline)
    extract = outline.extract()
    if not extract.passages and len(document.inline_shapes):
        raise Unreadable("it holds only pictures, with no text to read; run OCR on it first")
    return extract


def _level(style: Any) -> int | None:
    """Word stores its own styles under their English names, whatever its language."""
    for _ in range(10):  # a style can be based on itself
        if style is None:
            break
        if match := re.fullmatch(r"title|heading (\d)", style.name or "", re.IGNORECASE):
            return int(match[1] or 0)
        style = getattr(style, "base_style", None)
    return None


def _within(element: Any, *tags: str) -> Iterator[Any]:
    """The outermost elements with those tags, through wrappers such as form fields."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in _UNSEEN:
            yield from _within(child, *tags)


def _text(element: Any) -> str:
    if element.tag == _TEXT:
        return str(element.text or "")
    inner = "".join(_text(child) for child in element if child.tag not in _UNSEEN)
    if inner[:1].isdigit() and _property(element, "w:rPr", "w:vertAlign") == "superscript":
        return f"^{inner}"  # or 10 with a raised 6 would read as 106
    return _SIGNS.get(element.tag, "") + inner + (" " if element.tag == _PARAGRAPH else "")


def _property(element: Any, group: str, name: str) -> str | None:
    found = element.find(f"{qn(group)}/{qn(name)}")
    return None if found is None else str(found.get(qn("w:val"), ""))


def _table(table: Any, outline: Outline) -> None:
    found = list(_within(table, _ROW))
    rows: list[list[str]] = []
    for row in found:
        cells = [""] * min(int(_property(row, "w:trPr", "w:gridBefore") or 0), _WIDEST_SPAN)
        for cell in _within(row, _CELL):
            continued = rows and _property(cell, "w:tcPr", "w:vMerge") in ("", "continue")
            text = "".join(rows[-1][len(cells) : len(cells) + 1]) if continued else _text(cell)
            cells += [text] * min(int(_property(cell, "w:tcPr", "w:gridSpan") or 1), _WIDEST_SPAN)
        rows.append(cells)
    if all(len(cells) < 2 for cells in rows):  # a box around some text
        for paragraph in _within(table, _PARAGRAPH):
            outline.paragraph(_text(paragraph))
        return
    marked = sum(_property(row, "w:trPr", "w:tblHeader") in ("", "1", "true") for row in found)
    outline.table(rows, marked if 0 < marked < len(rows) else None)


def _margins(document: Any, outline: Outline) -> None:
    for kind, title in _MARGINS.items():
        related = (r for r in document.part.rels.values() if r.reltype.endswith(f"/{kind}"))
        parts = [parse_xml(relation.target_part.blob) for relation in related]
        texts = [_text(p).strip() for part in parts for p in _within(part, _PARAGRAPH)]
        if any(texts):
            outline.heading(0, title)
        for text in dict.fromkeys(texts):
            outline.paragraph(text)
