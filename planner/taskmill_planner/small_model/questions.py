"""The shape of a question, where its words tell: what it asks for, and what it leaves unnamed.

This is English grammar. A question in another language, or of another shape, is asked whole.
"""

import re
from typing import NamedTuple

from taskmill_planner.evidence.figures import facts_in, figures
from taskmill_planner.small_model import japanese
from taskmill_planner.text.words import names, one_line, sentences, term_set

_LONGEST_QUESTION = 400
AUXILIARY = r"(?:is|are|was|were|do|does|did|has|have|had|can|could|will|would|should|must)\b"
PREPOSITION = r"(?:of|in|on|at|for|from|to|by|with|during|after|before|under|between|about)\b"
PAST = r"(?:[a-z]{2,}(?<!e)ed|born|built|made|held|won|wrote|written|known|found|sold|led)\b"
_RELATIVE = rf"(?:who|whom|whose|that|which|where|{PREPOSITION} (?:which|whom))\b"
_ENDS_A_NOUN = rf"(?:{AUXILIARY}|{PREPOSITION}|{PAST}|{_RELATIVE}|(?:the|an?|and|or)\b)"
NOUN = rf"(?:(?!{_ENDS_A_NOUN})[\w-]++ ?){{1,6}}"
_WANTS_A_YEAR = re.compile(r"\b(?:what|which) year\b(?! and)|何年に|哪一?年", re.IGNORECASE)
_WANTS_A_NUMBER = re.compile(r"\bhow many\b|何[%％個回件]|多少", re.IGNORECASE)
_OFFERS = re.compile(rf"\bor\b|どちら|还是|^{AUXILIARY}", re.IGNORECASE)  # its own answers
_MOST_CANDIDATES = 40
_ASKS = re.compile(r"\b(?:what|how (?:many|much|long|old|far))\b|\bwhich [\w -]+$|\bwh\w+$", re.I)
_ROLE = (
    r"(?:[a-z]{2,}(?:[eo]r|ist|dent|ant|friend)|wife|husband|spouse|child|son|head|chair|boss"
    r"|parent|architect|actress|capital|birthplace|home(?:town)?)\b"
)
_DESCRIPTIONS = [
    re.compile(rf"[Tt]h(?:e|is) (?:{NOUN})?(?P<head>{_ROLE}) of\b"),
    re.compile(
        rf"[Tt]h(?:e|is) (?:{NOUN})?\b(?!{PREPOSITION})(?P<head>[a-z]+) (?P<clause>{_RELATIVE})"
    ),
    re.compile(rf"(?:[A-Z][\w.-]* (?:(?:in|of|the) )?)*[A-Z][\w.-]*['’]s? (?P<head>{_ROLE})"),
]
_VERB = re.compile(rf",? (?:also )?(?:{AUXILIARY}|{PAST})")
_LAST_VERB = re.compile(rf",? (?:{AUXILIARY} )?{PAST}(?: {PREPOSITION})?$")
_LAST_WORD = re.compile(rf" [a-z]+(?: {PREPOSITION})?$")
_IS_THE_ANSWER = re.compile(
    r"(?:.*, )?Wh(?:o|at|ich) (?:is|was|are|were) (?:the name (?:of|for) )?"
)
_NOT_A_THING = term_set(
    "name type kind number order date day year quarter amount percent reason say mean require",
    "staff people cover offer transfer remainder matter letter list grant error factor",
)
_NO_FIGURE_NEEDED = term_set("no none unlimited all several zero")
_LEAST_TERMS = 3


class Hop(NamedTuple):
    """A thing that the question describes, and that has to be found before it can be answered."""

    question: str
    before: str
    after: str

    def rest(self, answer: str) -> str:
        return f"{self.before}{answer}{self.after}?"


def plain_question(question: str) -> str:
    """On one line, without its question mark. Empty if it is too long to be one question."""
    text = one_line(question).rstrip("? ")
    return text if len(text) <= _LONGEST_QUESTION else ""


