"""This module finds the lines and pictures on a PDF page, and turns off text that can't be seen."""

from collections.abc import Iterator
from ctypes import c_float, c_int, c_uint
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import PdfMatrix, raw

Box = tuple[float, float, float, float]  # left, bottom, right, top

_THIN = 3.0  # points
_MOST_SEGMENTS = 20_000
# A page with more segments than this, and no text, may have its letters drawn as shapes.
_SEGMENTS_OF_LETTERS = 1000
_DEEPEST_FORM = 10
_WHITE, _BLACK = 250, 40  # colour levels, out of 255


class Drawing:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self.lines: list[Box] = []
        self.blacked_out: list[Box] = []
        self.has_recognized_text = False  # whether it is a scan overlaid with another program's OCR
        self._pictures: list[Box] = []
        self._grounds: list[Box] = []  # filled areas, on which white text can be read
        self._segments = 0
        texts = []
        for item, kind, matrix in _objects(page.raw, None):
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                texts.append((item, matrix))
            elif kind == raw.FPDF_PAGEOBJ_PATH:
                self._path(item, matrix)
            else:
                self._pictures.append(_bounds(item, matrix))
        width, height = page.get_size()
        area = sum((right - left) * (top - bottom) for left, bottom, right, top in self._pictures)
        self.pictured_share: float = area / max(1, width * height)
        self.is_intricate = self._segments > _SEGMENTS_OF_LETTERS
        for item, matrix in texts:
            if self._is_unseen(item, matrix):
                raw.FPDFPageObj_SetIsActive(item, False)

    def _path(self, item: Any, matrix: PdfMatrix | None) -> None:
        fills, strokes = c_int(), c_int()
        raw.FPDFPath_GetDrawMode(item, fills, strokes)
        box, count = _bounds(item, matrix), raw.FPDFPath_CountSegments(item)
        width, height = box[2] - box[0], box[3] - box[1]
        self._segments += count
        *colour, opacity = colour_of(raw.FPDFPageObj_GetFillColor, item)
        is_filled = fills.value and opacity and min(colour) < _WHITE
        if not (is_filled or strokes.value):
            return
        if min(width, height) <= _THIN:
            self.lines.append(box)
            return
        if is_filled:
            self._grounds.append(box)
            if max(colour) < _BLACK and opacity == 255 and count <= 5 and height < 60:
                self.blacked_out.append(box)
        if (strokes.value or count > 5) and self._segments < _MOST_SEGMENTS:
            self.lines += _straight_parts(item, count, matrix)

    def _is_unseen(self, item: Any, matrix: PdfMatrix | None) -> bool:
        mode = raw.FPDFTextObj_GetTextRenderMode(item)
        *colour, opacity = colour_of(raw.FPDFPageObj_GetFillColor, item)
        is_filled = mode == raw.FPDF_TEXTRENDERMODE_FILL
        if mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE or (is_filled and not opacity):
            is_recognized = self.pictured_share > 0.5 and _meets(item, matrix, self._pictures)
            self.has_recognized_text |= is_recognized
            return not is_recognized
        is_white = is_filled and min(colour) >= _WHITE
        return is_white and not _meets(item, matrix, [*self._grounds, *self._pictures])


def colour_of(getter: Any, *of: Any) -> tuple[int, int, int, int]:
    """Return red, green, blue and opacity, or grey if there is no single colour, as in a
    pattern."""
    red, green, blue, opacity = c_uint(), c_uint(), c_uint(), c_uint()
    if not getter(*of, red, green, blue, opacity):
        return 128, 128, 128, 255
    return red.value, green.value, blue.value, opacity.value


def is_dark(colour: tuple[int, int, int, int]) -> bool:
    return max(colour[:3]) < 2 * _BLACK


def _objects(
    parent: Any, matrix: PdfMatrix | None, depth: int = 0
) -> Iterator[tuple[Any, int, PdfMatrix | None]]:
    """Yield each page object with its kind and the combined matrix of the forms that it lies in."""
    count = raw.FPDFFormObj_CountObjects if depth else raw.FPDFPage_CountObjects
    get = raw.FPDFFormObj_GetObject if depth else raw.FPDFPage_GetObject
    for index in range(count(parent)):
        item = get(parent, index)
        kind = raw.FPDFPageObj_GetType(item)
        if kind != raw.FPDF_PAGEOBJ_FORM:
            yield item, kind, matrix
        elif depth < _DEEPEST_FORM:
            yield from _objects(item, _matrix(item, matrix), depth + 1)


def _matrix(item: Any, outer: PdfMatrix | None) -> PdfMatrix:
    raw.FPDFPageObj_GetMatrix(item, found := raw.FS_MATRIX())
    own = PdfMatrix.from_raw(found)
    return own.multiply(outer) if outer else own


def _bounds(item: Any, matrix: PdfMatrix | None) -> Box:
    left, bottom, right, top = c_float(), c_float(), c_float(), c_float()
    raw.FPDFPageObj_GetBounds(item, left, bottom, right, top)
    box = left.value, bottom.value, right.value, top.value
    return tuple(matrix.on_rect(*box)) if matrix else box


def _meets(item: Any, matrix: PdfMatrix | None, boxes: list[Box]) -> bool:
    left, bottom, right, top = _bounds(item, matrix)
    return any(b[0] <= right and left <= b[2] and b[1] <= top and bottom <= b[3] for b in boxes)


def _straight_parts(item: Any, count: int, outer: PdfMatrix | None) -> Iterator[Box]:
    matrix, x, y = _matrix(item, outer), c_float(), c_float()
    last_x = last_y = 0.0
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(item, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        new_x, new_y = matrix.on_point(x.value, y.value)
        is_line = raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_LINETO
        if is_line and min(abs(new_x - last_x), abs(new_y - last_y)) < 0.5:
            yield min(last_x, new_x), min(last_y, new_y), max(last_x, new_x), max(last_y, new_y)
        last_x, last_y = new_x, new_y
