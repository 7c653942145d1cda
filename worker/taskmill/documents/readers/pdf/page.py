"""This module reads one page of a PDF. Another PDF library would replace `read_page`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import pypdfium2 as pdfium

from taskmill.documents.layout.cells import TICKS
from taskmill.documents.layout.page import Fragment, Page
from taskmill.documents.readers.pdf.annotations import Annotations, filled_in
from taskmill.documents.readers.pdf.drawing import Box, Drawing
from taskmill.documents.readers.pdf.faults import is_faulty
from taskmill.documents.readers.pdf.graphics import has_chart, with_tick_boxes
from taskmill.documents.readers.pdf.hidden import HiddenText
from taskmill.documents.readers.pdf.text import Characters

_STAMP_LETTERS = 100  # a scanner or a court may add this much text, such as a number or its name


class Reading(NamedTuple):
    page: Page
    shows: Literal["scan", "chart", "form"] | None  # what only a picture of the page would tell
    needs_ocr: bool = False


def read_page(source: pdfium.PdfPage, number: int) -> Reading:
    """Return the text and lines that a person sees on the page."""
    drawing, annotations = Drawing(source), Annotations(source)
    hidden = HiddenText(source, drawing)
    characters = Characters(source)
    page = Page(number, f"page {number}", characters.view, [])
    if is_faulty(characters.text):
        return Reading(page, "scan", needs_ocr=True)

    def placed(boxes: Sequence[Box]) -> list[Fragment]:
        return [Fragment("", *box) for box in characters.turn(boxes).tolist()] if boxes else []

    page.across, page.down = characters.rules([*drawing.lines, *annotations.strikes])
    found, page.sideways = characters.fragments(hidden, page.across, page.down)
    found = with_tick_boxes(found, drawing, placed)
    places = placed([field.box for field in annotations.fields])
    fields = list(zip(annotations.fields, places, strict=True))
    page.fragments = filled_in(found, fields) if fields else found
    text = "".join(fragment.text for fragment in (*found, *page.sideways))
    if hidden.is_recognized and text:
        return Reading(page, "scan")
    is_blank = not text and (drawing.pictured_share > 0 or drawing.is_intricate)
    if is_blank or (len(text) <= _STAMP_LETTERS and drawing.pictured_share > 0.7):
        return Reading(page, "scan", needs_ocr=True)
    if has_chart(page, drawing, placed):
        return Reading(page, "chart")
    return Reading(page, "form" if annotations.is_form or any(t in text for t in TICKS) else None)
