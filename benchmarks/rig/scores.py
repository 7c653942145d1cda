"""This module computes SQuAD's answer scores and bootstrap intervals, and tabulates them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_RESAMPLES = 10_000


def units(text: str, *, characters: bool) -> list[str]:
    """Return the words without case, punctuation and articles, or for Japanese the characters."""
    folded = unicodedata.normalize("NFKC", text).lower()
    plain = "".join(c for c in folded if unicodedata.category(c)[0] not in "PS")
    if characters:
        return list("".join(plain.split()))
    return [word for word in plain.split() if word not in ("a", "an", "the")]


def _pairs(said: str, answers: Sequence[str], question: str) -> list[tuple[list[str], list[str]]]:
    characters = bool(_UNSPACED.search(question))
    return [(units(said, characters=characters), units(a, characters=characters)) for a in answers]


def exact(said: str, answers: Sequence[str], question: str) -> bool:
    return any(given == right for given, right in _pairs(said, answers, question))


def holds(said: str, answers: Sequence[str], question: str) -> bool:
    """Return whether a right answer stands anywhere in the text."""
    pairs = _pairs(said, answers, question)
    return any(f" {' '.join(right)} " in f" {' '.join(given)} " for given, right in pairs)


def f1(said: str, answers: Sequence[str], question: str) -> float:
    return max(
        2 * (Counter(given) & Counter(right)).total() / max(1, len(given) + len(right))
        for given, right in _pairs(said, answers, question)
    )


def interval(values: Sequence[float], scale: float = 1, digits: int = 0) -> str:
    """Return the mean, and its 95% percentile bootstrap interval."""
    if not values:
        return "–"
    drawn = np.random.default_rng(0).choice(np.array(values, float), (_RESAMPLES, len(values)))
    points = [np.mean(values), *np.percentile(drawn.mean(axis=1), [2.5, 97.5])]
    mean, low, high = (f"{point * scale:,.{digits}f}" for point in points)
    return mean if low == high else f"{mean} ({low} to {high})"


def table(columns: Mapping[str, Mapping[str, str]]) -> str:
    measures = dict.fromkeys(measure for column in columns.values() for measure in column)
    rows = [["", *columns], ["---"] * (len(columns) + 1)]
    rows += [[name, *(column.get(name, "–") for column in columns.values())] for name in measures]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
