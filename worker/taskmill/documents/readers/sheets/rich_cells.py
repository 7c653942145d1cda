"""This module mends workbook cells in which only some characters are struck or raised. calamine
would run those characters together with the rest."""

import re
from typing import Any

from taskmill.documents.readers.package import Parts, edited

_ODF = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
_STYLE, _TEXT = _ODF % "style", _ODF % "text"
_SIGNS = re.compile(rb"<(?:\w+:)?(?:rPr>|span )")


def as_they_read(data: bytes) -> bytes:
    """Return the workbook without its struck characters, and with a caret before raised figures."""
    wanted = r"xl/sharedStrings\.xml|xl/worksheets/\w+\.xml|content\.xml"
    return edited(data, wanted, _mend, only_with=_SIGNS) if data.startswith(b"PK") else data


def _mend(parts: Parts) -> None:
    for root in parts.values():
        for run in list(root.iterfind(".//{*}r[{*}rPr]")):
            text, looks = run.find("{*}t"), run.find("{*}rPr")
            if any(mark.get("val", "1") in ("1", "true") for mark in looks.iterfind("{*}strike")):
                text.text = ""
            elif looks.find("{*}vertAlign[@val='superscript']") is not None:
                _raise(text)
        _mend_spans(root)


def _mend_spans(root: Any) -> None:
    looks = {p.getparent().get(f"{_STYLE}name"): p for p in root.iter(f"{_STYLE}text-properties")}
    for span in list(root.iter(f"{_TEXT}span")):
        if (look := looks.get(span.get(f"{_TEXT}style-name"))) is None:
            continue
        strokes = {look.get(f"{_STYLE}text-line-through-{what}") for what in ("style", "type")}
        if strokes - {None, "none"}:
            span.clear(keep_tail=True)
        elif re.match(r"super|[1-9]", look.get(f"{_STYLE}text-position", "")):
            _raise(span)


def _raise(element: Any) -> None:
    if re.match(r"[-−]?\d", element.text or ""):
        element.text = f"^{element.text}"
