"""Questions that compare two things, split into a look-up for each and a sum that code can do.

This is English grammar. A question in another language, or of another shape, is asked whole.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from taskmill_planner.chronology import first_date
from taskmill_planner.figures import figures
from taskmill_planner.questions import AUXILIARY, NOUN, plain_question
from taskmill_planner.text import term_set, words

YES, NO = "yes", "no"
Settle = Callable[[str, str], str | None]

_WORD = r"(?:[A-ZÀ-ÖØ-Þ\d][^\s,:?]*)"
_SUBJECT = rf"(?:[Tt]he )?{_WORD}(?: (?:(?:of|the|de|van|von|to|in|on|&) ){{0,2}}{_WORD})*"
_VERB = r"(?P<verb>Is|Are|Was|Were|Do|Does|Did|Has|Have)"
_SINGULAR = {"Are": "Is", "Were": "Was", "Do": "Does", "Have": "Has"}
_BOTH = [
    re.compile(rf"{_VERB} (?P<a>.+?),? and (?P<b>.+?),? both (?P<rest>.+)"),
    re.compile(rf"{_VERB} both (?P<a>.+?),? and (?P<b>[a-z ]*{_SUBJECT}),? (?P<rest>.+)"),
    re.compile(rf"{_VERB} (?P<a>.+?),? and (?P<b>[a-z ]*{_SUBJECT}),? (?P<rest>.*\bsame .+)"),
]
_CHOICES = [
    re.compile(r"(?P<rest>(?:Wh|In wh|Of wh).+)[,:?] (?P<a>[^,:]+?),? or (?P<b>[^,:]+)"),
    re.compile(r"(?P<kind>Wh[^,]+), (?P<a>[^,]+?),? or (?P<b>[^,]+), (?P<rest>.+)"),
    re.compile(r"(?:Between|Of|Out of) (?P<a>.+?) (?:and|or) (?P<b>[^,]+), (?P<rest>wh.+)"),
    re.compile(rf"(?P<rest>Wh.+ [a-z]+) (?P<a>{_SUBJECT}),? or (?P<b>{_SUBJECT})"),
    re.compile(rf"{_VERB} (?P<a>{_SUBJECT}),? or (?P<b>{_SUBJECT}) (?P<rest>.+)"),
]
_THAN = re.compile(rf"{_VERB} (?P<a>{_SUBJECT}) (?P<rest>.+) (?:than|before|after) (?P<b>.+)")
_EARLIER = r"older|oldest|first|earlier|earliest|before"
_LATER = r"younger|youngest|newer|newest|later|latest|last|recent(?:ly)?|after"
_GREATER = r"more|most|higher|highest|larger|largest|bigger|biggest|greater|greatest|longer|longest"
_LESSER = r"fewer|fewest|less|least|lower|lowest|smaller|smallest|shorter|shortest"
_ADJECTIVES = {
    "long": ("longer|longest", "shorter|shortest"),
    "tall": ("taller|tallest", ""),
    "high": ("higher|highest", "lower|lowest"),
    "large": ("larger|largest|bigger|biggest", "smaller|smallest"),
    "heavy": ("heavier|heaviest", "lighter|lightest"),
    "wide": ("wider|widest", "narrower|narrowest"),
    "deep": ("deeper|deepest", "shallower|shallowest"),
    "fast": ("faster|fastest", "slower|slowest"),
    "much": ("dearer|more expensive|most expensive|costs? more", "cheaper|cheapest|costs? less"),
}


class Comparison(NamedTuple):
    subjects: tuple[str, str]
    options: tuple[str, str]  # the answers that the whole question can have
    part: str = ""  # the question for each subject, with {} in its place; empty if there is none
    settle: Settle = lambda _one, _other: None  # None if the two answers can't be compared
    part_options: tuple[str, ...] = ()


def comparison(question: str) -> Comparison | None:
    text = plain_question(question).replace("{", "(").replace("}", ")")
    for pattern in _BOTH:
        if match := pattern.fullmatch(text):
            return _in_common(match)
    for pattern in _CHOICES:
        if match := pattern.fullmatch(text):
            options = (_bare(match["a"]), _bare(match["b"]))
            return _measured(Comparison((match["a"], match["b"]), options), match["rest"])
    if match := _THAN.fullmatch(text):
        said = text[match.start("rest") : match.start("b")]
        return _measured(Comparison((match["a"], match["b"]), (YES, NO)), said)
    return None


def _bare(subject: str) -> str:
    return re.sub(r"^(?:the|an?) ", "", subject.strip())


def _in_common(match: re.Match[str]) -> Comparison:
    whole = Comparison((match["a"], match["b"]), (YES, NO))
    if same := re.search(r"\bthe same (?P<what>.+)", match["rest"]):
        return whole._replace(part=f"What is the {same['what']} of {{}}?", settle=_alike)
    part = f"{_SINGULAR.get(match['verb'], match['verb'])} {{}} {match['rest']}?"
    return whole._replace(part=part, settle=_both, part_options=(YES, NO))


def _both(one: str, other: str) -> str:
    return YES if one == other == YES else NO


def _alike(one: str, other: str) -> str:
    """Places go from the narrowest to the widest, and only the narrowest was asked for."""
    first, second = (term_set(answer.split(",")[0]) for answer in (one, other))
    return YES if first <= second or second <= first else NO


def _measured(whole: Comparison, said: str) -> Comparison:
    for part, greater, lesser, compare in _measures(said):
        for signs, options in ((greater, whole.options), (lesser, whole.options[::-1])):
            if signs and re.search(rf"\b(?:{signs})\b", said):
                return whole._replace(part=part, settle=partial(compare, options))
    trait = re.fullmatch(rf"(?:Who |Which (?:{NOUN})?)?(is|was) (.+)", said)
    if not trait or re.match(r"(?:the )?(?:\w+(?:er|est)|more|most|less|least)\b", trait[2]):
        return whole
    part = f"{trait[1].title()} {{}} {trait[2]}?"
    return whole._replace(part=part, settle=partial(_only, whole.options), part_options=(YES, NO))


def _only(options: tuple[str, str], one: str, other: str) -> str | None:
    return None if one == other else options[other == YES]


def _measures(said: str) -> list[tuple[str, str, str, Callable[..., str | None]]]:
    """Each question that might settle it, the words for more and for less, and how to compare."""
    event = re.search(rf"\b(?!{AUXILIARY})(?:\w\w+ed|born|built|made|held|won|written)\b", said)
    when = f"When was {{}} {event[0] if event else 'born or founded'}?"
    measures: list[tuple[str, str, str, Callable[..., str | None]]] = []
    if noun := re.search(rf"\b(?P<word>{_GREATER}|{_LESSER}) (?!than|recent|expens)({NOUN})", said):
        counted = noun["word"] in ("more", "most", "fewer", "fewest")
        what = re.sub(r" than\b.*", "", noun[2]).strip()
        part = f"How many {what} does {{}} have?" if counted else f"What is the {what} of {{}}?"
        measures.append((part, _GREATER, _LESSER, _greater))
    measures += [(f"How {a} is {{}}?", *signs, _greater) for a, signs in _ADJECTIVES.items()]
    dies = re.search(r"\bdied?\b", said)
    return [*measures, ("When did {} die?" if dies else when, _LATER, _EARLIER, _later)]


def _later(options: tuple[str, str], one: str, other: str) -> str | None:
    first, second = first_date(one), first_date(other)
    if not (first and second and first.year and second.year):
        return None
    for mine, theirs in zip(first[:3], second[:3], strict=True):
        if mine and theirs and mine != theirs:
            return options[mine < theirs]
    return None


def _greater(options: tuple[str, str], one: str, other: str) -> str | None:
    """4 km and 900 m are left to the model."""
    (mine, my_units), (theirs, their_units) = _quantity(one), _quantity(other)
    if mine is None or theirs is None or mine == theirs:
        return None
    return (
        options[mine < theirs]
        if my_units == their_units or not (my_units and their_units)
        else None
    )


def _quantity(answer: str) -> tuple[Decimal | None, set[str]]:
    stated = figures(" ".join(words(answer)) if answer.isalpha() else answer)
    if len(stated) != 1:
        return None, set()
    rest = re.sub(r"\d[\d.,]*|\b(?:thousand|[mb]illion)\b", " ", answer)
    units = {term for term in term_set(rest) if not term.isdigit()} | {
        *re.findall(r"[$£€¥%]", rest)
    }
    return stated[0].readings[0].value, units
