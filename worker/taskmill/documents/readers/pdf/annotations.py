"""This module reads what was added to a PDF page: form values, typed text and strikeouts."""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from taskmill.documents.layout.page import Fragment
from taskmill.documents.readers.pdf.drawing import Box

_TICKS = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_TEXTS = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW


class Field(NamedTuple):
    box: Box
    value: str
    name: str = ""  # the form's human-readable name for the field
    is_tick: bool = False


class Annotations:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self.fields: list[Field] = []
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
            if kind in _TICKS:
                tick = "☒" if raw.FPDFAnnot_IsChecked(form, annotation) else "☐"
                self.fields.append(Field(box, tick, name, is_tick=True))
            elif kind in _TEXTS and value:
                self.fields.append(Field(box, value, name))


def labelled(field: Field, place: Fragment, fragments: Sequence[Fragment]) -> str:
    """Return the field's value with a label.

    The label is the nearest text beside or above the field, or else the form's own name for it.
    """
    distances = {}
    for fragment in fragments:
        is_level = fragment.is_level_with(place)
        if is_level and fragment.left < place.left:
            distances[fragment.text] = max(0, place.left - fragment.right) / 4
        elif is_level and field.is_tick:
            distances[fragment.text] = (fragment.left - place.right) / 4
        elif (
            fragment.shares_columns_with(place)
            and abs(place.top - fragment.bottom) < fragment.height
        ):
            distances[fragment.text] = fragment.height
    label = min(distances, key=distances.__getitem__, default=field.name).strip(" :._")
    if field.is_tick:
        return f"{field.value} {label}"
    return f"{label}: {field.value}" if label else field.value


def _string(getter: Any, *of: Any) -> str:
    buffer = ctypes.create_string_buffer(size := getter(*of, None, 0))
    getter(*of, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), size)
    return buffer.raw.decode("utf-16-le", "replace").strip("\0 ")
