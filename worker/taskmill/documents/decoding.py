"""Bytes to text, in the encodings that people's editors save."""

import codecs
import re
import unicodedata

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_LEGACY = ["cp932", "euc_jp", "gb18030", "big5", "cp949", "cp1251", "cp1252", "cp1253", "cp1255"]


class Unreadable(Exception):
    """A file that can't be read. The message says why."""


def decode(data: bytes) -> str:
    """The text, composed (NFC), with every kind of line end as a line feed."""
    text = data.decode(_encoding(data), "replace")
    if "\0" in text.rstrip("\0"):
        raise Unreadable("it isn't text")
    return unicodedata.normalize("NFC", re.sub(r"\r+\n|\r", "\n", text.rstrip("\0\x1a")))


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if data.rstrip(b"\0").count(0) > 0:
        low, high = data[0::2].count(0), data[1::2].count(0)
        if max(low, high) > 8 * min(low, high) and max(low, high) > len(data) // 50:
            return "utf-16-be" if low > high else "utf-16-le"
        raise Unreadable("it isn't text")
    if _text(data, "utf-8") is not None:
        return "utf-8"
    # Detectors guess badly on short files, so the two commonest cases are recognised outright.
    for encoding in ("cp932", "euc_jp"):
        japanese = _text(data, encoding) or ""
        if len(re.findall("[\u3041-\u30ff]", japanese)) * 6 > len(re.findall("[^\0-~]", japanese)):
            return encoding
    if len(re.findall(rb"[\x80-\xff]{3}", data)) * 12 < len(re.findall(rb"[\x80-\xff]", data)):
        return "cp1252"  # accents and signs stand alone among ASCII letters
    import charset_normalizer

    guess = charset_normalizer.from_bytes(data, cp_isolation=_LEGACY).best()
    if guess is None:
        raise Unreadable("its encoding is unclear; save it as UTF-8")
    return guess.encoding


def _text(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return None
