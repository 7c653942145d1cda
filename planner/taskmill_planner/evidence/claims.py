"""Signs, in the words alone, of what a sentence claims and of evidence that doesn't fit it."""

import re

from taskmill_planner.text.words import names, term_set, terms

_NUMBERING = re.compile(
    r"^#{1,6}\s\W{0,3}\d{1,2}(?:\.\d{1,2})*\b(?![,%])|^\W{0,8}\d{1,2}[.)]\s|^\|\s?\d{1,2}\s?\|"
    r"|\b(?:top|option|step|phase|section|part|table|figure|task|priority)\s\d{1,2}\b(?![,.]\d)"
    r"|`[^`\s]{1,60}[\])]`",  # and code such as `rows[0]`
    re.IGNORECASE,
)
_LABEL = re.compile(r"\*\*[^*]{1,60}(?::\*\*|\*\*:)|^[#|].*|^[^:]{1,40}:")
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|without)\b|n['’]t\b", re.IGNORECASE)


def without_numbering(sentence: str) -> str:
    """The numbers that organize a report are not claims."""
    return _NUMBERING.sub(" ", sentence)


def full_names(claim: str) -> list[str]:
    """Names of two words or more, outside headings and labels, whose capitals mean nothing."""
    return [name for name in names(_LABEL.sub("", claim)) if len(terms(name)) > 1]


def contradicts(claim: str, evidence: str) -> bool:
    """Whether one of the two denies what the other says."""
    if _NEGATION.search(claim):
        return not _NEGATION.search(evidence)
    denied = {t for rest in _NEGATION.split(evidence)[1:] for t in terms(rest[:60])[:1]}
    return bool(denied & term_set(claim))


def swaps_subject(claim: str, quoted: str, context: str, everything: str) -> bool:
    """Whether the claim is about a name known from elsewhere, and the quote about another."""
    strangers = (_capitalized(claim) - term_set(context)) & _capitalized(everything)
    return bool(strangers and _capitalized(quoted) - term_set(claim))


def _capitalized(text: str) -> set[str]:
    """Terms that are never written in lower case."""
    found = re.findall(r"[^\W\d_]{2,}", text)
    upper = term_set(*(word for word in found if word.istitle()))
    return upper - term_set(*(word for word in found if word.islower()))
