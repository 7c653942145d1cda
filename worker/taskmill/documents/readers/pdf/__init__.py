"""This package reads PDF files with PDFium. A page that has no text of its own is read by OCR."""

import re
from contextlib import suppress
from datetime import date
from itertools import groupby

import pypdfium2 as pdfium
from pypdfium2 import raw

from taskmill.documents import ocr
from taskmill.documents.decoding import Unreadable
from taskmill.documents.extract import Extract, joined
from taskmill.documents.kinds import File
from taskmill.documents.layout.flow import read_pages
from taskmill.documents.layout.page import Page
from taskmill.documents.readers.pdf.drawing import Drawing
from taskmill.documents.readers.pdf.text import read_page

MOST_PAGES = 2000
_STAMP_LETTERS = 100  # a scanner or a court may add this much text, such as a number or its name
# A font that has no mapping to text gives these characters.
_NO_CHARACTER = re.compile("[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")


def read(file: File) -> Extract:
    try:
        document = pdfium.PdfDocument(file.data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable("it is encrypted; save a copy without the password") from None
        raise
    with document:
        if len(document) > MOST_PAGES:
            raise Unreadable(f"it has over {MOST_PAGES:,} pages; split it")
        document.init_forms()
        return _read(document).dated(_published(document))


def _read(document: pdfium.PdfDocument) -> Extract:
    pages, damaged, scanned = [], [], []
    allowed = ocr.MOST_PAGES if ocr.is_installed() else 0
    for number in range(1, len(document) + 1):
        try:
            source = document[number - 1]
            drawing = Drawing(source)
            page = read_page(source, drawing, f"page {number}")
        except pdfium.PdfiumError:
            damaged.append(number)
            continue
        if _is_scan(page, drawing):
            scanned.append(number)
            if len(scanned) <= allowed:
                picture = source.render(scale=ocr.LONGEST_SIDE / max(source.get_size())).to_pil()
                page = Page(f"page {number}, {ocr.MARK}", ocr.fragments(picture))
        elif drawing.has_recognized_text:
            page.location += f", {ocr.MARK}"
        pages.append(page)
        source.close()
    problems = [f"{_pages(damaged)} damaged"] if damaged else []
    if unread := scanned[allowed:]:
        which = "it is" if len(unread) == len(document) else _pages(unread)
        mend = f"OCR reads {allowed} pages of a file; split it" if allowed else ocr.HOW_TO_INSTALL
        problems.append(f"{which} scanned; {mend}")
    lacks = Extract(
        problems=tuple(problems),
        pages=len(document),
        unread_pages=len(damaged) + len(unread),
        lacks_ocr=bool(unread) and not allowed,
    )
    return joined([read_pages(pages), lacks])


def _is_scan(page: Page, drawing: Drawing) -> bool:
    text = "".join(fragment.text for fragment in page.fragments)
    if len(_NO_CHARACTER.findall(text)) > max(10, len(text) / 3):
        page.fragments = []
        return True
    if not text:
        return drawing.pictured_share > 0 or drawing.is_intricate
    is_stamp = len(text) <= _STAMP_LETTERS and not drawing.has_recognized_text
    return is_stamp and drawing.pictured_share > 0.7


def _published(document: pdfium.PdfDocument) -> str:
    with suppress(ValueError):  # a malformed date is no reason to refuse the file
        written = document.get_metadata_value("CreationDate").removeprefix("D:")[:8]
        return date.fromisoformat(written).isoformat()
    return ""


def _pages(numbers: list[int]) -> str:
    """Return the start of a sentence about these pages, such as "pages 2-4, 7 are"."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    listed = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"pages {listed} are" if len(numbers) > 1 else f"page {listed} is"
