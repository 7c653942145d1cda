"""This module gathers a PDF page's characters into fragments, by their positions.

A page has thousands of characters, so they are handled as arrays. Each box is a row of left, top,
right and bottom.
"""

import ctypes
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Sequence
from ctypes import c_int, c_void_p
from functools import reduce
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from taskmill.documents.layout.page import Fragment, Rule, View
from taskmill.documents.readers.pdf.drawing import Box, address, by_address
from taskmill.documents.readers.pdf.hidden import HiddenText

Boxes = NDArray[np.float32]
Flags = NDArray[np.bool_]
Turn = Callable[[Any], Boxes]

_WIDE_GAP = 0.65  # times the line's height, which is more than a space between words
_NARROW_GAP, _UNEVEN = 0.12, 0.08
_TINY, _SMALLEST = 2.5, 1.8  # points; the second holds on a page that is mostly in tiny print
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_MIRRORED = str.maketrans("()[]{}", ")(][}{")
_LINE_END_HYPHENS = (0x02, 0xFFFE)  # as PDFium gives them
_SPACES = (0, 0x09, 0x0A, 0x0D, 0x20, 0xA0, 0x3000)
_ALEFS, _LAM = (0x622, 0x623, 0x625, 0x627), 0x644
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st"})
_box_of_character = by_address(raw.FPDFText_GetLooseCharBox, c_void_p, c_int, c_void_p)


class Characters:
    """A page's characters, in coordinates that follow the direction in which most are read."""

    def __init__(self, source: pdfium.PdfPage) -> None:
        self._source, self._layer = source, source.get_textpage()
        self._codes = _codes(self._layer)
        self.text = self._codes.tobytes().decode("utf-32-le", "replace")
        self._shown = np.flatnonzero(~_is_among(self._codes, _SPACES))
        boxes = _boxes(self._layer, self._shown)
        letters = self._codes[(self._codes > 0x40) & (self._codes < 0x900)]
        is_mirrored = 2 * np.count_nonzero(letters >= 0x590) > len(letters)  # Hebrew or Arabic
        self.turn = _turn(boxes, source.get_rotation(), is_mirrored=bool(is_mirrored))
        self._boxes, self.view = self.turn(boxes), _view(source, self.turn)

    def rules(self, lines: Sequence[Box]) -> tuple[list[Rule], list[Rule]]:
        """Return the drawn lines that run along the text, and those that run across it."""
        across, down = [], []
        for left, top, right, bottom in self.turn(lines).tolist() if lines else ():
            if right - left > bottom - top:
                across.append(Rule((top + bottom) / 2, left, right))
            elif bottom - top > 4:
                down.append(Rule((left + right) / 2, top, bottom))
        return across, down

    def fragments(
        self, hidden: HiddenText, across: list[Rule], down: list[Rule]
    ) -> tuple[list[Fragment], list[Fragment]]:
        """Return the visible, unstruck text as two lists of fragments: level and sideways."""
        codes, shown, boxes = self._codes, self._shown, self._boxes
        seen = _within(boxes, self.turn([self._source.get_bbox()])[0], margin=5)
        seen &= ~(_struck(boxes, across) | _tiny(boxes, codes[shown]))
        seen &= ~hidden.among(self._layer, shown, boxes, self.view)
        if not seen.any():
            return [], []
        level, sideways = _fragments(codes, shown, boxes, seen, down, self._are_two_pieces)
        return _with_brackets_turned(level) if codes.max(initial=0) >= 0x590 else level, sideways

    def _are_two_pieces(self, at: int) -> bool:
        """Return whether one drawn piece of text ends with this character, and another follows."""
        a, b, c, d = (
            address(raw.FPDFText_GetTextObject(self._layer, at + n)) for n in range(-1, 3)
        )
        return a == b != c == d


def _view(source: pdfium.PdfPage, turn: Turn) -> View:
    left, bottom, right, top = source.get_bbox()
    corners = [(left, top), (left, bottom), (right, bottom), (right, top)] * 2
    at = source.get_rotation() // 90
    first, beside, last = turn([2 * corners[at + step] for step in (0, 3, 2)])[:, :2].tolist()
    if first[0] == beside[0]:
        return View(first[1], last[1], first[0], last[0], is_turned=True)
    return View(first[0], last[0], first[1], last[1])


def _with_brackets_turned(fragments: list[Fragment]) -> list[Fragment]:
    """Return the fragments with right-to-left brackets mirrored, if the page has them backwards."""
    text = "\n".join(fragment.text for fragment in fragments)
    if not _RIGHT_TO_LEFT.search(text):
        return fragments
    letter = _RIGHT_TO_LEFT.pattern
    backwards = re.findall(rf"[)\]]{letter}|{letter}[(\[]", text)
    if len(backwards) <= len(re.findall(rf"[(\[]{letter}|{letter}[)\]]", text)):
        return fragments
    return [
        f._replace(text=f.text.translate(_MIRRORED)) if _RIGHT_TO_LEFT.search(f.text) else f
        for f in fragments
    ]


