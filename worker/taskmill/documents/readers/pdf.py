"""PDF files, page by page. There is no text recognition, so scanned pages are only named."""

import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from pypdf import PageObject, PdfReader

from taskmill.documents.decoding import Unreadable
from taskmill.documents.passages import pieces
from taskmill.documents.readers.extract import Extract
from taskmill.documents.readers.outline import tidy
from taskmill_planner.text.strings import clean
from taskmill_planner.types import Passage

MOST_PAGES = 2000
_STAMP_LETTERS = 30  # a scanner may add this much text, such as a page number or its own name
_SCANNED = "scanned, with no text to read; run OCR on it first"


def read(data: bytes) -> Extract:
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise Unreadable("it is encrypted; save a copy without the password")
    if len(reader.pages) > MOST_PAGES:
        raise Unreadable(f"it has over {MOST_PAGES:,} pages; split it")
    published = _published(reader)
    passages: list[Passage] = []
    scanned, damaged = [], []
    for number, page in enumerate(reader.pages, 1):
        try:
            text = _text(page)
            if _is_scan(page, text):
                scanned.append(number)
        except Exception:  # pypdf raises all kinds of things, and the other pages may be sound
            damaged.append(number)
            continue
        passages += [
            Passage(source="", text=piece, location=f"page {number}", published=published)
            for piece in pieces(text)
        ]
    problems = [f"{_pages(damaged)} damaged"] if damaged else []
    if scanned:
        which = "it is" if len(scanned) == len(reader.pages) else _pages(scanned)
        problems.append(f"{which} {_SCANNED}")
    return Extract(passages=tuple(passages), problems=tuple(problems))


def _text(page: PageObject) -> str:
    text = unicodedata.normalize("NFC", clean(page.extract_text()))
    text = re.sub("[\ufb00-\ufb06]", lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return "\n".join(map(tidy, re.sub("\xad\n?", "", text).splitlines()))


def _is_scan(page: PageObject, text: str) -> bool:
    if sum(map(str.isalnum, text)) > _STAMP_LETTERS:
        return False
    if not text.strip():
        return len(page.images) > 0
    # With a little text, a logo doesn't make it a scan: that takes a dot for each point.
    area = float(page.mediabox.width * page.mediabox.height)
    return any(dots >= area for dots in _image_sizes(page))


def _image_sizes(page: Any) -> Iterator[int]:
    resources = page.get("/Resources", {})
    with suppress(KeyError):
        for reference in resources["/XObject"].values():
            image = reference.get_object()
            if image.get("/Subtype") == "/Image":
                yield int(image["/Width"]) * int(image["/Height"])


def _published(reader: PdfReader) -> str:
    with suppress(Exception):  # a malformed date is no reason to refuse the file
        if reader.metadata and reader.metadata.creation_date:
            return reader.metadata.creation_date.date().isoformat()
    return ""


def _pages(numbers: list[int]) -> str:
    """Such as "pages 2-4, 7 are"."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    listed = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"pages {listed} are" if len(numbers) > 1 else f"page {listed} is"
