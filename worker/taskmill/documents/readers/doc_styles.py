"""This module finds the text that the styles of a binary Word file make white, tiny or hidden.

The numbers are those of [MS-DOC].
"""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from taskmill.documents.readers.visibility.colours import TINY_POINTS, WHITE, alike

Look = dict[str, bool]  # whether text is "white", "tiny" or "hidden", as far as that is set

_SIZE, _COLOUR, _COLOUR_NUMBER, _WHITE_NUMBER = 0x4A43, 0x6870, 0x2A42, 8
_HIDDEN, _CHARACTER_STYLE = 0x083C, 0x4A30
_AS_THE_STYLE, _UNLIKE_THE_STYLE = 0x80, 0x81
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, None, 3)  # indexed by a property's top three bits
_PAGE_BYTES = 512
_RUN_PAGES, _PARAGRAPH_PAGES, _STYLE_SHEET = 0xFA, 0x102, 0xA2  # offsets in the file's header


def runs(stream: bytearray, table: bytes) -> Iterator[tuple[range, int]]:
    """Yield the bytes that each run covers, and the offset of its properties, or 0 for none."""
    return _entries(stream, table, _RUN_PAGES, entry_bytes=1)


def properties(data: bytes | bytearray, start: int) -> Iterator[int]:
    """Yield the offset of each property in the list whose length is stored at `start`."""
    return _offsets(data, start + 1, start + 1 + data[start])


def looks(stream: bytearray, table: bytes) -> Iterator[tuple[range, Look]]:
    """Yield each stretch of the text's bytes, with the look that its styles and its run give it."""
    styles = _styles(stream, table)
    paragraphs = sorted(
        (span.start, _style_of_paragraph(stream, start))
        for span, start in _entries(stream, table, _PARAGRAPH_PAGES, entry_bytes=13)
    )
    starts = [start for start, _ in paragraphs]
    for span, start in runs(stream, table):
        own = list(properties(stream, start)) if start else []
        named = [_short(stream, at + 2) for at in own if _short(stream, at) == _CHARACTER_STYLE]
        first, last = bisect_right(starts, span.start), bisect_right(starts, span.stop - 1)
        for at, ends in enumerate(pairwise([span.start, *starts[first:last], span.stop]), first):
            look: Look = {}
            for style in [paragraphs[at - 1][1] if at else 0, *named]:
                look |= styles.get(style, {})
            yield range(*ends), _changed(look, stream, own)


def _changed(look: Look, data: bytes | bytearray, offsets: list[int]) -> Look:
    """Return a look after the properties at these offsets have been applied to it."""
    look = dict(look)
    for at in offsets:
        number, value = struct.unpack_from("<HB", data, at)
        if number == _COLOUR_NUMBER:
            look["white"] = value == _WHITE_NUMBER
        elif number == _COLOUR:  # its fourth byte is set if the colour is automatic
            look["white"] = alike(tuple(data[at + 2 : at + 5]), WHITE) and not data[at + 5]
        elif number == _SIZE:
            look["tiny"] = _short(data, at + 2) <= 2 * TINY_POINTS
        elif number == _HIDDEN and value != _AS_THE_STYLE:
            look["hidden"] = not look.get("hidden") if value == _UNLIKE_THE_STYLE else bool(value)
    return look


def _styles(stream: bytearray, table: bytes) -> dict[int, Look]:
    """Return the look of each paragraph style and character style, by its number."""
    at, size = struct.unpack_from("<II", stream, _STYLE_SHEET)
    if not size:
        return {}
    header_bytes, count, fixed_bytes = struct.unpack_from("<3H", table, at)
    at += 2 + header_bytes
    found: dict[int, tuple[int, list[int]]] = {}  # each style's base, and its properties
    for number in range(count):
        start, at = at + 2, at + 2 + _even(_short(table, at))
        base, kind = divmod(_short(table, start + 2), 16) if at > start else (0, 0)
        if kind in (1, 2):
            name = start + fixed_bytes
            own = name + 4 + 2 * _short(table, name)
            if kind == 1:  # a paragraph's properties come before those of its characters
                own += 2 + _even(_short(table, own))
            end = min(at, own + 2 + _short(table, own)) if own < at else at
            found[number] = base, list(_offsets(table, own + 2, end))

    def look_of(number: int, heirs: frozenset[int]) -> Look:
        if number not in found or number in heirs:
            return {}
        base, own = found[number]
        return _changed(look_of(base, heirs | {number}), table, own)

    return {number: look_of(number, frozenset()) for number in found}


def _style_of_paragraph(stream: bytearray, start: int) -> int:
    return _short(stream, start + (1 if stream[start] else 2)) if start else 0


def _entries(
    stream: bytearray, table: bytes, pages: int, entry_bytes: int
) -> Iterator[tuple[range, int]]:
    """Yield the bytes that each run or paragraph covers, and the offset of its properties or 0."""
    start, size = struct.unpack_from("<II", stream, pages)
    count = max(0, size - 4) // 8
    for number in struct.unpack_from(f"<{count}I", table, start + 4 * (count + 1)):
        page = (number & 0x3FFFFF) * _PAGE_BYTES
        entries = stream[page + _PAGE_BYTES - 1]
        for entry in range(entries):
            offset = stream[page + 4 * (entries + 1) + entry_bytes * entry]
            span = range(*struct.unpack_from("<II", stream, page + 4 * entry))
            yield span, offset and page + 2 * offset


def _offsets(data: bytes | bytearray, at: int, end: int) -> Iterator[int]:
    while at + 3 <= end:
        yield at
        at += 2 + (_OPERAND_BYTES[data[at + 1] >> 5] or 1 + data[at + 2])


def _short(data: bytes | bytearray, at: int) -> int:
    return int.from_bytes(data[at : at + 2], "little")


def _even(size: int) -> int:
    return size + size % 2
