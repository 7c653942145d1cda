"""Find the figures and URLs in a claim, and check them against evidence."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from taskmill_planner.text.numbers import number

# What a calculation may use though no source states it.
CONSTANTS = frozenset(
    map(Decimal, (*range(13), 24, 30, 52, 60, 365, *(10**power for power in range(2, 13))))
)
_MOST_DIGITS = 50
_URL = re.compile(r"(?:https?://|www\.)[^\s<>\"'\])）」、。]+", re.IGNORECASE)
_IN_A_NAME = r"(?:[^\W\u0e00-\u0e7f\u3000-\u9fff]|[%-])"  # without spaces, no name's start shows
_FILE_NAME = re.compile(
    rf"(?<!{_IN_A_NAME}){_IN_A_NAME}+\."
    r"(?:pdf|docx|xls[xm]?|pptx|od[tsp]|rtf|html?|eml|[ct]sv|md|txt|json|png)(?![a-z])",
    re.IGNORECASE,
)
_POWERS = {
    **dict.fromkeys(["thousand", "k", "千"], 3),
    **dict.fromkeys(["million", "millions", "millionen", "millones", "mio", "mn", "百万"], 6),
    **dict.fromkeys(["billion", "billions", "milliarden", "bn"], 9),
    "m": 6,
    "trillion": 12,
    "万": 4,
    "千万": 7,
    "億": 8,
    "亿": 8,
    "兆": 12,
}
_SCALE = "|".join(sorted(_POWERS, key=len, reverse=True))
_NUMBER = re.compile(
    r"(?P<sign>(?<![^\s(=:*])[-−](?=\d))?(?P<digits>\d+(?:[.,']\d+)*)"
    rf"(?:\s?(?P<scale>{_SCALE})(?![a-z]))?(?P<percent>\s?(?:%|percent|per cent))?",
    re.IGNORECASE,
)
_SCALE_NOTE = re.compile(
    r"(?P<figure>\d ?)?(?:(?<![a-z])"
    r"(?P<word>thousand|[mb]illion|mio|bn|mn|百万|千|億)(?:s|en)?(?![a-z])"
    r"|(?:[$€£]|\b(?:USD|EUR|GBP) ?)(?P<short>[mk])\b|(?<![\d,.])['’$€£(]000s?\b)",
    re.IGNORECASE,
)
_OPENS_A_CELL = re.compile(r"(?:^|[|:\n]) ?[$€£¥]? ?\([$€£¥]?$")
_OPENS_A_BRACKET = re.compile(r"\([$€£¥]?$")
_ENDS_A_CELL = re.compile(r"\) ?(?:[|\n]|$)")
_COMPOUND = re.compile(
    r"(?:\d[\d,]{0,6}(?:千万|[兆億亿万千])){1,4}\d[\d,]{0,6}(?:千万|[億亿万千])?"
)
_SPACED_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?: \d{3})+(?!\d)")
_NOT_A_FIGURE = re.compile(r"\b[A-Za-z]\d{1,2}[A-Za-z]?\b(?![.,]\d)")  # B2B, Q3, t1
_DOTTED_DATE = re.compile(r"\b(\d{1,2})\.(\d{1,2})\.(\d{4})\b")
_SPELLED_LARGE = re.compile(r"\b[a-z]{3,6}(?= (?:thousand|million|billion)\b)", re.IGNORECASE)
_ROUGHLY = re.compile(
    r"(?:about|around|roughly|approx\w*\.?|nearly|almost|over|under|than|some|~|≈|約|约|およそ)"
    r"\W{0,3}$",
    re.IGNORECASE,
)
_SPELLED = {
    word: value
    for listed in (
        "one two three four five six seven eight nine ten eleven twelve",
        "first second third fourth fifth sixth seventh eighth ninth tenth",
        "january february march april may june july august september october november december",
        "一 二 三 四 五 六 七 八 九 十",
    )
    for value, word in enumerate(listed.split(), start=1)
} | {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "ninety": 90}


_COUNTS = {word: _SPELLED[word] for word in list(_SPELLED)[1:12]}  # "two" to "twelve"


class _Reading(NamedTuple):
    value: Decimal
    step: Decimal  # what the last stated digit is worth


class Figure(NamedTuple):
    text: str
    readings: tuple[_Reading, ...]  # 1.234 can be read in two ways

    @property
    def is_a_percentage(self) -> bool:
        return self.text.lower().endswith(("%", "cent"))

    @property
    def digits(self) -> int:
        return len(self.readings[0].value.as_tuple().digits)


class Facts(NamedTuple):
    """The figures and URLs that some evidence states."""

    values: frozenset[Decimal]
    urls: frozenset[str]

    def states(self, figure: Figure) -> bool:
        return any(
            abs((known if value < 0 else abs(known)) - value) * 2 <= step
            for value, step in figure.readings
            for known in self.values
        )


def urls(text: str) -> list[str]:
    return [url.rstrip(".,;:!?*/") for url in _URL.findall(text)]


def without_file_names(claim: str) -> str:
    """Their digits are no figures. URLs go too, so that none is left in pieces."""
    return _FILE_NAME.sub(" ", _URL.sub(" ", claim))


def figures(text: str) -> list[Figure]:
    plain = _SPACED_THOUSANDS.sub(lambda match: match[0].replace(" ", ","), _plain(text))
    return _figures(plain)


def scales_in(text: str, *, of_figures_too: bool = False) -> set[Decimal]:
    """Those that hold for a whole table or column, as "in millions" and "($m)" do."""
    found = set()
    for match in _SCALE_NOTE.finditer(text):
        if of_figures_too or not match["figure"]:
            found.add(
                Decimal(10) ** _POWERS.get((match["word"] or match["short"] or "").lower(), 3)
            )
    return found


def spelled_counts(text: str, *, digits_too: bool = False) -> list[tuple[Decimal, str]]:
    """Each number that is written as a word, and the word after it."""
    return [
        (Decimal(_COUNTS.get(said, said)), noun)
        for said, noun in re.findall(r"\b(?=([a-z]+|\d{1,9})\)? ([a-z]+))", text.lower())
        if said in _COUNTS or (digits_too and said.isdigit())
    ]


def facts_in(*texts: str) -> Facts:
    text = unicodedata.normalize("NFKC", "\n".join(texts))
    either_way = [*figures(text), *_figures(_plain(text))]  # 12 500 may be one figure, or two
    values = {reading.value for figure in either_way for reading in figure.readings}
    values |= {Decimal(int(hour) - 12) for hour in re.findall(r"\b(1[3-9]|2[0-4]):\d\d", text)}
    said = re.sub(r"\bmay\b", "", text).lower()  # only with a capital is it the month
    spelled = re.findall(r"[a-z]+|(?<![一-十])[一二三四五六七八九十](?![十百千万])", said)
    values |= {Decimal(_SPELLED[word]) for word in spelled if word in _SPELLED}
    return Facts(frozenset(values), frozenset(urls(text)))


def _plain(text: str) -> str:
    """The text with each figure in a form that `_NUMBER` reads, and no digits that aren't one."""
    text = _NOT_A_FIGURE.sub(" ", _URL.sub(" ", unicodedata.normalize("NFKC", text)))
    text = _DOTTED_DATE.sub(r"\1/\2/\3", _COMPOUND.sub(_add_up, text))
    return _SPELLED_LARGE.sub(lambda match: str(_SPELLED.get(match[0].lower(), match[0])), text)


