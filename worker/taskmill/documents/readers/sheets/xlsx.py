"""This module reads the looks of an XLSX file's cells, and what is drawn on its sheets."""

import re
import zipfile
from collections import defaultdict
from typing import Any

from lxml import etree

from taskmill.documents.readers import package
from taskmill.documents.readers.gaps import EMU_A_POINT, Gaps, is_sizeable
from taskmill.documents.readers.sheets.looks import (
    EVERYWHERE,
    STYLED_ROWS,
    Area,
    Font,
    Looks,
    Style,
)
from taskmill.documents.readers.visibility.colours import (
    BLACK,
    TINY_POINTS,
    WHITE,
    Colour,
    alike,
    colour,
    drawn_colour,
    lightened,
    local_name,
    theme_of,
)
from taskmill.documents.tables.grid import MOST_COLUMNS

_SLOTS = ("lt1", "dk1", "lt2", "dk2", *(f"accent{number}" for number in range(1, 7)))
_INDEXED = {0: BLACK, 1: WHITE, 8: BLACK, 9: WHITE, 65: WHITE}
_CELL_POINTS = 48, 15  # the usual width and height of a cell
_WATCHED = ("row", "col", "conditionalFormatting", "picture")


class Palette:
    def __init__(self, archive: zipfile.ZipFile, *, is_custom: bool = False) -> None:
        """Read the theme. `is_custom` says that the workbook redefines the indexed colours."""
        self.theme = {"lt1": WHITE, "dk1": BLACK} | theme_of(_part(archive, "xl/theme/theme1.xml"))
        self._indexed = {} if is_custom else _INDEXED

    def colour(self, kind: str, value: int, tint: float) -> Colour | None:
        """Return a colour that is given as "rgb", or by its number in the "theme" or "indexed"."""
        base: Colour | None = tuple((value & 0xFFFFFF).to_bytes(3))
        if kind == "theme":
            base = self.theme.get(_SLOTS[value]) if value < len(_SLOTS) else None
        elif kind != "rgb":
            base = self._indexed.get(value) if kind == "indexed" else None
        return lightened(base, 1 - abs(tint), max(tint, 0))

    def of(self, element: Any) -> Colour | None:
        for kind in () if element is None else ("rgb", "theme", "indexed"):
            if re.fullmatch(r"[\da-fA-F]+", value := element.get(kind, "")):
                number = int(value, 16 if kind == "rgb" else 10)
                return self.colour(kind, number, float(element.get("tint", 0)))
        return None

    def font(self, element: Any) -> Font:
        marks = {local_name(mark) for mark in element if mark.get("val", "1") in ("1", "true")}
        is_tiny = any(0 < float(s.get("val")) <= TINY_POINTS for s in element.iterfind("{*}sz"))
        given = element.find("{*}color")
        return Font(
            BLACK if given is None else self.of(given), "strike" in marks or is_tiny, "b" in marks
        )


def read(archive: zipfile.ZipFile, looks: defaultdict[str, Looks], gaps: Gaps) -> None:
    book, targets = _Book(archive), related(archive, "xl/workbook.xml")
    for sheet in _part(archive, "xl/workbook.xml").iter("{*}sheet"):
        path = next((targets.get(v, "") for key, v in sheet.items() if key.endswith("}id")), "")
        if path in archive.namelist() and sheet.get("state", "visible") == "visible":
            with archive.open(path) as xml:
                book.read_sheet(xml, looks[sheet.get("name")])
            read_attached(archive, path, looks[sheet.get("name")], gaps)


def related(archive: zipfile.ZipFile, name: str) -> dict[str, str]:
    """Return the names of the files that a file of the archive refers to, by the link's id."""
    return package.related(_part(archive, package.links_of(name)), name)


def read_attached(archive: zipfile.ZipFile, sheet: str, looks: Looks, gaps: Gaps) -> None:
    """Note a sheet's designed tables, its text boxes and its large pictures."""
    for name in related(archive, sheet).values():
        if name.startswith("xl/tables/") and name.endswith(".bin"):
            looks.conditional.append(EVERYWHERE)
        if not name.endswith(".xml") or (root := _part(archive, name)) is None:
            continue
        if root.find("{*}tableStyleInfo[@name]") is not None:
            area = _area(root.get("ref"))
            looks.painted.append(area._replace(rows=area.rows[:1]))
            looks.conditional.append(area)
        for anchor in root if local_name(root) == "wsDr" else ():
            if anchor.find("*/*/{*}cNvPr[@hidden='1']") is None:
                looks.drawn += _drawn(anchor, Palette(archive), gaps)


def _drawn(anchor: Any, palette: Palette, gaps: Gaps) -> list[str]:
    found = []
    theme = palette.theme | {"bg1": palette.theme["lt1"], "tx1": palette.theme["dk1"]}
    for shape in anchor.xpath(".//*[local-name()='sp'][not(ancestor::*[local-name()='Fallback'])]"):
        ground = drawn_colour(shape.find("{*}spPr/{*}solidFill"), theme)
        for paragraph in shape.iter("{*}p"):
            words = []
            for text in paragraph.iter("{*}t"):
                ink = drawn_colour(text.getparent().find("{*}rPr/{*}solidFill"), theme)
                if alike(ink, WHITE) and shape.find("{*}spPr/{*}noFill") is not None:
                    gaps.doubt(text.text or "")
                words.append("" if alike(ink, ground) else text.text or "")
            found.append("".join(words))
    if anchor.find(".//{*}pic") is not None and is_sizeable(*_size(anchor)):
        found.append(gaps.picture(anchor.find(".//{*}cNvPr").get("descr", "")))
    return found


