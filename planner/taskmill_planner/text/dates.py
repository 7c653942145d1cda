"""This module parses dates as people write them.

Whether 01/02/2024 has the day or the month first is decided later, from the whole column.
"""

import re
import unicodedata
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

_MONTH_NAMES = """
    january januar janvier enero|february februar février febrero|march märz mars marzo mrz
    |april avril abril|may mai mayo|june juni juin junio|july juli juillet julio|august août agosto
    |september septembre septiembre|october oktober octobre octubre|november novembre noviembre
    |december dezember décembre diciembre"""
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES.split("|"), 1)
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "jui"
}
_TIME = re.compile(
    r"(?:T|,? +)(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d{1,9})?))? ?([AP]M)?"
    r" ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?$",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d{1,2})[-/.月] ?(\d{1,2})日?")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)")
_WEEKDAY = r"(?:[^\W\d]{3,10}, )?"
_DAY, _MONTH = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?", r"(?P<month>[^\W\d]{3,10})\.?"
_NAMED = [
    re.compile(rf"{_WEEKDAY}{first}[- /]{second},?[- /](?P<year>\d{{4}}|\d\d)")
    for first, second in ((_DAY, _MONTH), (_MONTH, _DAY))
]
_FILLERS = re.compile(r"(\d) ?(?:st|nd|rd|th)?(?: day)? of ", re.IGNORECASE)  # "3rd day of May"
_IN_A_SENTENCE = re.compile(
    r"(?<![a-zA-Z\d])(?=(\d{4}[-/.年] ?\d\d?[-/.月] ?\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|(?:\d\d?(?:st|nd|rd|th|\.)? [^\W\d]{3,10}\.?"
    r"|[^\W\d]{3,10}\.? \d\d?(?:st|nd|rd|th)?),? \d{4}))"
)
_LONGEST = 50
CENTURY_TURN = 30  # as in spreadsheets, 29 is 2029 and 30 is 1930


class Moment(NamedTuple):
    """A date in ISO form, read both day first and month first.

    A reading that gives no real day is None.
    """

    day_first: str | None
    month_first: str | None
    short_year: bool = False
    zoned: bool = False


class _Parts(NamedTuple):
    year: str
    month: int
    day: int
    either_order: bool = False  # the day and the month may be the other way round


def moment(text: str) -> Moment | None:
    if len(text) > _LONGEST:
        return None
    text = unicodedata.normalize("NFKC", text)
    time = _TIME.search(text) if ":" in text else None
    parts = _parts(text[: time.start()] if time else text)
    if parts is None:
        return None
    year, month, day, either_order = parts
    day_first = _iso(year, month, day, time)
    month_first = _iso(year, day, month, time) if either_order else day_first
    if not day_first and not month_first:
        return None
    return Moment(day_first, month_first, len(year) == 2, bool(time and time[5]))


def dates_in(text: str) -> list[str]:
    """Return the complete and unambiguous dates in a sentence, in ISO form."""
    plain = _FILLERS.sub(r"\1 ", " ".join(unicodedata.normalize("NFKC", text).split()))
    found = []
    for match in _IN_A_SENTENCE.finditer(plain.replace(" ,", ",")):
        read = moment(match[1])
        if read and len(days := {read.day_first, read.month_first} - {None}) == 1:
            found.append(str(days.pop()))
    return list(dict.fromkeys(found))


def _parts(text: str) -> _Parts | None:
    if match := _YEAR_FIRST.fullmatch(text):
        return _Parts(match[1], int(match[2]), int(match[3]))
    if match := _YEAR_LAST.fullmatch(text):
        version = match[2] == "." and len(text) < len("01.02.24")
        return (
            None if version else _Parts(match[4], int(match[3]), int(match[1]), either_order=True)
        )
    for pattern in _NAMED:
        if (match := pattern.fullmatch(text)) and (month := _MONTHS.get(match["month"].lower())):
            return _Parts(match["year"], month, int(match["day"]))
    return None


def _iso(year: str, month: int, day: int, time: re.Match[str] | None) -> str | None:
    century = 0 if len(year) == 4 else 2000 if int(year) < CENTURY_TURN else 1900
    try:
        found = date(century + int(year), month, day).isoformat()
        return _at(found, time) if time else found
    except (ValueError, OverflowError):
        return None


def _at(day: str, time: re.Match[str]) -> str:
    hour, minute, second, half, zone = time.groups()
    hours = int(hour) % 12 if half else int(hour)
    if half and half.upper() == "PM":
        hours += 12
    offset = zone if zone and zone[0] in "+-" else "Z"
    found = datetime.fromisoformat(f"{day} {hours:02}:{minute}{offset}").astimezone(UTC)
    found += timedelta(seconds=float((second or "0").replace(",", ".")))
    return found.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")
