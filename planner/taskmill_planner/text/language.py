"""This module tells a text's language, and has the few phrases that code adds to a report."""

import re
import threading
import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

_UNSPACED = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")
_OTHER_LETTERS = re.compile("[\u0370-\u1cff]")
_LONGEST_SAMPLE = 500  # characters
_PHRASES = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text(encoding="utf-8"))
_WITHOUT_PHRASES = "ar bg bn ca cs da el fa fi he hi hr hu id no pl ro sk sv sw th tr uk ur vi"
_ODDS = dict.fromkeys(_PHRASES, 3) | {"en": 30}  # a few words say little, so these start ahead
# Names of people and of files are in any language.
_NAME = re.compile(r" [A-ZÀ-Þ]\w*|\S+\.[a-z]{2,4}\b")
_loading = threading.Lock()


class Phrases(NamedTuple):
    sources: str
    unverified: str
    no_evidence: str
    nothing_done: str
    gaps: str
    unread: str
    assumptions: str
    obstacles: str
    published: str
    retrieved: str
    claims: str
    verdicts: list[str]  # in the order of `Verdict`
    out_of_budget: str
    failed_claims: str
    only_quotes: str  # after an answer that no judge saw
    no_judge: str
    read_for_absence: str
    cut_off: str
    computed: list[str]  # with {source}; and with none
    title: str  # of a report that has none of its own
    table: str
    first_rows: str  # with {shown} and {rows}
    first_columns: str  # with {shown} and {columns}
    whole_table: str  # with {file}
    truths: list[str]  # no, yes
    cell_states: list[str]  # not stated, not found by search, redacted
    row_states: list[str]  # pending, failed
    reviews: list[str]  # confirmed; corrected, with {was}; outdated
    close: str
    query: str
    quotes_in: str
    coverage: str  # with {done} and {rows}
    records: str  # with those, and {records}
    only_searched: str
    completeness: str
    condition: str  # with {met}, {failed} and {silent}
    doubted: str  # with {doubted}
    searched: str  # with {searches} and {pages}
    search_ends: list[str]  # it found nothing new; it was cut short
    assumed: str  # with {assumption}
    open_question: str  # with {question}
    failed_rows: str
    outdated: str  # with {cells}
    accuracy: str
    audited: str
    accuracy_columns: list[str]  # the column; checked; right; the interval
    changes: str  # with {since}
    no_change: str
    not_compared: str
    change_kinds: list[str]  # added, removed, changed
    report: str


def is_latin(text: str) -> bool:
    """Return whether most words are in the Latin script. A foreign name doesn't sway it."""
    if text.isascii():
        return True
    other_words = len(_UNSPACED.findall(text)) / 2 + len(_OTHER_LETTERS.findall(text)) / 5
    return not other_words or other_words < len(re.findall("[A-Za-z]+", text))


def language_of(text: str) -> str:
    """Return a code such as "nl". The first call takes most of a second, to load the model."""
    return _classify(text[:_LONGEST_SAMPLE])


def phrases_in(language: str) -> Phrases:
    return Phrases(**_PHRASES.get(language, _PHRASES["en"]))


def phrases_for(objective: str) -> Phrases:
    return phrases_in(language_of(objective))


@lru_cache(maxsize=1024)
def _classify(text: str) -> str:
    with _loading:
        identifier = _identifier()
    scores = dict(identifier.rank(_NAME.sub(" ", text) if is_latin(text) else text))
    return str(max(scores, key=lambda code: scores[code] * _ODDS.get(code, 1)))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([*_PHRASES, *_WITHOUT_PHRASES.split()])
    return identifier