def _codes(characters: pdfium.PdfTextPage) -> NDArray[np.uint32]:
    count, text = characters.count_chars(), characters.get_text_range(errors="surrogatepass")
    if len(text) == count:
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").copy()
    else:  # PDFium left some characters out of the text, so the indexes no longer agree
        codes = np.array([raw.FPDFText_GetUnicode(characters, at) for at in range(count)], "<u4")
    codes[_is_among(codes, _LINE_END_HYPHENS)] = ord("-")
    return codes


def _is_among(codes: NDArray[np.uint32], few: Sequence[int]) -> Flags:
    """Return which codes are among `few`.

    For one page, this is several times faster than np.isin.
    """
    found: Flags = reduce(np.logical_or, (codes == code for code in few))
    return found


def _boxes(characters: pdfium.PdfTextPage, indexes: NDArray[np.intp]) -> Boxes:
    boxes = np.zeros((len(indexes), 4), np.float32)
    handle = ctypes.cast(characters.raw, ctypes.c_void_p).value
    addresses = range(boxes.ctypes.data, boxes.ctypes.data + boxes.nbytes, boxes.itemsize * 4)
    deque(map(_box_of_character, repeat(handle), indexes.tolist(), addresses), maxlen=0)
    return boxes


def _turn(boxes: Boxes, rotation: int, *, is_mirrored: bool) -> Turn:
    """Return a function that maps PDF coordinates to ones in which most text runs horizontally."""
    stride = 1 + len(boxes) // 400
    steps = boxes[1::stride, :2] - boxes[:-1:stride, :2]
    across, up = np.sort(steps, axis=0)[len(steps) // 2] if len(steps) else (1, 0)
    if is_mirrored:
        across, up = -across, -up
    if abs(up) > abs(across):
        x, y, signs = 1, 0, (np.sign(up), np.sign(up))
    else:
        x, y, signs = 0, 1, (-1, 1) if rotation == 180 and across < 0 else (1, -1)
    if is_mirrored:
        signs = -signs[0], signs[1]

    def turned(given: Sequence[Box] | Boxes) -> Boxes:
        edges = np.asarray(given, np.float32).reshape(-1, 4).T
        xs, ys = edges[x::2] * np.float32(signs[0]), edges[y::2] * np.float32(signs[1])
        return np.array([np.minimum(*xs), np.minimum(*ys), np.maximum(*xs), np.maximum(*ys)]).T

    return turned


def _within(boxes: Boxes, area: Boxes, margin: float = 0) -> Flags:
    x, y = (boxes[:, 0] + boxes[:, 2]) / 2, (boxes[:, 1] + boxes[:, 3]) / 2
    left, top, right, bottom = area
    inside: Flags = (
        (left - margin < x) & (x < right + margin) & (top - margin < y) & (y < bottom + margin)
    )
    return inside


def _tiny(boxes: Boxes, letters: NDArray[np.uint32]) -> Flags:
    """Return which characters are too small to read. A full stop goes by its neighbours."""
    sizes = np.maximum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1])
    tiny: Flags = sizes < _TINY
    if 2 * tiny.sum() > len(tiny):
        tiny = sizes < _SMALLEST
    for at in np.flatnonzero(tiny).tolist():
        tiny[at] = chr(letters[at]).isalnum() or sizes[max(0, at - 1) : at + 2].max() < _TINY
    return tiny


def _struck(boxes: Boxes, across: list[Rule]) -> Flags:
    """Return which characters are struck through.

    A line counts only if it starts and ends with the text under it, which the lines of a chart or a
    table don't.
    """
    struck = np.zeros(len(boxes), bool)
    left, top, right, bottom = boxes.T
    height, centre = bottom - top, (left + right) / 2
    highest, lowest = top + 0.38 * height, top + 0.7 * height
    for at, start, end in across:
        under = np.flatnonzero((highest < at) & (at < lowest))
        under = under[(start < centre[under]) & (centre[under] < end)] if len(under) else under
        if len(under):
            slack = 0.7 * height[under].max()
            struck[under] |= left[under].min() - start < slack and end - right[under].max() < slack
    return struck


def _typical(starts: NDArray[np.intp], heights: Boxes) -> NDArray[np.intp]:
    """Return, for each fragment, a character of typical height, and so not a footnote's mark."""
    lengths = np.append(starts[1:], len(heights)) - starts
    samples = starts[:, None] + (lengths[:, None] * np.array([0.1, 0.3, 0.5, 0.7, 0.9])).astype(int)
    order = np.argsort(heights[samples], axis=1)
    chosen: NDArray[np.intp] = samples[np.arange(len(starts)), order[:, 3]]
    return chosen


