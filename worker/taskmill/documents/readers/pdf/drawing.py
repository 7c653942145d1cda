"""This module finds what is drawn on a PDF page: lines, shapes, pictures and pieces of text."""

import ctypes
from collections.abc import Iterator
from ctypes import c_float, c_int, c_uint, c_ulong, c_void_p
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import PdfMatrix, raw

Box = tuple[float, float, float, float]  # left, bottom, right, top

WHITE = 245  # a brightness, out of 255
GREY = (128, 128, 128, 255)  # stands for a fill with no single colour, such as a pattern
_THIN = 3.0  # points
_MOST_SEGMENTS = 20_000
# A page with more segments than this, and no text, may have its letters drawn as shapes.
_SEGMENTS_OF_LETTERS = 1000
_DEEPEST_FORM = 10


def by_address(function: Any, *arguments: Any, returns: Any = c_int) -> Any:
    """Return a PDFium function wrapped to take plain addresses, which is three times as fast."""
    return ctypes.PYFUNCTYPE(returns, *arguments)(ctypes.cast(function, c_void_p).value or 0)


def handle(address: int) -> Any:
    """Return the page object at this address, as PDFium's ordinary functions take it."""
    return ctypes.cast(address, raw.FPDF_PAGEOBJECT)


def address(item: Any) -> int:
    return ctypes.cast(item, c_void_p).value or 0


_of_page = by_address(raw.FPDFPage_GetObject, c_void_p, c_int, returns=c_void_p)
_of_form = by_address(raw.FPDFFormObj_GetObject, c_void_p, c_ulong, returns=c_void_p)
_kind_of = by_address(raw.FPDFPageObj_GetType, c_void_p)


class Area(NamedTuple):
    """A filled shape or a picture, which text may lie on or under."""

    box: Box
    brightness: float | None  # None for a picture
    texts_before: int  # how many pieces of text were drawn before it


class Shape(NamedTuple):
    box: Box
    is_upright: bool  # whether it has only horizontal and vertical sides
    is_filled: bool  # with another colour than white
    segments: int


class Drawing:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self.texts: list[tuple[int, PdfMatrix | None]] = []
        self.lines: list[Box] = []
        self.shapes: list[Shape] = []
        self.pictures: list[Box] = []
        self.areas: list[Area] = []
        self._segments = 0
        for item, kind, matrix in _objects(page.raw, None):
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self.texts.append((item, matrix))
            elif kind == raw.FPDF_PAGEOBJ_PATH:
                self._path(handle(item), bounds(item, matrix), matrix)
            else:
                self.areas.append(Area(box := bounds(item, matrix), None, len(self.texts)))
                self.pictures += [box] * (kind == raw.FPDF_PAGEOBJ_IMAGE)
        width, height = page.get_size()
        area = sum((right - left) * (top - bottom) for left, bottom, right, top in self.pictures)
        self.pictured_share: float = area / max(1, width * height)
        self.is_intricate = self._segments > _SEGMENTS_OF_LETTERS

    def _path(self, item: Any, box: Box, matrix: PdfMatrix | None) -> None:
        fills, strokes = c_int(), c_int()
        raw.FPDFPath_GetDrawMode(item, fills, strokes)
        count = raw.FPDFPath_CountSegments(item)
        self._segments += count
        colour = [c_uint(level) for level in GREY]
        raw.FPDFPageObj_GetFillColor(item, *colour)
        shade = brightness([c.value for c in colour]) if fills.value and colour[3].value else None
        is_filled = shade is not None and shade < WHITE
        if min(box[2] - box[0], box[3] - box[1]) <= _THIN:
            self.lines += [box] * bool(is_filled or strokes.value)
            return
        if shade is not None:
            self.areas.append(Area(box, shade, len(self.texts)))
        if not (is_filled or strokes.value):
            return
        is_upright = True
        if (strokes.value or count > 5 or count == 3) and self._segments < _MOST_SEGMENTS:
            sides = list(_sides(item, count, matrix))
            self.lines += filter(None, sides)
            is_upright = all(sides)
        self.shapes.append(Shape(box, is_upright, is_filled, count))


def brightness(colour: Any) -> Any:
    """Return how bright a colour is on white paper, given its red, green, blue and opacity."""
    red, green, blue, opacity = colour
    return 255 - opacity / 255 * (255 - 0.3 * red - 0.59 * green - 0.11 * blue)


def bounds(item: int, matrix: PdfMatrix | None) -> Box:
    left, bottom, right, top = c_float(), c_float(), c_float(), c_float()
    raw.FPDFPageObj_GetBounds(handle(item), left, bottom, right, top)
    box = left.value, bottom.value, right.value, top.value
    return tuple(matrix.on_rect(*box)) if matrix else box


def _objects(
    parent: Any, matrix: PdfMatrix | None, depth: int = 0
) -> Iterator[tuple[int, int, PdfMatrix | None]]:
    """Yield each page object's address and kind, and the matrix of the forms that it lies in."""
    count = raw.FPDFFormObj_CountObjects if depth else raw.FPDFPage_CountObjects
    get, within = _of_form if depth else _of_page, address(parent)
    for index in range(count(parent)):
        item = get(within, index)
        kind = _kind_of(item)
        if kind != raw.FPDF_PAGEOBJ_FORM:
            yield item, kind, matrix
        elif depth < _DEEPEST_FORM:
            yield from _objects(handle(item), _matrix(handle(item), matrix), depth + 1)


def _matrix(item: Any, outer: PdfMatrix | None) -> PdfMatrix:
    raw.FPDFPageObj_GetMatrix(item, found := raw.FS_MATRIX())
    own = PdfMatrix.from_raw(found)
    return own.multiply(outer) if outer else own


def _sides(item: Any, count: int, outer: PdfMatrix | None) -> Iterator[Box | None]:
    """Yield each horizontal or vertical side of a path, and None for each slanted or curved one."""
    matrix, x, y = _matrix(item, outer), c_float(), c_float()
    last_x = last_y = 0.0
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(item, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        new_x, new_y = matrix.on_point(x.value, y.value)
        kind = raw.FPDFPathSegment_GetType(segment)
        if kind == raw.FPDF_SEGMENT_LINETO and min(abs(new_x - last_x), abs(new_y - last_y)) < 0.5:
            yield min(last_x, new_x), min(last_y, new_y), max(last_x, new_x), max(last_y, new_y)
        elif kind != raw.FPDF_SEGMENT_MOVETO:
            yield None
        last_x, last_y = new_x, new_y
