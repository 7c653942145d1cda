"""Compare two short answers. None means that code can't tell, as with 4 km and 900 m."""

import re
from decimal import Decimal

from taskmill_planner.evidence.figures import figures
from taskmill_planner.small_model.chronology import first_date
from taskmill_planner.text.words import term_set, words

YES, NO = "yes", "no"


def both(one: str, other: str) -> str:
    return YES if one == other == YES else NO


def only(options: tuple[str, str], one: str, other: str) -> str | None:
    return None if one == other else options[other == YES]


def alike(one: str, other: str) -> str | None:
    """Places go from the narrowest to the widest, and the narrowest is what was asked for."""
    if one.casefold().split() == other.casefold().split():
        return YES
    first, second = (term_set(answer.split(", ")[0]) for answer in (one, other))
    if not first & second:
        return NO
    whole, rest = sorted(map(term_set, (one, other)), key=len)
    return YES if whole <= rest and not figures(one + other) else None


def later(options: tuple[str, str], one: str, other: str) -> str | None:
    first, second = first_date(one), first_date(other)
    if not (first and second and first.year and second.year):
        return None
    for mine, theirs in zip(first[:3], second[:3], strict=True):
        if mine and theirs and mine != theirs:
            return options[mine < theirs]
    return None


def greater(asked: set[str], options: tuple[str, str], one: str, other: str) -> str | None:
    """A unit that the question names needn't be repeated."""
    (mine, my_units), (theirs, their_units) = _quantity(one), _quantity(other)
    if mine is None or theirs is None or mine == theirs or my_units - asked != their_units - asked:
        return None
    return options[mine < theirs]


def _quantity(answer: str) -> tuple[Decimal | None, set[str]]:
    stated = figures(" ".join(words(answer)) if answer.isalpha() else answer)
    if len(stated) != 1:
        return None, set()
    rest = re.sub(r"\d[\d.,]*|\b(?:thousand|[mb]illion|about|over)\b", " ", answer)
    units = {term for term in term_set(rest) if not term.isdigit()}
    return stated[0].readings[0].value, units | {*re.findall(r"[$£€¥%]", rest)}