def _fragments(
    codes: NDArray[np.uint32],
    shown: NDArray[np.intp],
    boxes: Boxes,
    seen: Flags,
    down: list[Rule],
    are_two_pieces: Callable[[int], bool],
) -> tuple[list[Fragment], list[Fragment]]:
    """Return the visible characters joined into fragments: the level ones, and the sideways ones.

    Most arrays here compare each character with the one before it.
    """
    spaces_so_far = np.cumsum(_is_among(codes, _SPACES[4:]), dtype=np.int32)
    dropped: Any = 0  # the width of what can't be seen between two characters
    if not seen.all():
        dropped = np.diff(np.cumsum(np.where(seen, 0, boxes[:, 2] - boxes[:, 0]))[seen])
        shown, boxes = shown[seen], boxes[seen]
    letters, (left, top, right, bottom) = codes[shown], boxes.T
    height, width, is_skipping = bottom - top, right - left, shown[1:] - shown[:-1] > 1
    taller, shorter = np.maximum(height[1:], height[:-1]), np.minimum(height[1:], height[:-1])
    shared = np.minimum(bottom[1:], bottom[:-1]) - np.maximum(top[1:], top[:-1])
    gap = np.maximum(left[1:] - right[:-1], left[:-1] - right[1:]) - dropped
    # The letters of a sideways word stand one above the other, with no line's end between them.
    is_stacked = (np.abs(left[1:] - left[:-1]) < 0.25) & (-shared < 0.5 * width[1:])
    is_stacked &= (np.abs(width[1:] - width[:-1]) < 0.25) & (codes[shown[1:] - 1] != ord("\n"))
    is_apart = is_skipping | (letters[:-1] == ord("-")) | (gap > taller) | (shared < 0)
    is_digit = (letters >= ord("0")) & (letters <= ord("9"))
    # A typewriter's space is as wide as a letter, but it parts two cells only between figures.
    is_typed = np.maximum(np.abs(gap - width[1:]), np.abs(gap - width[:-1])) < 0.1 * gap
    is_typed &= ~(is_digit[1:] & is_digit[:-1]) & (letters[1:] < 0x2E80) & (gap < 1.1 * taller)
    is_wide = (gap > _WIDE_GAP * taller) & ~is_typed
    breaks = np.where(shared > 0.4 * shorter, is_wide, is_apart & ~is_stacked)
    is_uneven = is_digit[1:] & is_digit[:-1] & ~is_skipping & (np.abs(gap) > _UNEVEN * taller)
    for index in np.flatnonzero(is_uneven):  # as where a date runs up against an amount
        breaks[index] |= are_two_pieces(int(shown[index]))
    for at, start, end in down:
        crossing = np.flatnonzero((right[:-1] - 1 <= at) & (at <= left[1:] + 1) & (gap > 0.5))
        breaks[crossing[(start < top[crossing] + 3) & (bottom[crossing] - 3 < end)]] = True
    is_spaced = (np.diff(spaces_so_far[shown]) > 0) | (is_skipping & (gap > _NARROW_GAP * taller))
    rise = np.where(shorter < 0.85 * taller, (bottom[:-1] - bottom[1:]) / np.maximum(taller, 1), 0)
    is_minus = _is_among(letters, (ord("-"), ord("−"))) & np.append(is_digit[1:], False)
    is_raised = (is_digit | is_minus)[1:] & (rise > 0.2) & (height[1:] < height[:-1])
    is_spaced |= is_digit[:-1] & (rise < -0.2) & (is_digit[1:] | (letters[1:] >= ord("A")))
    # PDFium reverses Arabic letter by letter, which also swaps the two letters of the lam-alef
    # ligature.
    turned = np.flatnonzero(
        _is_among(letters[:-1], _ALEFS) & (letters[1:] == _LAM) & (left[1:] == left[:-1])
    )
    letters[turned], letters[turned + 1] = _LAM, letters[turned]
    woven = np.zeros((len(letters), 2), "<u4")  # each character, and what follows it
    woven[:, 0], after = letters, woven[:-1, 1]
    after[is_spaced], after[is_raised], after[breaks] = ord(" "), ord("^"), ord("\n")
    text = woven.tobytes().decode("utf-32-le", "surrogatepass").replace("\0", "")
    if letters.max() >= 0xD800:
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = text.translate(_LIGATURES)
    text = unicodedata.normalize("NFC", text)  # many fonts give ";" as the Greek question mark
    starts = np.append(0, np.flatnonzero(breaks) + 1)
    middles = _typical(starts, height)
    lefts, rights = np.minimum.reduceat(left, starts), np.maximum.reduceat(right, starts)
    tops = top[middles]
    places = (
        edge.tolist() for edge in (lefts, tops, rights, np.maximum(bottom[middles], tops + 1))
    )
    highest, lowest = np.minimum.reduceat(top, starts), np.maximum.reduceat(bottom, starts)
    tallest = np.maximum(1.8 * np.maximum.reduceat(height, starts), rights - lefts)
    are_sideways = (lowest - highest > tallest).tolist()
    level, sideways = [], []
    for at, found in enumerate(map(Fragment, text.split("\n"), *places)):
        if found.text.strip() and are_sideways[at]:
            sideways.append(found._replace(top=float(highest[at]), bottom=float(lowest[at])))
        elif found.text.strip():
            level.append(found)
    return level, sideways
