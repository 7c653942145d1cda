"""This module reads photographs and scans of text by OCR."""

import io

from PIL import Image, ImageOps, ImageSequence

from taskmill.documents import ocr
from taskmill.documents.extract import Extract, PagePicture
from taskmill.documents.kinds import File
from taskmill.documents.layout.flow import read_pages


def read(file: File) -> Extract:
    picture = Image.open(io.BytesIO(file.data))
    picture.load()  # decoding now finds a truncated file before a model is to see it
    count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
    numbers = range(1, count + 1)
    extract, problem = Extract(lacks_ocr=not ocr.is_installed()), ""
    if extract.lacks_ocr:
        problem = f"it is a picture; {ocr.HOW_TO_INSTALL}"
    elif count > ocr.MOST_PAGES:
        problem = f"it has over {ocr.MOST_PAGES} pages; split it"
    else:
        pages = []
        for number, frame in zip(numbers, ImageSequence.Iterator(picture), strict=False):
            location = f"page {number}, {ocr.MARK}" if count > 1 else ocr.MARK
            pages.append(ocr.read_page(ImageOps.exif_transpose(frame), number, location))
        extract = read_pages(pages)
    scans = tuple(PagePicture(page=number, kind="scan", problem=problem) for number in numbers)
    return extract.model_copy(update={"pictures": scans, "problems": (problem,) if problem else ()})
