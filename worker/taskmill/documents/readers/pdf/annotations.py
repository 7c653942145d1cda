"""This module reads what was added to a PDF page: form values, typed text and strikeouts."""

import ctypes
from collections.abc import Iterable
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from taskmill.documents.layout.cells import TICKS
from taskmill.documents.layout.page import Fragment
from taskmill.documents.readers.pdf.drawing import Box

_TICKS = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_TEXTS = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_LINE = 12  # points
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW


class Field(NamedTuple):
    box: Box
    value: str
    name: str = ""  # the form's human-readable name for the field
    is_tick: bool = False


class Annotations:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self.fields: list[Field] = []
        self.is_form = False
        self.strikes: list[Box] = []
        for index in range(raw.FPDFPage_GetAnnotCount(page)):
            annotation = raw.FPDFPage_GetAnnot(page, index)
            if annotation and not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
                self._take(annotation, page.formenv)
            raw.FPDFPage_CloseAnnot(annotation)

    def _take(self, annotation: Any, form: Any) -> None:
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFAnnot_GetRect(annotation, area := raw.FS_RECTF())
        box = area.left, area.bottom, area.right, area.top
        if kind == raw.FPDF_ANNOT_STRIKEOUT:
            for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
                raw.FPDFAnnot_GetAttachmentPoints(annotation, index, q := raw.FS_QUADPOINTSF())
                middle = (q.y1 + q.y2 + q.y3 + q.y4) / 4
                self.strikes.append((min(q.x1, q.x3), middle, max(q.x2, q.x4), middle))
        elif kind == raw.FPDF_ANNOT_FREETEXT:
            if value := _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"):
                self.fields.append(Field(box, value))
        elif kind == raw.FPDF_ANNOT_WIDGET and form:
            kind = raw.FPDFAnnot_GetFormFieldType(form, annotation)
            name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, annotation)
            value = _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
            self.is_form |= kind in (*_TICKS, *_TEXTS)
            if kind in _TICKS:
                tick = "☒" if raw.FPDFAnnot_IsChecked(form, annotation) else "☐"
                self.fields.append(Field(box, tick, name, is_tick=True))
            elif kind in _TEXTS and value:
                self.fields.append(Field(box, value, name))


def filled_in(
    fragments: list[Fragment], fields: Iterable[tuple[Field, Fragment]]
) -> list[Fragment]:
    """Return the page's text with each field's value standing in its box, beside any label.

    A field with no text beside it is labelled with the form's own name for it.
    """
    printed, values = dict(zip(fragments, fragments, strict=True)), []
    for field, box in fields:
        level = [f for f in fragments if f.is_level_with(box)]
        for drawn in (f for f in level if box.holds(f) and f.text in (*TICKS, field.value)):
            printed.pop(drawn, None)
        beside = [f for f in level if f in printed and (field.is_tick or f.left < box.left)]
        if not beside:
            text = f"{field.name.strip(' :')}: {field.value}" if field.name else field.value
            values.append(box._replace(text=text, bottom=min(box.bottom, box.top + _LINE)))
            continue
        label = min(beside, key=lambda f: (max(f.left - box.right, box.left - f.right), f.top))
        if not field.is_tick and label.text[-1].isalpha():
            printed[label] = label._replace(text=f"{label.text}:")
        values.append(box._replace(text=field.value, top=label.top, bottom=label.bottom))
    return [*printed.values(), *values]


def _string(getter: Any, *of: Any) -> str:
    buffer = ctypes.create_string_buffer(size := getter(*of, None, 0))
    getter(*of, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), size)
    return buffer.raw.decode("utf-16-le", "replace").strip("\0 \r\n\t")
