"""This module reads the looks of an ODS file's cells. Each stores its text beside its value."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

from lxml import etree

from taskmill.documents.readers.gaps import Gaps
from taskmill.documents.readers.sheets.looks import STYLED_ROWS, Area, Font, Looks, Style
from taskmill.documents.readers.visibility import odf
from taskmill.documents.tables.grid import MOST_COLUMNS, MOST_ROWS

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_STYLE_NAME = f"{_TABLE}style-name"
_UNSEEN = Style(font=Font(is_unseen=True))


def read(archive: zipfile.ZipFile, looks: defaultdict[str, Looks], gaps: Gaps) -> None:
    names = {"content.xml", "styles.xml"} & set(archive.namelist())
    parts = {name: etree.fromstring(archive.read(name)) for name in names}
    root, document = parts["content.xml"], odf.Document(parts)
    struck = root.xpath(
        "//*[*/@*[local-name()='text-line-through-style'] != 'none']/@*[local-name()='name']"
    )
    for sheet in root.iter(f"{_TABLE}table"):
        found = looks[sheet.get(f"{_TABLE}name")]
        usual: dict[int, str] = {}  # the style of each column's cells
        for columns, element in _repeated(sheet.iter(f"{_TABLE}table-column"), "columns"):
            if element.get(f"{_TABLE}visibility", "visible") != "visible":
                found.hidden_columns.update(columns)
            style = element.get(f"{_TABLE}default-cell-style-name", "")
            usual |= dict.fromkeys(columns[:MOST_COLUMNS], style)
        for rows, element in _repeated(sheet.iter(f"{_TABLE}table-row"), "rows"):
            if element.get(f"{_TABLE}visibility", "visible") != "visible":
                found.hidden_rows.update(rows)
            for columns, cell in _repeated(element, "columns"):
                if cell.find("{*}p") is not None:
                    cell.set(_STYLE_NAME, cell.get(_STYLE_NAME, usual.get(columns[0], "")))
                    written, text = _text(cell), _visible_text(cell, document, gaps)
                    is_zero = not written and odf.attributes(cell).get("value") == "0"
                    is_unseen = not (text.strip() or is_zero) or cell.get(_STYLE_NAME) in struck
                    area = Area(rows[:STYLED_ROWS], columns[:MOST_COLUMNS], is_unseen)
                    _note(found, area, text, written)
        found.drawn += _drawn(sheet, document, gaps)


def _note(looks: Looks, area: Area, text: str, written: str) -> None:
    for row, column in product(area.rows, area.columns):
        looks.texts[row][column] = text
        if area.hides:
            looks.hiding[row, column] = _UNSEEN
        elif text != written:
            looks.hiding[row, column], looks.visible[row, column] = Style(), text


def _drawn(sheet: Any, document: odf.Document, gaps: Gaps) -> Iterator[str]:
    for shape in sheet.iter("{*}frame", "{*}custom-shape"):
        for holder in (shape, *shape.iterfind("{*}text-box")):
            yield _visible_text(holder, document, gaps)
        if shape.find("{*}object") is None:  # a chart shows cells, which are read
            yield odf.picture_note(shape, gaps)


def _visible_text(holder: Any, document: odf.Document, gaps: Gaps) -> str:
    for paragraph in holder.iterfind("{*}p"):
        document.remove_unseen_text(paragraph, gaps)
    return _text(holder)


def _text(cell: Any) -> str:
    return " ".join("".join(paragraph.itertext()) for paragraph in cell.iterfind("{*}p"))


def _repeated(elements: Any, what: str) -> list[tuple[range, Any]]:
    """Pair each element with the range of rows or columns that it stands for."""
    found, start = [], 0
    for element in elements:
        end = start + min(int(element.get(f"{_TABLE}number-{what}-repeated", 1)), MOST_ROWS)
        found.append((range(start, end), element))
        start = end
    return found
