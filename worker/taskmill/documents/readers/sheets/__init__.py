"""This package reads how a workbook's cells look, with a module for each format.

It is needed because calamine gives only the values. Rows and columns count from 0.
"""

import io
import zipfile
from collections import defaultdict

from taskmill.documents.readers.gaps import Gaps
from taskmill.documents.readers.sheets import ods, xls, xlsb, xlsx
from taskmill.documents.readers.sheets.looks import Looks


def looks_of(data: bytes, gaps: Gaps) -> defaultdict[str, Looks]:
    """Return the looks of each sheet, by the sheet's name."""
    looks: defaultdict[str, Looks] = defaultdict(Looks)
    if not data.startswith(b"PK"):
        xls.read(data, looks, gaps)
        return looks
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = set(archive.namelist())
        if "content.xml" in names:
            ods.read(archive, looks, gaps)
        elif {"xl/workbook.xml", "xl/styles.xml"} <= names:
            xlsx.read(archive, looks, gaps)
        elif {"xl/workbook.bin", "xl/styles.bin"} <= names:
            xlsb.read(archive, looks, gaps)
    return looks
