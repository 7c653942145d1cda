"""This module reads the text in pictures with RapidOCR.

RapidOCR is installed by the extra `ocr`, and its models come in its package.
"""

from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from statistics import median
from typing import TYPE_CHECKING, Any

from taskmill.documents.layout.page import Fragment, lines_of

if TYPE_CHECKING:
    from PIL.Image import Image

MARK = "by OCR"
HOW_TO_INSTALL = "to have it read, run `pip install '.[ocr]'` in Taskmill's folder, on each worker"
MOST_PAGES = 300
LONGEST_SIDE = 2000  # pixels
_SURE = 0.9
_WORDS_IN_PROSE = 5  # the fewest words in a line of prose

_is_switched_off = False


def is_installed() -> bool:
    return not _is_switched_off and find_spec("rapidocr") is not None


def switch_off() -> None:
    """Make the rest of this process read files as if the `ocr` extra weren't installed."""
    global _is_switched_off
    _is_switched_off = True


def fragments(picture: "Image") -> list[Fragment]:
    """Return the picture's text in reading order, whichever way up the picture is."""
    from PIL import Image

    upright = Image.new("RGBA", picture.size, "white")  # transparent areas would turn black
    upright.alpha_composite(picture.convert("RGBA"))
    upright.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    attempts = []
    for angle in (0, 90, 270, 180):
        attempts.append(_recognized(upright.convert("RGB").rotate(angle, expand=True)))
        if attempts[-1][0] >= _SURE:
            break
    return _in_order(max(attempts)[1])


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


def _in_order(found: list[Fragment]) -> list[Fragment]:
    """Return the fragments line by line, but one column after the other where prose is in
    columns."""
    lines = lines_of(sorted(found, key=lambda fragment: fragment.middle))
    lines = [sorted(line, key=lambda fragment: fragment.left) for line in lines]
    gutters = [
        (left.right + right.left) / 2
        for line in lines
        for left, right in pairwise(line)
        if min(len(left.text.split()), len(right.text.split())) >= _WORDS_IN_PROSE
    ]
    if len(gutters) < 3:
        return [fragment for line in lines for fragment in line]
    gutter = sorted(gutters)[len(gutters) // 4]
    ordered: list[Fragment] = []
    waiting: list[Fragment] = []
    for line in [*lines, []]:
        if line and not any(f.left < gutter < f.right for f in line):
            waiting += line
            continue
        for side in (
            [f for f in waiting if f.right <= gutter],
            [f for f in waiting if f.right > gutter],
        ):
            ordered += _in_order(side) if len(side) < len(found) else side
        ordered += line
        waiting = []
    return ordered