def _size(anchor: Any) -> list[float]:
    for extent in anchor.iterfind(".//{*}ext[@cx]"):
        if int(extent.get("cx")):
            return [int(extent.get(side)) / EMU_A_POINT for side in ("cx", "cy")]
    return [
        usual
        * (int(anchor.findtext(f"{{*}}to/{way}", 0)) - int(anchor.findtext(f"{{*}}from/{way}", 0)))
        for way, usual in zip(("{*}col", "{*}row"), _CELL_POINTS, strict=True)
    ]


class _Book:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        root = _part(archive, "xl/styles.xml")
        listed = [colour(c.get("rgb", "")[-6:]) for c in root.iterfind(".//{*}indexedColors/*")]
        self._palette = Palette(archive, is_custom=listed[8:10] not in ([], [BLACK, WHITE]))
        codes = {f.get("numFmtId"): f.get("formatCode") for f in root.iterfind("{*}numFmts/*")}
        fonts = dict(enumerate(map(self._palette.font, root.iterfind("{*}fonts/*"))))
        fills = dict(enumerate(map(self._fill, root.iterfind("{*}fills/*"))))
        self._styles = {
            str(number): Style(
                codes.get(style.get("numFmtId"), int(style.get("numFmtId", 0))),
                fonts.get(int(style.get("fontId", 0)), Font()),
                *fills.get(int(style.get("fillId", 0)), (WHITE, False)),
            )
            for number, style in enumerate(root.iterfind("{*}cellXfs/*"))
        }
        self._hiding_rules = {
            str(number)
            for number, rule in enumerate(root.iterfind("{*}dxfs/*"))
            if rule.find("{*}numFmt[@formatCode=';;;']") is not None
            or (
                rule.find("{*}fill") is None
                and alike(self._palette.of(rule.find("{*}font/{*}color")), WHITE)
            )
        }
        name = "xl/sharedStrings.xml"
        strings = archive.read(name) if name in archive.namelist() else b""
        items = etree.fromstring(strings) if b"rPr>" in strings else ()
        self._rich = {str(at): s for at, s in enumerate(items) if s.find("{*}r") is not None}

    def read_sheet(self, xml: Any, looks: Looks) -> None:
        row = -1
        may_hide = bool(self._rich) or any(style.may_hide for style in self._styles.values())
        for _, element in etree.iterparse(xml, tag=[f"{{*}}{name}" for name in _WATCHED]):
            size = float(element.get("ht") or element.get("width") or 1)
            is_hidden = element.get("hidden") in ("1", "true") or size < 0.2
            match local_name(element):
                case "row":
                    row = int(element.get("r", row + 2)) - 1
                    if is_hidden:
                        looks.hidden_rows.add(row)
                    if row < STYLED_ROWS or may_hide:
                        self._read_row(element, row, looks)
                    element.clear()
                case "col" if is_hidden:
                    last = min(int(element.get("max")), MOST_COLUMNS)
                    looks.hidden_columns.update(range(int(element.get("min")) - 1, last))
                case "picture":
                    looks.painted.append(EVERYWHERE)
                case "conditionalFormatting":
                    hides = any(
                        rule.get("dxfId") in self._hiding_rules
                        and not _is_for_blanks_or_errors(rule)
                        for rule in element
                    )
                    areas = element.get("sqref") or element.findtext("{*}sqref", "")
                    looks.conditional += [_area(a)._replace(hides=hides) for a in areas.split()]

    def _read_row(self, cells: Any, row: int, looks: Looks) -> None:
        column, plain = -1, Style()
        for cell in cells:
            column = _column(cell.get("r")) if cell.get("r") else column + 1
            if not len(cell):
                continue
            looks.note(row, column, style := self._styles.get(cell.get("s", "0"), plain))
            kind = cell.get("t")
            rich = (
                self._rich.get(cell[-1].text)
                if kind == "s"
                else cell[-1]
                if kind == "inlineStr"
                else None
            )
            if rich is not None and (found := rich.findall("{*}r")):
                fonts = [
                    next(map(self._palette.font, r.iterfind("{*}rPr")), style.font) for r in found
                ]
                texts = [run.findtext("{*}t", "") for run in found]
                looks.note_runs((row, column), style, list(zip(texts, fonts, strict=True)))

    def _fill(self, fill: Any) -> tuple[Colour | None, bool]:
        """Return a fill's colour, and whether it paints the cell at all."""
        pattern = fill.find("{*}patternFill")
        kind = "gradient" if pattern is None else pattern.get("patternType", "none")
        if kind == "none":
            return WHITE, False
        return self._palette.of(pattern.find("{*}fgColor")) if kind == "solid" else None, True


def _is_for_blanks_or_errors(rule: Any) -> bool:
    """Return whether a conditional format applies only to zeros, blanks or errors."""
    return bool(re.search(r'ISERR|ISNA|(?:^|=)(?:0|"")$', rule.findtext("{*}formula", "")))


def _part(archive: zipfile.ZipFile, name: str) -> Any:
    return etree.fromstring(archive.read(name)) if name in archive.namelist() else None


def _area(reference: str) -> Area:
    """Return the area that a reference such as "B2:D9" names."""
    corners = re.findall(r"([A-Z]+)\$?(\d+)", reference)
    if not corners:
        return EVERYWHERE
    (left, top), (right, bottom) = corners[0], corners[-1]
    return Area(range(int(top) - 1, int(bottom)), range(_column(left), _column(right) + 1))


def _column(reference: str) -> int:
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1
