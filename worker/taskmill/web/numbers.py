"""This module reads numbers as people type them into a form: 0,50, $2, 10k or 200,000."""

import re
from decimal import Decimal

from taskmill.objectives.spec import options_of
from taskmill_config.errors import Flag, UsageError, concerning

_IN_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,.\s'’])\d{3}(?:\1\d{3}){0,4}")
# A comma before three digits may part thousands or decimals, so "1,000" is no decimal.
_DECIMAL = re.compile(r"(\d{0,15}\.\d{1,15}|\d{1,15}(?:,\d\d?)?|0,\d{1,15})\s*([km]?)")
_FACTORS = {"": 1, "k": 10**3, "m": 10**6}


def typed_number(value: object, option: str) -> object:
    """Return the number that a text plainly means, or raise a UsageError.

    A value that isn't text is returned as it is.
    """
    if not isinstance(value, str):
        return value
    is_whole, text = options_of()[option].type is int, value.strip().lower()
    if is_whole and _IN_THOUSANDS.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    if found := _DECIMAL.fullmatch(text if is_whole else text.strip("$ ")):
        number = Decimal(found[1].replace(",", ".")) * _FACTORS[found[2]]
        if not is_whole:
            return float(number)
        if number == int(number):
            return int(number)
    wanted = "a whole number, such as 25 or 10k" if is_whole else "an amount, such as 0.50 or 1000"
    with concerning(option):
        raise UsageError(Flag(option), f" takes {wanted}, not {value[:40]!r}.")
