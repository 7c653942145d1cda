"""Dates as people write them, so that code can put events in order."""

import re
from typing import NamedTuple

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<name>Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b(?:\.(?= \d))?"
)
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>1\d{3}|2[01]\d\d)(?!\d)"
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?<!\d){_YEAR}[-/](?P<month>[01]?\d)[-/](?P<day>[0-3]?\d)(?!\d)",
        rf"(?:{_YEAR}年)?(?P<month>1?\d)月(?:(?P<day>[0-3]?\d)日)?",
        rf"\b{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?",
        rf"\b{_MONTH} {_DAY}(?:,? {_YEAR})?",
        rf"\b{_MONTH},? {_YEAR}",
        rf"(?<![\d,.£$€¥]){_YEAR}(?![,.]\d)",
    )
]


class When(NamedTuple):
    """A part that the text doesn't give is 0."""

    year: int
    month: int
    day: int
    text: str


def first_date(text: str) -> When | None:
    matches = [match for form in _FORMS if (match := form.search(text))]
    if not matches:
        return None
    match = min(matches, key=lambda match: (match.start(), -match.end()))
    parts = match.groupdict()
    name = parts.get("name")
    month = _MONTHS.index(name[:3].lower()) + 1 if name else int(parts.get("month") or 0)
    return When(int(parts["year"] or 0), month, int(parts.get("day") or 0), match[0])
