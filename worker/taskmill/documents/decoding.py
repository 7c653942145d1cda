"""This module decodes a file's bytes as text."""

import codecs
import re
import unicodedata
from typing import NamedTuple

from taskmill_config.errors import UsageError, concerning


class Unreadable(Exception):
    """A file that can't be read. The message says why."""


class Decoded(NamedTuple):
    text: str  # composed (NFC), with every kind of line end as a line feed
    assumed: str = ""  # the encoding, if it had to be guessed


def decode(data: bytes, encoding: str = "") -> Decoded:
    """Return the text of a file. `encoding`, if the user gave one, applies unless it is Unicode."""
    import chardet

    guess = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        max_bytes=len(data) + 1,
    )["encoding"]
    is_unicode = guess is not None and guess.lower().startswith("utf")
    chosen = guess if is_unicode else encoding or guess
    if chosen is None:
        raise Unreadable("it doesn't look like text; if it is, name its encoding with --encoding")
    text = data.decode(chosen, "replace").removeprefix("\ufeff")
    text = unicodedata.normalize("NFC", re.sub(r"\r+\n|\r", "\n", text.rstrip("\0\x1a")))
    is_sure = is_unicode or encoding or text.isascii()
    return Decoded(text, "" if is_sure else chosen)


@concerning("encoding")
def checked_encoding(name: str | None) -> str:
    """Return Python's own name for the encoding, or "" if none was given."""
    if name is None:
        return ""
    try:
        b"text".decode(name, "replace")
    except (LookupError, ValueError, TypeError):
        examples = "utf-8, windows-1252 or shift_jis"
        raise UsageError(f"There is no encoding {name!r}. Give one such as {examples}.") from None
    return codecs.lookup(name).name