def _figures(plain: str) -> list[Figure]:
    return [Figure(match[0], tuple(_readings(match))) for match in _NUMBER.finditer(plain)]


def _add_up(match: re.Match[str]) -> str:
    """1億2000万 is one figure."""
    parts = re.findall(r"([\d,]+)(千万|[兆億亿万千]?)", match[0])
    return "~" + str(sum(int(n.replace(",", "")) * 10 ** _POWERS.get(u, 0) for n, u in parts))


def _readings(match: re.Match[str]) -> Iterator[_Reading]:
    scale = (match["scale"] or "").lower()
    powers = [_POWERS.get(scale, 0)]
    if scale in ("m", "k"):
        powers.append(0)  # metres and kelvins
    if match["percent"]:
        powers.append(-2)
    rough = _ROUGHLY.search(match.string, max(0, match.start() - 20), match.start())
    for value in (value for form in _forms(match) for value in _values(form)):
        exponent = int((value.normalize() if rough else value).as_tuple().exponent)
        for power in powers:
            yield _Reading(value.scaleb(power), Decimal(1).scaleb(exponent + power))


def _forms(match: re.Match[str]) -> list[str]:
    """Brackets make a cell negative. In a sentence, as in "ninety (90) days", they may not."""
    text, digits = match.string, match["digits"][:_MOST_DIGITS]
    if match["sign"]:
        return [f"-{digits}"]
    before = text[max(0, match.start() - 8) : match.start()]
    if not (_OPENS_A_BRACKET.search(before) and text.startswith(")", match.end())):
        return [digits]
    if _OPENS_A_CELL.search(before) and _ENDS_A_CELL.match(text, match.end()):
        return [f"({digits})"]
    return [digits, f"({digits})"]


def _values(form: str) -> list[Decimal]:
    """1.234 may be either of two numbers. Of 1,234, the common reading is taken."""
    read = number(form)
    if read is None:  # a version, such as 1.2.3
        return [Decimal(re.sub(r"\D", "", form))]
    if read.by_point and "," in form:
        return [Decimal(read.by_point)]
    return [Decimal(value) for value in dict.fromkeys([read.by_point, read.by_comma]) if value]
