"""This module reads a workbook's number formats, and which of its cells are hidden or struck.

It is needed because calamine gives only the values. Rows and columns count from 0.
"""

import io
import posixpath
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from lxml import etree

from taskmill.documents.tables.grid import MOST_COLUMNS, MOST_ROWS, SEARCHED_ROWS

_STYLED_ROWS = SEARCHED_ROWS + 100  # later rows are never quoted
# These formats depend on the user's country, or show the value as it is.
_UNFORMATTED = (0, 14, 22, "General", "@")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass
class Looks:
    formats: dict[int, dict[int, str | int]] = field(default_factory=lambda: defaultdict(dict))
    texts: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    struck: set[tuple[int, int]] = field(default_factory=set)

    def is_unseen(self, row: int, column: int) -> bool:
        is_hidden = row in self.hidden_rows or column in self.hidden_columns
        return is_hidden or (row, column) in self.struck

    def note(self, row: int, column: int, number_format: str | int, is_struck: bool) -> None:
        if is_struck:
            self.struck.add((row, column))
        elif row < _STYLED_ROWS and number_format not in _UNFORMATTED:
            self.formats[row][column] = number_format

    def shown(self, row: int, values: Sequence[Any]) -> dict[int, str]:
        """Return the displayed text of each formatted number and date in the row, by column."""
        if row >= _STYLED_ROWS:
            return {}
        found = {}
        for column, value in enumerate(values):
            if isinstance(value, str | bool):
                continue
            if column in self.texts[row]:
                found[column] = self.texts[row][column]
            elif column in self.formats[row]:
                with suppress(Exception):  # if the format isn't understood, the raw value is used
                    found[column] = _formatted(value, self.formats[row][column])
        return found


def looks_of(data: bytes) -> defaultdict[str, Looks]:
    """Return the looks of each sheet, by the sheet's name. Nothing is found for XLSB files."""
    looks: defaultdict[str, Looks] = defaultdict(Looks)
    if not data.startswith(b"PK"):
        _xls(data, looks)
        return looks
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "content.xml" in archive.namelist():
            _ods(archive, looks)
        elif {"xl/workbook.xml", "xl/styles.xml"} <= set(archive.namelist()):
            _xlsx(archive, looks)
    return looks


def _formatted(value: Any, number_format: str | int) -> str:
    text = " ".join(_formatter().format(number_format, value).split())
    is_red_alone = isinstance(value, float | int) and value < 0 and not {*"-−(▲△"} & {*text}
    return f"-{text}" if is_red_alone and text.strip("0.,") else text


@cache
def _formatter() -> Any:
    from ssf import SSF

    return SSF(errors="raise", locale_support=False)


def _xlsx(archive: zipfile.ZipFile, looks: defaultdict[str, Looks]) -> None:
    book, links, styles = (
        etree.fromstring(archive.read(f"xl/{name}"))
        for name in ("workbook.xml", "_rels/workbook.xml.rels", "styles.xml")
    )
    codes = {f.get("numFmtId"): f.get("formatCode") for f in styles.iterfind("{*}numFmts/*")}
    struck_fonts = {
        str(number)
        for number, font in enumerate(styles.iterfind("{*}fonts/*"))
        if any(mark.get("val", "1") in ("1", "true") for mark in font.iterfind("{*}strike"))
    }
    by_style = {
        str(number): (
            codes.get(style.get("numFmtId"), int(style.get("numFmtId", 0))),
            style.get("fontId") in struck_fonts,
        )
        for number, style in enumerate(styles.iterfind("{*}cellXfs/*"))
    }
    targets = {link.get("Id"): link.get("Target") for link in links}
    for sheet in book.iter("{*}sheet"):
        target = next((targets.get(v) for key, v in sheet.items() if key.endswith("}id")), None)
        if (path := posixpath.join("xl", target or "").lstrip("/")) in archive.namelist():
            with archive.open(path) as xml:
                _xlsx_sheet(xml, by_style, looks[sheet.get("name")])


def _xlsx_sheet(xml: Any, by_style: dict[str, tuple[str | int, bool]], looks: Looks) -> None:
    row, has_struck = -1, any(is_struck for _, is_struck in by_style.values())
    for _, element in etree.iterparse(xml, tag=("{*}row", "{*}col")):
        is_hidden = element.get("hidden") in ("1", "true")
        if element.tag.endswith("col"):
            if is_hidden:
                last = min(int(element.get("max")), MOST_COLUMNS)
                looks.hidden_columns.update(range(int(element.get("min")) - 1, last))
            continue
        row, column = int(element.get("r", row + 2)) - 1, -1
        if is_hidden:
            looks.hidden_rows.add(row)
        for cell in element if row < _STYLED_ROWS or has_struck else ():
            column = _column(cell.get("r")) if cell.get("r") else column + 1
            looks.note(row, column, *by_style.get(cell.get("s", "0"), (0, False)))
        element.clear()


def _column(reference: str) -> int:
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def _xls(data: bytes, looks: defaultdict[str, Looks]) -> None:
    import xlrd

    book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    for sheet in book.sheets():
        found = looks[sheet.name]
        found.hidden_rows = {at for at, info in sheet.rowinfo_map.items() if info.hidden}
        found.hidden_columns = {at for at, info in sheet.colinfo_map.items() if info.hidden}
        for row in range(sheet.nrows):
            for column in range(sheet.row_len(row)):
                style = book.xf_list[sheet.cell_xf_index(row, column)]
                key = style.format_key
                code = key if key in _UNFORMATTED else book.format_map[key].format_str or key
                found.note(row, column, code, book.font_list[style.font_index].struck_out)


def _ods(archive: zipfile.ZipFile, looks: defaultdict[str, Looks]) -> None:
    """Fill in `looks` from an ODS file, which stores each cell's text beside its value."""
    root = etree.fromstring(archive.read("content.xml"))
    struck = root.xpath(
        "//*[*/@*[local-name()='text-line-through-style'] != 'none']/@*[local-name()='name']"
    )
    for sheet in root.iter(f"{_TABLE}table"):
        found = looks[sheet.get(f"{_TABLE}name")]
        for columns, element in _repeated(sheet.iter(f"{_TABLE}table-column"), "columns"):
            if element.get(f"{_TABLE}visibility", "visible") != "visible":
                found.hidden_columns.update(columns)
        for rows, element in _repeated(sheet.iter(f"{_TABLE}table-row"), "rows"):
            if element.get(f"{_TABLE}visibility", "visible") != "visible":
                found.hidden_rows.update(rows)
            for columns, cell in _repeated(element, "columns"):
                text = " ".join("".join(p.itertext()) for p in cell.iterfind("{*}p"))
                for row in rows[:_STYLED_ROWS] if text else ():
                    found.texts[row].update(dict.fromkeys(columns[:MOST_COLUMNS], text))
                    if cell.get(f"{_TABLE}style-name") in struck:
                        found.struck.update((row, column) for column in columns[:MOST_COLUMNS])


def _repeated(elements: Any, what: str) -> list[tuple[range, Any]]:
    """Pair each element with the range of rows or columns that it stands for."""
    found, start = [], 0
    for element in elements:
        end = start + min(int(element.get(f"{_TABLE}number-{what}-repeated", 1)), MOST_ROWS)
        found.append((range(start, end), element))
        start = end
    return found
