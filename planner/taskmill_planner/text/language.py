"""Which language a text is in, and the few phrases that code adds to a report."""

import re
import threading
import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

_UNSPACED = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")
_OTHER_LETTERS = re.compile("[\u0370-\u1cff]")
_LONGEST_SAMPLE = 500  # characters
# A few words say little, so the likelier languages start ahead.
_ODDS_OF_ENGLISH, _ODDS_WITH_PHRASES = 30, 3
_loading = threading.Lock()


class Phrases(NamedTuple):
    sources: str
    unverified: str
    no_evidence: str
    nothing_done: str
    gaps: str
    unread: str
    obstacles: str
    published: str
    retrieved: str


def is_latin(text: str) -> bool:
    """Whether most of its words are in the Latin script. A foreign name doesn't sway it."""
    if text.isascii():
        return True
    other_words = len(_UNSPACED.findall(text)) / 2 + len(_OTHER_LETTERS.findall(text)) / 5
    return not other_words or other_words < len(re.findall("[A-Za-z]+", text))


def language_of(text: str) -> str:
    """A code such as "nl". The first call takes most of a second, to load the model."""
    return _classify(text[:_LONGEST_SAMPLE])


def language_name(code: str) -> str:
    return str(_languages()["names"][code])


def phrases_in(language: str) -> Phrases:
    known = _languages()["phrases"]
    return Phrases(**known.get(language, known["en"]))


def phrases_for(objective: str) -> Phrases:
    return phrases_in(language_of(objective))


@lru_cache(maxsize=1024)
def _classify(text: str) -> str:
    with _loading:
        identifier = _identifier()
    odds = dict.fromkeys(_languages()["phrases"], _ODDS_WITH_PHRASES) | {"en": _ODDS_OF_ENGLISH}
    scores: dict[str, float] = {code: p * odds.get(code, 1) for code, p in identifier.rank(text)}
    return max(scores, key=scores.__getitem__)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(list(_languages()["names"]))
    return identifier


@cache
def _languages() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("languages.toml").read_text(encoding="utf-8"))
