"""Excel workbooks. Each sheet is a table, and a formula gives the value that was saved with it."""

import io
import re
import unicodedata
import zipfile
from datetime import datetime

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from taskmill.documents.decoding import Unreadable
from taskmill.documents.readers import office
from taskmill.documents.readers.columns import Habits
from taskmill.documents.readers.extract import Extract, joined
from taskmill.documents.readers.grid import numbered, read_sheet
from taskmill_planner.text.strings import clean

_UNCOMPUTED = re.compile(rb'(?<!t="str")><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_BYTES_CHECKED = 10_000_000


def read(data: bytes) -> Extract:
    office.refuse_encrypted(data)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    parts = []
    for sheet in workbook.sheets_metadata:
        if sheet.typ != SheetTypeEnum.WorkSheet:
            continue
        try:
            if sheet.visible != SheetVisibleEnum.Visible:
                raise Unreadable("it is hidden; unhide it to have it read")
            parts.append(_read(workbook.get_sheet_by_name(sheet.name)))
        except Unreadable as problem:
            parts.append(Extract(problems=(f"sheet {sheet.name}: {problem}",)))
    if not office.is_compound(data) and _has_uncomputed_formulas(data):
        why = "some formulas have no saved value, and are read as gaps; open and save it in Excel"
        parts.append(Extract(problems=(why,)))
    return joined(parts)


def _has_uncomputed_formulas(data: bytes) -> bool:
    """Programs that write workbooks leave the computing to Excel."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as sheet:
                    if _UNCOMPUTED.search(sheet.read(_BYTES_CHECKED)):
                        return True
    return False


def _read(sheet: CalamineSheet) -> Extract:
    values = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        # A cell that is merged downwards, such as a region beside its towns, is true of each row.
        for row in values[top + 1 : bottom + 1]:
            if left < len(row) and isinstance(values[top][left], str) and any(row):
                row[left] = values[top][left]
    fractions = any(isinstance(v, float) and not v.is_integer() for row in values for v in row)
    rows = numbered([_text(value) for value in row] for row in values)
    del values
    return read_sheet(rows, Habits(decimal_shown=fractions), sheet.name)


def _text(value: object) -> str:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", clean(value).replace("\r", "").replace("\xa0", " "))
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that a spreadsheet shows
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)
