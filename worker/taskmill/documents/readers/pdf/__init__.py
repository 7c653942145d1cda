"""This package reads PDF files with PDFium. A page that has no text of its own is read by OCR."""

from itertools import groupby

import pypdfium2 as pdfium
from pypdfium2 import raw

from taskmill.documents import ocr
from taskmill.documents.decoding import Unreadable
from taskmill.documents.extract import Extract, PagePicture
from taskmill.documents.kinds import File
from taskmill.documents.layout.flow import read_pages
from taskmill.documents.readers.pdf.page import read_page

MOST_PAGES = 2000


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
        return _read(document)


def _read(document: pdfium.PdfDocument) -> Extract:
    pages, damaged, scanned, shown = [], [], [], {}
    allowed = ocr.MOST_PAGES if ocr.is_installed() else 0
    for number in range(1, len(document) + 1):
        try:
            source = document[number - 1]
            page, shows, needs_ocr = read_page(source, number)
        except pdfium.PdfiumError:
            damaged.append(number)
            continue
        if needs_ocr:
            scanned.append(number)
            if len(scanned) <= allowed:
                picture = source.render(scale=ocr.LONGEST_SIDE / max(source.get_size())).to_pil()
                page = ocr.read_page(picture, number, f"{page.location}, {ocr.MARK}")
        elif shows == "scan":
            page.location += f", {ocr.MARK}"
        if shows:
            shown[number] = PagePicture(page=number, kind=shows)
        pages.append(page)
        source.close()
    problems = [f"{_pages(damaged)} damaged"] if damaged else []
    if unread := scanned[allowed:]:
        which = "it is" if len(unread) == len(document) else _pages(unread)
        mend = f"OCR reads {allowed} pages of a file; split it" if allowed else ocr.HOW_TO_INSTALL
        problems.append(f"{which} scanned; {mend}")
        shown |= {n: PagePicture(page=n, kind="scan", problem=problems[-1]) for n in unread}
    extract = read_pages(pages)
    shown = {picture.page: picture for picture in extract.pictures} | shown
    changes = {
        "problems": tuple(problems),
        "pages": len(document),
        "unread_pages": len(damaged) + len(unread),
        "pictures": tuple(shown[number] for number in sorted(shown)),
        "lacks_ocr": bool(unread) and not allowed,
    }
    return extract.model_copy(update=changes)


def _pages(numbers: list[int]) -> str:
    """Return the start of a sentence about these pages, such as "pages 2-4, 7 are"."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    listed = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"pages {listed} are" if len(numbers) > 1 else f"page {listed} is"
