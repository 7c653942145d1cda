"""This module reads the text in pictures with RapidOCR.

RapidOCR is installed by the extra `ocr`, and its models come in its package.
"""

from functools import cache
from importlib.util import find_spec
from statistics import median
from typing import TYPE_CHECKING, Any

from taskmill.documents.layout.page import Fragment, Page, View
from taskmill.documents.page_pictures import flattened

if TYPE_CHECKING:
    from PIL.Image import Image

MARK = "by OCR"
HOW_TO_INSTALL = "to have it read, run `pip install '.[ocr]'` in Taskmill's folder, on each worker"
MOST_PAGES = 300
LONGEST_SIDE = 2000  # pixels
_SURE = 0.9

_is_switched_off = False


def is_installed() -> bool:
    return not _is_switched_off and find_spec("rapidocr") is not None


def switch_off() -> None:
    """Make the rest of this process read files as if the `ocr` extra weren't installed."""
    global _is_switched_off
    _is_switched_off = True


def read_page(picture: "Image", number: int, location: str) -> Page:
    """Return the picture's text as a page, whichever way up the picture is."""
    upright = flattened(picture, LONGEST_SIDE)
    width, height = upright.size
    views = {
        0: View(0, width, 0, height),
        90: View(width, 0, 0, height, is_turned=True),
        270: View(0, width, height, 0, is_turned=True),
        180: View(width, 0, height, 0),
    }
    attempts = []
    for angle, view in views.items():
        sure, found = _recognized(upright.rotate(angle, expand=True))
        attempts.append((sure, found, view))
        if sure >= _SURE:
            break
    _, found, view = max(attempts)
    return Page(number, location, view, found)


def _recognized(picture: "Image") -> tuple[float, list[Fragment]]:
    """Return the confidence that the picture shows upright text, and the fragments found."""
    result = _engine()(picture, use_cls=False, text_score=0)
    if not getattr(result, "txts", None):
        return 1, []
    found, sure = [], 0.0
    for corners, text, score in zip(result.boxes, result.txts, result.scores, strict=True):
        (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
        if len(text) > 2 and bottom - top > right - left:
            continue
        sure += score
        if score >= 0.5 and any(map(str.isalnum, text)):
            found.append(Fragment(text.strip(), left, top, right, bottom))
    # A box's height depends on which letters it holds, and says little about the font size.
    half = median([fragment.height for fragment in found] or [0]) / 2
    evened = [
        f._replace(top=f.middle - half, bottom=f.middle + half) if f.height < 3 * half else f
        for f in found
    ]
    return sure / len(result.txts), evened


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical"})
