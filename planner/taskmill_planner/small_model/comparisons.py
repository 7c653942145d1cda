"""Questions that compare two things, split into a look-up for each and a verdict by code.

This is English grammar. A question in another language, or of another shape, is asked whole.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from taskmill_planner.small_model import verdicts
from taskmill_planner.small_model.questions import (
    AUXILIARY,
    NOUN,
    PAST,
    PREPOSITION,
    plain_question,
)
from taskmill_planner.small_model.verdicts import NO, YES
from taskmill_planner.text.words import term_set

_WORD = r"(?:[A-ZÀ-ÖØ-Þ\d][^\s,:?]*+)"
_NAME = rf"(?:[Tt]he )?{_WORD}(?: (?:(?:of|the|de|van|von|to|in|on|&) ){{0,2}}{_WORD})*"
_SUBJECT = rf"(?:[a-z]+ ){{0,2}}{_NAME}"
_VERB = r"(?P<verb>Is|Are|Was|Were|Do|Does|Did|Has|Have)"
_SINGULAR = {"Are": "Is", "Were": "Was", "Do": "Does", "Have": "Has"}
_BOTH = [
    re.compile(rf"{_VERB} {shape}")
    for shape in (
        rf"(?P<a>{_SUBJECT}),? and (?P<b>{_SUBJECT}(?: [a-z]+s)?),? both (?P<rest>.+)",
        rf"both (?P<a>{_SUBJECT}),? and (?P<b>{_NAME}),? (?P<rest>.+)",
        rf"(?P<a>{_SUBJECT}),? and (?P<b>{_NAME}),? (?P<rest>.*\bthe same .+)",
    )
]
_ASKS = r"(?:Which|Who|In which|Of which)\b"
_SET_OFF_CHOICES = [
    re.compile(rf"(?P<rest>{_ASKS}[^,:]+)[,:?] (?P<a>[^,:]+?),? or (?P<b>[^,:]+)"),
    re.compile(rf"(?P<kind>{_ASKS}[^,]+), (?P<a>[^,]+?),? or (?P<b>[^,]+), (?P<rest>.+)"),
    re.compile(r"(?:Between|Of|Out of) (?P<a>[^,]+?) (?:and|or) (?P<b>[^,]+), (?P<rest>wh.+)"),
]
_RUN_ON_CHOICES = [
    re.compile(rf"(?P<rest>{_ASKS}[^,]* [a-z]+) (?P<a>{_NAME}),? or (?P<b>{_NAME})"),
    re.compile(rf"{_VERB} (?P<a>{_NAME}),? or (?P<b>{_NAME}) (?P<rest>.+)"),
]
_THAN = re.compile(rf"{_VERB} (?P<a>{_NAME}) (?P<rest>.+? (?:than|before|after)) (?P<b>{_NAME})")
_TWISTED = re.compile(r"\b(?:not|no|never)\b|n['’]t\b|\bat (?:least|most)\b|\d \w*(?:er|re|ess)\b")
_COMPARES = re.compile(r"\b(?:\w+(?:er|est)|more|most|less|least|first|last)\b")
_IS = r"(?:^|\b(?:is|was|are|were) )(?:the )?"
_ADJECTIVES = {
    "long": ("longer|longest", "shorter|shortest"),
    "tall": ("taller|tallest", "shorter|shortest"),
    "high": ("higher|highest", "lower|lowest"),
    "large": ("larger|largest|bigger|biggest", "smaller|smallest"),
    "heavy": ("heavier|heaviest", "lighter|lightest"),
    "wide": ("wider|widest", "narrower|narrowest"),
    "deep": ("deeper|deepest", "shallower|shallowest"),
    "much": ("dearer|(?:more|most) expensive", "cheaper|cheapest|(?:less|least) expensive"),
}
_AMOUNTS = ("higher|highest|larger|largest|bigger|greater|longer", "lower|lowest|smaller|shorter")
_ORDER = ("later|last|after|(?:more|most) recently", "first|earlier|before")
_THING = rf"(?P<what>(?!rank|priorit|grade){NOUN})(?P<tail>{PREPOSITION}.*)?"
# The end of a comparison, with {} for its word; its words for more and less; what to ask of each.
_MEASURES = [
    *((_IS + "{}", *signs, f"How {name} is {{}}?") for name, signs in _ADJECTIVES.items()),
    (r"\bcosts? {}", "more|most", "less|least", "How much is {}?"),
    ("{} " + _THING, "more|most", "fewer|fewest", r"How many \g<what> does {} have \g<tail>?"),
    ("{} " + _THING, *_AMOUNTS, r"What is the \g<what> \g<tail> of {}?"),
    (_IS + "{}", "younger|youngest|newer|newest", "older|oldest", "When was {} born or founded?"),
    (r"\bcame {}", *_ORDER, "When was {} born or founded?"),
    (r"\bdied? {}", *_ORDER, "When did {} die?"),
    (rf"\b(?P<event>{PAST}) {{}}", *_ORDER, r"When was {} \g<event>?"),
    (rf"\b(?!{AUXILIARY})(?P<event>\w+)s {{}}", *_ORDER, r"When does {} \g<event>?"),
]


class Comparison(NamedTuple):
    subjects: tuple[str, str]
    options: tuple[str, str]  # the answers that the whole question can have
    part: str = ""  # the question for each subject, with {} in its place; empty if there is none
    settle: Callable[[str, str], str | None] = lambda _one, _other: None
    part_options: tuple[str, ...] = ()


def comparison(question: str) -> Comparison | None:
    text = plain_question(question).replace("{", "(").replace("}", ")")
    for pattern in _BOTH:
        if match := pattern.fullmatch(text):
            return _in_common(match)
    for pattern in (*_SET_OFF_CHOICES, *_RUN_ON_CHOICES):
        if (match := pattern.fullmatch(text)) and (found := _choice(match)):
            return found
    if match := _THAN.fullmatch(text):
        return _measured(Comparison((match["a"], match["b"]), (YES, NO)), match["rest"])
    return None


def _in_common(match: re.Match[str]) -> Comparison:
    whole, rest = Comparison((match["a"], match["b"]), (YES, NO)), match["rest"]
    asks = f"{_SINGULAR.get(match['verb'], match['verb'])} {{}}"
    if _TWISTED.search(rest):
        return whole
    how, same, what = rest.partition("the same ")
    if not same:
        return whole._replace(part=f"{asks} {rest}?", settle=verdicts.both, part_options=(YES, NO))
    plain = term_set(how) <= term_set("located based share")
    part = f"What is the {what} of {{}}?" if plain else f"{asks} {how}what {what}?"
    return whole._replace(part=part, settle=verdicts.alike)


def _choice(match: re.Match[str]) -> Comparison | None:
    """A list, as in "Who handles loss, theft or damage?", is no choice."""
    subjects, said = (match["a"], match["b"]), match["rest"]
    one, other = (re.sub(r"^(?:the|an?) ", "", subject) for subject in subjects)
    whole = Comparison(subjects, (one, other))
    if measured := _measured(whole, said):
        return measured
    named = all(re.match(_NAME, subject) for subject in subjects)
    in_a_list = re.search(rf"(?:{PREPOSITION}|{_WORD})$", said) and match.string[len(said)] == ","
    if match.re in _RUN_ON_CHOICES or not named:
        return None
    trait = re.fullmatch(rf"(?:Who |Which (?:{NOUN})?)?(is|was) (.+)", said)
    if in_a_list and not (trait and re.match(r"from|based|located|born", trait[2])):
        return None
    if not trait or _COMPARES.search(trait[2]) or _TWISTED.search(said):
        return whole
    part, settle = f"{trait[1].title()} {{}} {trait[2]}?", partial(verdicts.only, whole.options)
    return whole._replace(part=part, settle=settle, part_options=(YES, NO))


def _measured(whole: Comparison, said: str) -> Comparison | None:
    for shape, more, less, asked in () if _TWISTED.search(said) else _MEASURES:
        for words, options in ((more, whole.options), (less, whole.options[::-1])):
            pattern = shape.replace("{}", rf"\b(?:{words})") + "$"
            if match := re.search(pattern, said.removesuffix(" than")):
                part = re.sub(r" +(?=[ ?])", "", match.expand(asked))
                by_date = part.startswith("When")
                compare = verdicts.later if by_date else partial(verdicts.greater, term_set(part))
                return whole._replace(part=part, settle=partial(compare, options))
    return None
