"""Make text safe to store, and to put into a line or a report."""

import re
import unicodedata
from collections.abc import Container

_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKUP = re.compile(r"[\\\[\]<`*]|(?<=\d)】|~(?=~)|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")


def one_line(text: str) -> str:
    return " ".join(text.split())


def folded(text: str) -> str:
    """For searching, whatever the case or the width of its letters."""
    return unicodedata.normalize("NFKC", text).casefold()


def clean(text: str) -> str:
    """Text that can be encoded and stored: no lone surrogates, no NULs."""
    return text.encode("utf-8", "replace").decode("utf-8").replace("\0", "")


def escaped(text: str) -> str:
    """A source's text must not turn into markup, such as a link, a picture or a citation."""
    return _MARKUP.sub(r"\\\g<0>", text)


def visible(text: str) -> str:
    """Control characters, which a terminal would obey, written out as JSON escapes."""
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def shorten(text: str, most: int) -> str:
    line = one_line(text)
    return line if len(line) <= most else f"{line[: most - 1]}…"


def unused_name(name: str, taken: Container[str]) -> str:
    """The name itself, or else name_2, name_3 and so on."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
