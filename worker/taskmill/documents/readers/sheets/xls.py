"""This module reads the looks of an XLS file's cells."""

import io
import re
from collections import defaultdict
from functools import cache

from taskmill.documents.readers.gaps import Gaps
from taskmill.documents.readers.sheets.looks import EVERYWHERE, UNFORMATTED, Font, Looks, Style
from taskmill.documents.readers.visibility.colours import TINY_POINTS, WHITE

# xlrd skips these records of [MS-XLS], so they are found by their first bytes.
_CONDITION = re.compile(rb"\xb1\x01..[\x01\x02][\0-\x08]", re.DOTALL)
_TEXT_BOX = re.compile(rb"\x5d\0..\x15\0\x12\0\x06\0", re.DOTALL)
_PICTURE = re.compile(rb"[\x1a-\x1f]\xf0(....)(?=.{17}(?:\x89PNG|\xff\xd8\xff))", re.DOTALL)
_LARGEST_LOGO_BYTES = 30_000


def read(data: bytes, looks: defaultdict[str, Looks], gaps: Gaps) -> None:
    import xlrd

    book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    fonts = [
        Font(
            book.colour_map.get(f.colour_index),
            bool(f.struck_out) or 0 < f.height <= 20 * TINY_POINTS,
            f.weight >= 700,
        )
        for f in book.font_list
    ]

    @cache
    def style(number: int) -> Style:
        given = book.xf_list[number]
        key, ground = given.format_key, given.background
        code = key if key in UNFORMATTED else book.format_map[key].format_str or key
        fill = {0: WHITE, 1: book.colour_map.get(ground.pattern_colour_index)}.get(
            ground.fill_pattern
        )
        return Style(code, fonts[given.font_index], fill, bool(ground.fill_pattern))

    conditional = [EVERYWHERE] if _CONDITION.search(data) else []
    for sheet in book.sheets():
        found = looks[sheet.name]
        found.conditional = conditional
        found.hidden_rows = {at for at, info in sheet.rowinfo_map.items() if info.hidden}
        found.hidden_columns = {at for at, info in sheet.colinfo_map.items() if info.hidden}
        for row in range(sheet.nrows):
            for column in range(sheet.row_len(row)):
                found.note(row, column, style(sheet.cell_xf_index(row, column)))
        for place, runs in sheet.rich_text_runlist_map.items():
            starts = [(at, fonts[number]) for at, number in runs if number < len(fonts)]
            found.note_fonts(
                place, style(sheet.cell_xf_index(*place)), sheet.cell_value(*place), starts
            )
    sizes = (int.from_bytes(size, "little") for size in _PICTURE.findall(data))
    if _TEXT_BOX.search(data) or any(size > _LARGEST_LOGO_BYTES for size in sizes):
        gaps.problems.append("its text boxes or pictures weren't read; save it as XLSX")
