"""This module reads each sheet of a workbook as a table.

A cell is quoted as it is shown, and SQL gets its value.
"""

import io
import re
import unicodedata
import zipfile
from datetime import datetime
from itertools import takewhile
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from taskmill.documents.decoding import Unreadable
from taskmill.documents.extract import Extract, joined
from taskmill.documents.kinds import File
from taskmill.documents.outline import Outline
from taskmill.documents.readers.gaps import Gaps
from taskmill.documents.readers.sheets import looks_of
from taskmill.documents.readers.sheets.looks import Looks
from taskmill.documents.readers.sheets.rich_cells import as_they_read
from taskmill.documents.tables.columns import Habits
from taskmill.documents.tables.grid import numbered, read_sheet
from taskmill_planner.text.strings import clean

_UNCOMPUTED = re.compile(rb'(?<!t="str")><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_BYTES_CHECKED = 10_000_000


def read(file: File) -> Extract:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data := as_they_read(file.data)))
    gaps = Gaps()
    looks, parts = looks_of(data, gaps), []
    for sheet in workbook.sheets_metadata:
        if sheet.typ != SheetTypeEnum.WorkSheet:
            continue
        try:
            if sheet.visible != SheetVisibleEnum.Visible:
                raise Unreadable("it is hidden; unhide it to have it read")
            parts.append(_read(workbook.get_sheet_by_name(sheet.name), looks[sheet.name], gaps))
            parts.append(_drawn(looks[sheet.name], sheet.name))
        except Unreadable as problem:
            parts.append(Extract(problems=(f"sheet {sheet.name}: {problem}",)))
    if file.data.startswith(b"PK") and _has_uncomputed_formulas(file.data):
        why = "some formulas have no saved value, and are read as gaps; open and save it in Excel"
        parts.append(Extract(problems=(why,)))
    return joined([*parts, gaps.extract()])


def _drawn(looks: Looks, sheet: str) -> Extract:
    outline = Outline()
    outline.move_to(sheet)
    for text in looks.drawn:
        outline.paragraph(text)
    return outline.extract()


def _has_uncomputed_formulas(data: bytes) -> bool:
    """Return whether some formula has no saved value.

    Programs that write workbooks often leave the computing to Excel.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as sheet:
                    if _UNCOMPUTED.search(sheet.read(_BYTES_CHECKED)):
                        return True
    return False


def _read(sheet: CalamineSheet, looks: Looks, gaps: Gaps) -> Extract:
    values: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    unseen = looks.blank_out_unseen(values, gaps)
    spanning: dict[int, list[range]] = {}
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if right > left:
            spanning.setdefault(top + 1, []).append(range(left, right + 1))
        # A cell that is merged downwards, such as a region beside its towns, is true of each row.
        for row in values[top + 1 : bottom + 1]:
            if left < len(row) and isinstance(values[top][left], str) and any(row):
                row[left] = values[top][left]
    fractions = any(isinstance(v, float) and not v.is_integer() for row in values for v in row)
    rows = numbered([_text(value) for value in row] for row in values)
    for at, found in enumerate(rows):
        shown = looks.shown(found.number - 1, values[found.number - 1])
        if shown or found.number in spanning:
            texts = tuple(shown.get(column, text) for column, text in enumerate(found.cells))
            rows[at] = found._replace(shown=texts, spans=tuple(spanning.get(found.number, ())))
    last_bold, _ = max(looks.bold, default=(-1, 0))
    for at, found in enumerate(takewhile(lambda row: row.number <= last_bold + 1, rows)):
        places = {(found.number - 1, column) for column, text in enumerate(found.cells) if text}
        rows[at] = found._replace(is_bold=places <= looks.bold)
    del values
    extract = read_sheet(rows, Habits(decimal_shown=fractions), sheet.name)
    why = f"sheet {sheet.name}: {unseen:,} of its cells are hidden or struck, and were left out"
    return joined([extract, Extract(problems=(why,))]) if unseen else extract


def _text(value: object) -> str:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", clean(value).replace("\r", "").replace("\xa0", " "))
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that a spreadsheet keeps
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)
