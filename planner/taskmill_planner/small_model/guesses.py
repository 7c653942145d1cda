"""This module detects questions that a small model could only guess at.

Asked about something that no source has, a small model answers anyway.
"""

import re
from collections.abc import Sequence

from taskmill_planner.text.language import is_latin, language_of
from taskmill_planner.text.sentences import sentences
from taskmill_planner.text.words import names, term_set, terms
from taskmill_planner.types import Passage

# Words of up to this many letters, such as Dr and Ltd, needn't appear in a source.
_LONGEST_TITLE = 3


def lacks_a_name(question: str, passages: Sequence[Passage]) -> bool:
    """Return whether the passages lack one of the question's full names, or all of its names."""
    wanted, missing = _missing_names(question, passages)
    return bool(missing) and (missing == wanted or any(" " in name for name in missing))


def lacks_every_name(request: str, passages: Sequence[Passage]) -> bool:
    wanted, missing = _missing_names(request, passages)
    return bool(missing) and missing == wanted


def _missing_names(question: str, passages: Sequence[Passage]) -> tuple[list[str], list[str]]:
    said = [term_set(p.source, p.heading, s) for p in passages for s in sentences(p.text)]
    wanted = _sure_names(question, " ".join(passage.text for passage in passages))
    found = [n for n in wanted if any(form <= one for form in _forms(n, question) for one in said)]
    return wanted, [name for name in wanted if name not in found]


def _sure_names(question: str, known: str) -> list[str]:
    """Return the question's names, leaving out words that merely have capitals.

    Capitals mean nothing in a Title Case question, or on words that `known` has in lower case.
    """
    said = re.findall(r"[^\W\d_]+", question)
    if sum(word.islower() for word in said) * 5 < len(said):
        return []
    ordinary = term_set(*re.findall(r"\b[a-z]+\b", known))
    latin = filter(is_latin, names(question))
    return [name for name in latin if set(filter(str.isalpha, terms(name))) - ordinary]


def _forms(name: str, question: str) -> list[set[str]]:
    """Return the sets of terms that each show a name to be present.

    A set has all of the name's terms, or all but a dispensable one.
    """
    whole = [term for term in terms(name) if len(term) > _LONGEST_TITLE] or terms(name)
    if language_of(question) != "en":  # in German, any two nouns look like a name
        return [{term} for term in whole]
    forms = [whole]
    if len(whole) > 3:
        forms += [whole[:at] + whole[at + 1 :] for at in range(len(whole))]
    if any(sentence.startswith(name) for sentence in sentences(question)):  # as in "Compare Leeds"
        forms.append(terms(name.partition(" ")[2]))
    return [set(form) for form in forms if form]
