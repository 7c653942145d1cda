"""This module turns the currency signs that stand for only one currency into ISO 4217 codes."""

import re
from functools import cache

_LOCAL_SIGNS = {
    "₽": "RUB",
    "₺": "TRY",
    "₴": "UAH",
    "₦": "NGN",
    "zł": "PLN",
    "Kč": "CZK",
    "円": "JPY",
}


def with_codes(unit: str) -> str:
    """Return a unit with codes in place of such signs, as "GBP a month" for "£ a month".

    Signs that several currencies share, such as $, ¥ and kr, stay. A sign gives way to a code that
    follows it, so "£ EGP" is "EGP".
    """
    sign, _, rest = unit.partition(" ")
    if rest and _is_a_sign(sign) and _is_a_code(re.split(r"\W", rest)[0]):
        unit = rest
    return re.sub(r"[^\s/()]+", lambda word: _codes().get(word[0], word[0]), unit)


def _is_a_sign(word: str) -> bool:
    return word in ("$", "¥", "元", "kr", "kr.", "Fr.") or word in _codes()


def _is_a_code(word: str) -> bool:
    from babel.numbers import is_currency

    return len(word) == 3 and word.isupper() and is_currency(word)


@cache
def _codes() -> dict[str, str]:
    """Return the code of each sign. CLDR's root locale has those that hold in any country."""
    from babel import Locale

    signs = Locale("root").currency_symbols
    return {sign: code for code, sign in signs.items() if code != "XXX"} | _LOCAL_SIGNS
