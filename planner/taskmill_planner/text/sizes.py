"""This module makes text fit a context window without knowing the model's tokenizer."""

from collections.abc import Sequence

_CUT = " […]"


def estimate_tokens(text: str) -> int:
    """Return an estimate of the text's tokens that errs on the high side.

    Small tokenizers spend nearly two tokens on a Japanese character.
    """
    ascii_bytes = len(text.encode("ascii", "ignore"))
    other_bytes = len(text.encode("utf-8", "replace")) - ascii_bytes
    return (ascii_bytes + 2) // 3 + (other_bytes * 3 + 4) // 5


def clip(text: str, tokens: int) -> str:
    """Return as much of the text's start as fits in `tokens`, cut at a line's end if one is
    near."""
    if estimate_tokens(text) <= tokens:
        return text
    room = tokens - estimate_tokens(_CUT)
    if room <= 0:
        return ""
    head = text[: room * 3]
    while (size := estimate_tokens(head)) > room:
        head = head[: min(len(head) - 1, len(head) * room // size)]
    line_end = head.rfind("\n")
    return (head[:line_end] if line_end > len(head) // 2 else head) + _CUT


def squeeze(texts: Sequence[str], tokens: int) -> list[str]:
    """Return the texts cut to fit in `tokens` together.

    Short texts stay whole, and the long ones are cut to one length.
    """
    fitted = list(texts)
    by_size = sorted(range(len(texts)), key=lambda i: estimate_tokens(texts[i]))
    for done, index in enumerate(by_size):
        fitted[index] = clip(texts[index], tokens // (len(texts) - done))
        tokens -= estimate_tokens(fitted[index])
    return fitted
