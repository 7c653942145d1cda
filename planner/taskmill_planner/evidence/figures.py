"""This module finds the figures and URLs in a text, and says whether evidence has them as digits.

It knows no words for numbers. What "thirty-six" or "lakh" means is for the judge to say.
"""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from taskmill_planner.text.numbers import number

# A calculation may use these numbers though no source states them.
CONSTANTS = frozenset(
    map(Decimal, (*range(13), 24, 30, 52, 60, 365, *(10**power for power in range(2, 13))))
)
_MOST_DIGITS = 50
_URL = re.compile(r"(?:https?://|www\.)[^\s<>\"'\])）」、。]+", re.IGNORECASE)
# Scripts without spaces are left out, as nothing in them shows where a file's name starts.
_IN_A_NAME = r"(?:[^\W\u0e00-\u0e7f\u3000-\u9fff]|[%-])"
_FILE_NAME = re.compile(
    rf"(?<!{_IN_A_NAME}){_IN_A_NAME}+\."
    r"(?:pdf|docx|xls[xm]?|pptx|od[tsp]|rtf|html?|eml|[ct]sv|md|txt|json|png)(?![a-z])",
    re.IGNORECASE,
)
_CURRENCY = "[$€£¥₹]"
_NUMBER = re.compile(
    rf"(?P<minus>(?<![^\s(=:*])[-−]{_CURRENCY}?|(?<={_CURRENCY})[-−])?(?P<digits>\d+(?:[.,']\d+)*)"
    r"(?P<last_minus>(?<=[.,]\d\d)-(?![\w(]))?(?P<percent>\s?%|(?=\)\s?%))?"
)
_OPENS_A_CELL = re.compile(rf"(?:^|[|:\n]) ?{_CURRENCY}? ?\({_CURRENCY}?$")
_OPENS_A_BRACKET = re.compile(rf"\({_CURRENCY}?$")
_ENDS_A_CELL = re.compile(r"\)(?: ?%)? ?(?:[|\n]|$)")
_SPACED_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?: \d{3})+(?!\d)")
_NOT_A_FIGURE = re.compile(r"\b[A-Za-z]\d{1,2}[A-Za-z]?\b(?![.,]\d)")  # B2B, Q3, t1
_DOTTED_DATE = re.compile(r"\b(\d{1,2})\.(\d{1,2})\.(\d{4})\b")


class Figure(NamedTuple):
    text: str
    values: tuple[Decimal, ...]  # 1.234 may be either of two, and (90) may or may not be a loss
    is_a_percentage: bool = False

    def rounds(self, exact: Decimal) -> bool:
        """Return whether this figure is that value, to as many decimals as it has."""
        return any(abs(exact - value) * 2 <= last_place(value) for value in self.values)

    def is_stated_by(self, other: "Figure") -> bool:
        """Return whether another figure is plainly this one, or rounds to it.

        A figure that can be read in two ways plainly states only the same digits.
        """
        if self.is_a_percentage and not other.is_a_percentage:
            return False
        if len(set(map(abs, other.values))) > 1:
            return self.values == other.values
        return any(map(self.rounds, other.values))


class Facts(NamedTuple):
    """The figures and URLs that some evidence states."""

    figures: tuple[Figure, ...] = ()
    urls: frozenset[str] = frozenset()

    @property
    def values(self) -> set[Decimal]:
        return {value for figure in self.figures for value in figure.values}

    def states(self, figure: Figure) -> bool:
        return any(map(figure.is_stated_by, self.figures))


def last_place(value: Decimal) -> Decimal:
    """Return what a value's last digit is worth."""
    return Decimal(1).scaleb(int(value.as_tuple().exponent))


def urls(text: str) -> list[str]:
    return [url.rstrip(".,;:!?*/") for url in _URL.findall(text)]


def without_file_names(claim: str) -> str:
    """Return a claim without its file names and URLs, whose digits are no figures."""
    return _FILE_NAME.sub(" ", _URL.sub(" ", claim))


def figures(text: str) -> list[Figure]:
    plain = _SPACED_THOUSANDS.sub(lambda match: match[0].replace(" ", "'"), _plain(text))
    return list(map(_figure, _NUMBER.finditer(plain)))


def facts_in(*texts: str) -> Facts:
    text = "\n".join(texts)
    apart = map(_figure, _NUMBER.finditer(_plain(text)))  # 12 500 may be one figure, or two
    found = dict.fromkeys([*figures(text), *apart])
    return Facts(tuple(found), frozenset(urls(unicodedata.normalize("NFKC", text))))


def joined(*facts: Facts) -> Facts:
    return Facts(
        tuple(figure for some in facts for figure in some.figures),
        frozenset(url for some in facts for url in some.urls),
    )


def _plain(text: str) -> str:
    """Return the text without the digits that are no figures, and with a date's parts apart."""
    text = _NOT_A_FIGURE.sub(" ", _URL.sub(" ", unicodedata.normalize("NFKC", text)))
    return _DOTTED_DATE.sub(r"\1/\2/\3", text)


def _figure(match: re.Match[str]) -> Figure:
    values = _values(match["digits"][:_MOST_DIGITS])
    signed = tuple(value * sign for sign in _signs(match) for value in values)
    return Figure(match[0].strip(), signed, match["percent"] is not None)


def _signs(match: re.Match[str]) -> tuple[int, ...]:
    """Return the signs that a figure may have.

    Brackets make a cell negative. In a sentence, as in "ninety (90) days", they may not.
    """
    if match["minus"] or match["last_minus"]:
        return (-1,)
    text = match.string
    before = text[max(0, match.start() - 8) : match.start()]
    if not (_OPENS_A_BRACKET.search(before) and text.startswith(")", match.end())):
        return (1,)
    is_a_cell = _OPENS_A_CELL.search(before) and _ENDS_A_CELL.match(text, match.end())
    return (-1,) if is_a_cell else (1, -1)


def _values(digits: str) -> list[Decimal]:
    """Return what digits may mean. 1.234 may be either of two numbers, but 1,234 only one."""
    read = number(digits)
    if read is None:  # a version, such as 1.2.3
        return [Decimal(re.sub(r"\D", "", digits))]
    if read.by_point and "," in digits:
        return [Decimal(read.by_point)]
    return [Decimal(value) for value in dict.fromkeys([read.by_point, read.by_comma]) if value]
