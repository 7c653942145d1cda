"""This module makes text safe to store, and to put into a line or a report."""

import re
import unicodedata
from collections.abc import Container

_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKUP = re.compile(r"[\\\[\]<`*]|(?<=\d)】|~(?=~)|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")


def one_line(text: str) -> str:
    return " ".join(text.split())


def folded(text: str) -> str:
    """Return the text in a form for searching, which ignores the case and width of letters."""
    return unicodedata.normalize("NFKC", text).casefold()


def unaccented(text: str) -> str:
    """Return the text as `folded` does, and without accents, so that "cafe" finds "Café"."""
    if text.isascii():
        return text.lower()
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", folded(text)))
    return unicodedata.normalize("NFC", bare)


def name_key(name: str) -> str:
    """Return a form of a name that is the same however its case, spaces and stops are written.

    What parts two digits is kept, as version 1.1 is not version 11.
    """
    return re.sub(r"(?<!\d)[\s.,'’\"“”‐–-]|[\s.,'’\"“”‐–-](?!\d)", "", folded(name))


def clean(text: str) -> str:
    """Return the text without lone surrogates and NULs, so that it can be encoded and stored."""
    return text.encode("utf-8", "replace").decode("utf-8").replace("\0", "")


def escaped(text: str) -> str:
    """Escape a source's text, so that it can't become markup such as a link, picture or
    citation."""
    return _MARKUP.sub(r"\\\g<0>", text)


def visible(text: str) -> str:
    """Return the text with control characters, which a terminal would obey, as JSON escapes."""
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def shorten(text: str, most: int) -> str:
    line = one_line(text)
    return line if len(line) <= most else f"{line[: most - 1]}…"


def unused_name(name: str, taken: Container[str]) -> str:
    """Return the name itself if it isn't taken, or else name_2, name_3 and so on."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