def better_answers(question: str, answer: str, text: str) -> list[str]:
    """What the text has that fits, if the answer is of the wrong kind or echoes the question."""
    asked = plain_question(question)
    has_a_figure = facts_in(answer).values or term_set(answer) & _NO_FIGURE_NEEDED
    echo = re.compile(rf"(?<![a-z]){re.escape(answer)}(?![a-z])", re.IGNORECASE)
    if not has_a_figure and _WANTS_A_YEAR.search(asked):
        fitting = re.findall(r"(?<!\d)[12]\d{3}(?!\d)年?", text)
    elif not has_a_figure and _WANTS_A_NUMBER.search(asked):
        fitting = [figure.text for figure in figures(text)]
    elif japanese.wants_a_noun(asked):
        fitting = [] if japanese.is_a_term(answer, asked, text) else japanese.nouns(text)
    elif len(answer) > 1 and echo.search(asked) and not _OFFERS.search(asked):
        fitting = names(text)
    else:
        return []
    new = [said for said in dict.fromkeys(fitting) if term_set(said) - term_set(asked)]
    return new[:_MOST_CANDIDATES]


def first_hop(question: str) -> Hop | None:
    """The innermost description that stands for a name, as "the firm that cleans Leeds" does."""
    text = re.sub(rf",(?= (?:{_RELATIVE}|{AUXILIARY}))", "", plain_question(question))
    if len(sentences(text)) != 1 or re.match(AUXILIARY, text, re.IGNORECASE):
        return None  # in a yes-or-no question, nothing marks where a description ends
    starts = [word.start() for word in re.finditer(r"\b\w", text)]
    found = [m for at in starts[::-1] for form in _DESCRIPTIONS if (m := form.match(text, at))]
    for match in {match.end(): match for match in found}.values():
        before, end = text[: match.start()], _end_of(match)
        described = re.sub(r"^[Tt]h(?:e|is) ", "the ", text[match.start() : end])
        specific = names(f"of {described}") or len(term_set(described)) >= _LEAST_TERMS
        if _IS_THE_ANSWER.fullmatch(before) or term_set(match["head"]) & _NOT_A_THING:
            continue
        if end and specific and not before.endswith((" known as ", " called ")):
            person = re.fullmatch(_ROLE, match["head"]) or re.search(r"\bwho$", match[0])
            asks = "Who" if person else "What"
            return Hop(f"{asks} is {described}?", before, text[end:])
    return None


def _end_of(match: re.Match[str]) -> int:
    """Where a description ends, or 0 if that can't be told."""
    text, inside = match.string, match.end()
    before, has_a_verb = text[: match.start()], "clause" in match.groupdict()
    if not (has_a_verb or match[0].endswith(" of")):
        return inside
    if not before:  # it is the subject, and ends at the main verb, after any verb of its own
        verbs = list(_VERB.finditer(text, inside))
        ends = {verb.end() for verb in verbs}
        return next(iter([v.start() for v in verbs if v.start() not in ends][has_a_verb:]), 0)
    if _ASKS.search(text, inside):
        return 0
    comma = re.compile(r", [a-z]").search(text, inside)
    end = comma.start() if comma else len(text)
    verb = None if comma else _trailing_verb(before, text, inside)
    its_own = has_a_verb and not re.search(
        rf"\b(?:{AUXILIARY}|{PAST}|[a-z]+s\b)", text[inside:verb]
    )
    return verb if verb and not its_own else end


def _trailing_verb(before: str, text: str, inside: int) -> int:
    """In "where the firm that cleans Leeds was founded", the last two words are the outer verb."""
    opened = list(re.finditer(rf"(?<= )(?:where|which|that|{AUXILIARY})", before))
    if not opened or _VERB.search(before, opened[-1].end()):
        return 0
    does = opened[-1][0] in ("do", "does", "did")
    if len(opened) == 1 and re.match(r"(?:Who|What) (?:is|was|are|were) ", before):
        return 0
    subject_follows = re.fullmatch(r" (?:the .*)?", before[opened[-1].end() :])
    verb = (_LAST_WORD if does and subject_follows else _LAST_VERB).search(text, inside)
    return verb.start() if verb else 0
