"""This module parses numbers as people write them.

They may have separators, currency signs, and brackets for a loss.
"""

import re
import unicodedata
from typing import NamedTuple

_CODES = "USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|BRL|MXN"
_UNIT = rf"(?:[A-Z]{{0,2}}\$|[€£¥₹₩₽₺₪%円元\\]|{_CODES}|kr\.?|zł|Kč|Fr\.)"
_DRESSED = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_UNIT})? ?(?P<open>\(?)(?P<inner_sign>-?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?(?:[eE][-+]?[0-9]{{1,2}})?)(?P<close>\)?)"
    rf"(?P<last_sign>-?) ?(?P<after>{_UNIT})?"
)
_FRACTION = re.compile(r"-?[0-9]+([.,])(?:[0-9]{1,2}|[0-9]{4,})")
_SIGNS = str.maketrans("−–▲△’", "----'")
_LONGEST = 60
PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?")


def _grammar(point: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}(?!,)"
    return re.compile(rf"({grouped}|\d*)(?:[{point}](\d+))?([eE][-+]?\d+)?")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class Number(NamedTuple):
    """A number's value, read both with a decimal point and with a decimal comma.

    A reading that makes no sense is None.
    """

    by_point: str | None
    by_comma: str | None
    unit: str = ""

    def value(self, decimal: str) -> str | None:
        return self.by_point if decimal == "." else self.by_comma


def number(text: str) -> Number | None:
    if text.isdigit() and text.isascii():
        return Number(text, text)
    if len(text) > _LONGEST:
        return None
    if match := _FRACTION.fullmatch(text):  # a fast path, as a column may have a million values
        value = text.replace(",", ".")
        return Number(value, None) if match[1] == "." else Number(None, value)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    bracketed = text.startswith("(") and text.endswith(")")
    match = _DRESSED.fullmatch(text[1:-1] if bracketed else text)
    if not match or bool(match["open"]) != bool(match["close"]):
        return None
    minus = "-" in (match["sign"], match["inner_sign"], match["last_sign"])
    sign = "-" if minus or bracketed or match["open"] else ""
    by_point, by_comma = (_value(sign, match["digits"], decimal) for decimal in ".,")
    if by_point is None and by_comma is None:
        return None
    return Number(by_point, by_comma, match["before"] or match["after"] or "")


def _value(sign: str, digits: str, decimal: str) -> str | None:
    if not (match := _GRAMMARS[decimal].fullmatch(digits)):
        return None
    whole = match[1] if match[1].isdigit() else re.sub(r"\D", "", match[1]) or "0"
    return f"{sign}{whole}{'.' + match[2] if match[2] else ''}{match[3] or ''}"
