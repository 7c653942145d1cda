"""This module reads photographs and scans of text by OCR."""

import io

from PIL import Image, ImageOps, ImageSequence

from taskmill.documents import ocr
from taskmill.documents.extract import Extract
from taskmill.documents.kinds import File
from taskmill.documents.layout.flow import read_pages
from taskmill.documents.layout.page import Page


def read(file: File) -> Extract:
    picture = Image.open(io.BytesIO(file.data))
    if not ocr.is_installed():
        return Extract(problems=(f"it is a picture; {ocr.HOW_TO_INSTALL}",), lacks_ocr=True)
    count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
    if count > ocr.MOST_PAGES:
        return Extract(problems=(f"it has over {ocr.MOST_PAGES} pages; split it",))
    pages = []
    for number, frame in zip(range(1, count + 1), ImageSequence.Iterator(picture), strict=False):
        location = f"page {number}, {ocr.MARK}" if count > 1 else ocr.MARK
        pages.append(Page(location, ocr.fragments(ImageOps.exif_transpose(frame))))
    return read_pages(pages)
