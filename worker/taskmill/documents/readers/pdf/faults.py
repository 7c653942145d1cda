"""This module notices a text layer that doesn't say what the page shows."""

import re

# A font that has no mapping to text gives these characters.
_UNMAPPED = "[\x01-\x08\x0e-\x1f\x80-\x9f\ue000-\uf8ff\ufffd]"
_NO_CHARACTER = re.compile(_UNMAPPED)
_IN_A_WORD = re.compile(rf"{_UNMAPPED}(?<=[^\W\d].)[^\W\d]")
# A caret or an unmapped character where a figure has its sign or its decimal point.
_IN_A_FIGURE = re.compile(rf"\^(?<![^\s(].)\.?\d|{_UNMAPPED}(?<![^\s(\d].)\.?\d")
_RARE = re.compile(r"[!#&+<>?@\\^`{}~¡-ÿ]")
_LONG_WORD = re.compile(r"[A-Za-z]{5,}")
_VOWEL = re.compile("[aeiouyAEIOUY]")
_SELDOM = re.compile("[jkqvwxzJKQVWXZ]")  # no language has more of these than of vowels
_SAMPLE = 600  # characters


def is_faulty(text: str) -> bool:
    """Return whether a page's text has lost its signs or many letters, or is in no language."""
    if len(_NO_CHARACTER.findall(text)) > max(10, len(text) / 3):
        return True
    if ("^" in text or _NO_CHARACTER.search(text)) and (
        _IN_A_FIGURE.search(text) or len(_IN_A_WORD.findall(text)) > max(2, len(text) / 300)
    ):
        return True
    sample = text[len(text) // 2 - _SAMPLE // 2 :][:_SAMPLE] if len(text) > _SAMPLE else text
    rare = _RARE.findall(sample)
    if len(set(rare)) > 5 and len(rare) > max(15, 0.35 * len(sample)):
        return True
    letters = "".join(set(_LONG_WORD.findall(sample)))
    are_words = len(letters) > max(30, len(sample) / 3)
    return are_words and len(_VOWEL.findall(letters)) < len(_SELDOM.findall(letters))
