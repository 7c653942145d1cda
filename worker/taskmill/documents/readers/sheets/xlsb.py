"""This module reads the looks of an XLSB file's cells. The numbers are those of [MS-XLSB]."""

import struct
import zipfile
from collections import defaultdict
from collections.abc import Iterator

from taskmill.documents.readers.gaps import Gaps
from taskmill.documents.readers.sheets.looks import EVERYWHERE, Font, Looks, Style
from taskmill.documents.readers.sheets.xlsx import Palette, read_attached, related
from taskmill.documents.readers.visibility.colours import TINY_POINTS, WHITE, Colour
from taskmill.documents.tables.grid import MOST_COLUMNS

_ROW, _SHARED_CELL, _STRING, _COLUMNS, _SHEET, _CONDITION, _BACKGROUND = 0, 7, 19, 60, 156, 461, 562
_CELLS = range(2, 12)
_FONT, _FORMAT, _FILL, _STYLE, _CELL_STYLES = 43, 44, 45, 47, 617


def read(archive: zipfile.ZipFile, looks: defaultdict[str, Looks], gaps: Gaps) -> None:
    styles, fonts = _styles(archive)
    strings = [body for kind, body in _records(archive, "xl/sharedStrings.bin") if kind == _STRING]
    rich = {at: body for at, body in enumerate(strings) if body[0] & 1}
    targets = related(archive, "xl/workbook.bin")
    for kind, body in _records(archive, "xl/workbook.bin"):
        if kind == _SHEET and not body[0]:  # it is visible
            link, end = _text(body, 8)
            path, found = targets.get(link, ""), looks[_text(body, end)[0]]
            _read_sheet(_records(archive, path), styles, fonts, rich, found)
            read_attached(archive, path, found, gaps)


def _read_sheet(
    records: Iterator[tuple[int, bytes]],
    styles: list[Style],
    fonts: list[Font],
    rich: dict[int, bytes],
    looks: Looks,
) -> None:
    row = 0
    for kind, body in records:
        if kind in _CELLS:
            column, number = struct.unpack_from("<II", body)
            looks.note(row, column, style := styles[number & 0xFFFFFF])
            if kind == _SHARED_CELL and (string := rich.get(int.from_bytes(body[8:12], "little"))):
                text, end = _text(string, 1)
                (count,) = struct.unpack_from("<I", string, end)
                starts = struct.iter_unpack("<HH", string[end + 4 : end + 4 + 4 * count])
                looks.note_fonts((row, column), style, text, [(at, fonts[n]) for at, n in starts])
        elif kind == _ROW:
            row = int.from_bytes(body[:4], "little")
            if body[11] & 0x10:
                looks.hidden_rows.add(row)
        elif kind == _COLUMNS and body[16] & 1:
            first, last = struct.unpack_from("<II", body)
            looks.hidden_columns.update(range(first, min(last + 1, MOST_COLUMNS)))
        elif kind in (_CONDITION, _BACKGROUND):
            (looks.conditional if kind == _CONDITION else looks.painted)[:] = [EVERYWHERE]


def _styles(archive: zipfile.ZipFile) -> tuple[list[Style], list[Font]]:
    palette = Palette(archive)
    codes: dict[int, str] = {}
    fonts: list[Font] = []
    fills: list[tuple[Colour | None, bool]] = []
    styles: list[Style] = []

    def colour(body: bytes, at: int) -> Colour | None:
        flags, index, tint, rgb = struct.unpack_from("<BBh3s", body, at)
        kind = {1: "indexed", 2: "rgb", 3: "theme"}.get(flags >> 1, "automatic")
        return palette.colour(kind, int.from_bytes(rgb) if kind == "rgb" else index, tint / 32767)

    for kind, body in _records(archive, "xl/styles.bin"):
        if kind == _FORMAT:
            codes[int.from_bytes(body[:2], "little")] = _text(body, 2)[0]
        elif kind == _FONT:
            twips, flags, weight = struct.unpack_from("<3H", body)
            fonts.append(
                Font(colour(body, 12), bool(flags & 8) or twips <= 20 * TINY_POINTS, weight >= 700)
            )
        elif kind == _FILL:
            fills.append(({0: WHITE, 1: colour(body, 4)}.get(body[0]), bool(body[0])))
        elif kind == _CELL_STYLES:
            styles.clear()  # those before it are named styles, which no cell refers to
        elif kind == _STYLE:
            code, font, fill = struct.unpack_from("<3H", body, 2)
            styles.append(Style(codes.get(code, code), fonts[font], *fills[fill]))
    return styles, fonts


def _records(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[int, bytes]]:
    data, at = archive.read(name) if name in archive.namelist() else b"", 0
    while at < len(data):
        kind, at = _number(data, at)
        size, at = _number(data, at)
        yield kind, data[at : at + size]
        at += size


def _number(data: bytes, at: int) -> tuple[int, int]:
    """Return a number that is stored seven bits to a byte, and the offset after it."""
    number = 0
    for shift in range(0, 28, 7):
        number |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            break
    return number, at


def _text(body: bytes, at: int) -> tuple[str, int]:
    """Return a string, and the offset after it."""
    end = at + 4 + 2 * int.from_bytes(body[at : at + 4], "little")
    return body[at + 4 : end].decode("utf-16-le", "replace"), end
