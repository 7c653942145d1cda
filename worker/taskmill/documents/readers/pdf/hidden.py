"""This module finds the text on a PDF page that a person can't see.

Text that may be covered, or lost against its ground, is judged by drawing the page with and
without it.
"""

from collections import deque
from ctypes import c_void_p
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from taskmill.documents.layout.page import Fragment, View
from taskmill.documents.readers.pdf.drawing import (
    GREY,
    WHITE,
    Drawing,
    address,
    bounds,
    brightness,
    by_address,
    handle,
)

_CONTRAST = 40  # text that differs less from its ground, out of 255, is looked at
_TRACE = 10  # a character that changes no pixel by more than this can't be seen
_LONGEST_SIDE = 1400  # pixels
_mode_of = by_address(raw.FPDFTextObj_GetTextRenderMode, c_void_p)
_colour_of = by_address(raw.FPDFPageObj_GetFillColor, *[c_void_p] * 5)


class HiddenText:
    def __init__(self, page: pdfium.PdfPage, drawing: Drawing) -> None:
        """Turn off the text that is plainly invisible, and note the text that may be."""
        self._page, self._is_pictured = page, drawing.pictured_share > 0.5
        texts = [item for item, _ in drawing.texts]
        shades = _shades(texts)
        is_clear, is_white = np.isnan(shades), shades >= WHITE
        # A scan may be overlaid with another program's OCR, which then is most of its text.
        self.is_recognized = self._is_pictured and 2 * int(is_clear.sum()) > len(shades)
        has_ground, is_suspect = np.zeros((2, len(shades)), bool)
        boxes, has_white = None, is_white.any()
        for (left, bottom, right, top), ground, texts_before in drawing.areas:
            alike = is_white if ground is None else np.abs(shades - ground) < _CONTRAST
            if not (texts_before or has_white or alike.any()):
                continue
            if boxes is None:
                boxes = np.array([bounds(*text) for text in drawing.texts], np.float32).T.copy()
            meets = (boxes[0] < right - 1) & (left + 1 < boxes[2])
            meets &= (boxes[1] < top - 1) & (bottom + 1 < boxes[3])
            has_ground |= meets & (ground is None or ground < WHITE)
            is_suspect |= meets & (alike | (np.arange(len(shades)) < texts_before))
        is_off = (is_clear & (not self.is_recognized)) | (is_white & ~has_ground)
        for at in np.flatnonzero(is_off):
            raw.FPDFPageObj_SetIsActive(handle(texts[at]), False)
        self._suspects = {texts[at] for at in np.flatnonzero(is_suspect & ~is_off & ~is_clear)}

    def among(
        self, characters: pdfium.PdfTextPage, indexes: NDArray[np.intp], boxes: Any, view: View
    ) -> NDArray[np.bool_]:
        """Return which of these characters leave no trace on the page."""
        hidden = np.zeros(len(indexes), bool)
        if not self._suspects:
            return hidden
        traces = np.abs(self._drawn(with_suspects=False) - self._drawn(with_suspects=True)) > _TRACE
        height, width = traces.shape
        for at, index in enumerate(indexes.tolist()):
            if address(raw.FPDFText_GetTextObject(characters, index)) in self._suspects:
                left, top, right, bottom = view.of(Fragment("", *boxes[at].tolist()))
                rows = slice(max(0, int(top * height)), int(bottom * height) + 1)
                centre, reach = (left + right) / 2 * width, max(2, 0.3 * (right - left) * width)
                columns = slice(max(0, round(centre - reach)), round(centre + reach))
                hidden[at] = right > left and not traces[rows, columns].any()
        if self._is_pictured and hidden.mean() > 0.9:  # some programs put their OCR under the scan
            self.is_recognized, hidden[:] = True, False
        return hidden

    def _drawn(self, *, with_suspects: bool) -> NDArray[np.int16]:
        for item in self._suspects:
            raw.FPDFPageObj_SetIsActive(handle(item), with_suspects)
        scale = _LONGEST_SIDE / max(self._page.get_size())
        picture = self._page.render(
            scale=scale, grayscale=True, draw_annots=False, may_draw_forms=False
        )
        return np.asarray(picture.to_pil(), np.int16)


def _shades(texts: list[int]) -> NDArray[np.float64]:
    """Return how bright each piece of text is, or NaN if it is drawn with no ink."""
    modes = np.fromiter(map(_mode_of, texts), int, len(texts))
    colours = np.full((len(texts), 4), GREY, np.uint32)
    start, stop = colours.ctypes.data, colours.ctypes.data + colours.nbytes
    deque(map(_colour_of, texts, *(range(start + at, stop, 16) for at in (0, 4, 8, 12))), maxlen=0)
    colours[modes != raw.FPDF_TEXTRENDERMODE_FILL] = GREY
    is_clear = (modes == raw.FPDF_TEXTRENDERMODE_INVISIBLE) | (colours[:, 3] == 0)
    return np.where(is_clear, np.nan, brightness(colours.T))
