"""This module edits a file in Word's binary format as `marking` describes, and reads the headers,
footers and text boxes that anydoc leaves out. The numbers are those of [MS-DOC]."""

import io
import re
import struct
from collections.abc import Iterator
from itertools import accumulate

import olefile

from taskmill.documents.readers.doc_styles import looks, properties, runs
from taskmill.documents.readers.gaps import Gaps, may_cover_text

_STRUCK, _ITALIC, _OUTLINED, _SCRIPT = 0x0837, 0x0836, 0x0838, 0x2A48
_REMOVED = (_STRUCK, 0x0800, 0x2A53)  # also deleted, and double strikethrough
# The properties that shade characters, paragraphs and cells, as they are stored.
_SHADING = re.compile(rb"\x71\xca|\x66\x48|\x0c\x2a[^\0]|\x4d\xc6|\x2d\x44|[\x09\x12\x60\x70]\xd6")
_SHAPES, _SHAPE_BYTES = 0x1DA, 26  # where the header lists the body's floating shapes
# The stories in the order in which their text is stored. Those without a name aren't read here.
_STORIES = ("", "", "page header or footer", "", "", "", "text box", "page header or footer")
_OPTIONAL_HYPHEN = "\x1f"  # which takes no room within a line
_FIELD_CODE = re.compile("\x13[^\x13\x14\x15]*[\x14\x15]")


def marked(data: bytes, gaps: Gaps) -> bytes:
    with olefile.OleFileIO(out := io.BytesIO(data), write_mode=True) as container:
        if (streams := _streams(container)) is None:
            return data
        stream, table = streams
        _blank_unseen(stream, table, gaps)
        if _has_a_shape_in_front(stream, table):
            gaps.doubt_what_is_covered()
        for start in {start for _, start in runs(stream, table) if start}:
            for at in properties(stream, start):
                number, value = struct.unpack_from("<HB", stream, at)
                if number in _REMOVED and value not in (0, 0x80):
                    _strike(stream, start)
                    break
                if number == _SCRIPT and value == 1:
                    struct.pack_into("<H", stream, at, _ITALIC)
                elif number == _ITALIC:
                    struct.pack_into("<H", stream, at, _OUTLINED)
        container.write_stream("WordDocument", bytes(stream))
        return out.getvalue()


def side_texts(data: bytes) -> Iterator[tuple[str, str]]:
    """Yield the place and text of each paragraph outside the body, from a file that is marked."""
    with olefile.OleFileIO(io.BytesIO(data)) as container:
        if (streams := _streams(container)) is None:
            return
    stream, table = streams
    ends = list(accumulate(struct.unpack_from("<8I", stream, 0x4C), initial=0))
    struck = [
        span
        for span, start in runs(stream, table)
        if start and stream[start + 1 : start + 4] == struct.pack("<HB", _STRUCK, 1)
    ]
    for number, place in enumerate(_STORIES):
        found = _characters(stream, table, range(ends[number], ends[number + 1])) if place else ()
        text = "".join(c for at, c in found if c == "\r" or not any(at in span for span in struck))
        text = text.replace(_OPTIONAL_HYPHEN, "")
        while _FIELD_CODE.search(text):
            text = _FIELD_CODE.sub("", text)
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
        for paragraph in dict.fromkeys(text.replace("\x07\x07", "\r").split("\r")):
            yield place, re.sub("[\0-\x1f]", " ", paragraph.replace("\x1e", "-"))


def _streams(container: olefile.OleFileIO) -> tuple[bytearray, bytes] | None:
    """Return the main stream and its table, or None if the file is encrypted or before 1997."""
    stream = bytearray(container.openstream("WordDocument").read())
    table = f"{stream[11] >> 1 & 1}Table"
    if not container.exists(table) or stream[11] & 1:
        return None
    return stream, container.openstream(table).read()


def _strike(stream: bytearray, start: int) -> None:
    """Replace a run's properties with strikethrough alone."""
    struct.pack_into("<BHB", stream, start, 3, _STRUCK, 1)


def _blank_unseen(stream: bytearray, table: bytes, gaps: Gaps) -> None:
    """Overwrite invisible text with optional hyphens. Marks, such as a paragraph's end, stay."""
    has_shapes = any(struct.unpack_from("<I4xI", stream, _SHAPES + 4))
    may_be_shaded = has_shapes or _SHADING.search(stream) or _SHADING.search(table)
    pieces = list(_pieces(stream, table))
    for span, look in list(looks(stream, table)):
        if look.get("hidden") or look.get("tiny") or (look.get("white") and not may_be_shaded):
            for held, start, width in pieces:
                end = min(span.stop, start + len(held) * width, len(stream))
                for at in range(max(span.start, start), end, width):
                    if int.from_bytes(stream[at : at + width], "little") >= ord(" "):
                        stream[at : at + width] = ord(_OPTIONAL_HYPHEN).to_bytes(width, "little")
        elif look.get("white"):
            gaps.doubt(_text(stream, table, only=span))


def _has_a_shape_in_front(stream: bytearray, table: bytes) -> bool:
    """Return whether a shape floats over the body, with no text flowing around it."""
    start, size = struct.unpack_from("<II", stream, _SHAPES)
    count = max(0, size - 4) // (4 + _SHAPE_BYTES)
    for at in range(start + 4 * (count + 1), start + size, _SHAPE_BYTES)[:count]:
        left, top, right, bottom, flags = struct.unpack_from("<4x4iH", table, at)
        is_in_front = flags >> 5 & 15 == 3 and not flags >> 14 & 1
        if is_in_front and may_cover_text((right - left) / 20, (bottom - top) / 20):
            return True
    return False


def _pieces(stream: bytearray, table: bytes) -> Iterator[tuple[range, int, int]]:
    """Yield each piece of the text: its positions, its first byte, and the bytes of a character."""
    (at,) = struct.unpack_from("<I", stream, 0x1A2)
    while table[at] == 1:
        at += 3 + struct.unpack_from("<H", table, at + 1)[0]
    count = (struct.unpack_from("<I", table, at + 1)[0] - 4) // 12
    positions = struct.unpack_from(f"<{count + 1}I", table, at + 5)
    for piece in range(count):
        (offset,) = struct.unpack_from("<I", table, at + 5 + 4 * (count + 1) + 8 * piece + 2)
        start, width = ((offset & 0x3FFFFFFF) // 2, 1) if offset & 0x40000000 else (offset, 2)
        yield range(positions[piece], positions[piece + 1]), start, width


def _characters(stream: bytearray, table: bytes, wanted: range) -> Iterator[tuple[int, str]]:
    """Yield the offset and the character at each of the wanted positions."""
    for held, start, width in _pieces(stream, table):
        for position in range(max(held.start, wanted.start), min(held.stop, wanted.stop)):
            at = start + (position - held.start) * width
            code = stream[at : at + width]
            yield (
                at,
                code.decode("cp1252", "replace") if width == 1 else chr(code[0] | code[1] << 8),
            )


def _text(stream: bytearray, table: bytes, only: range) -> str:
    """Return the printable text that is stored in the given bytes."""
    for held, start, width in _pieces(stream, table):
        if start <= only.start < start + len(held) * width:
            text = stream[only.start : only.stop].decode(
                ("cp1252", "utf-16-le")[width - 1], "replace"
            )
            return "".join(filter(str.isprintable, text))
    return ""
