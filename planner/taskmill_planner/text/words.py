"""This module finds search terms and names, in scripts with and without spaces."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from py_rust_stemmers import SnowballStemmer

from taskmill_planner.text.sentences import sentences
from taskmill_planner.text.strings import folded, one_line

# Returns how close one text is to each of the others, or None if the embedder can't read it.
Similarity = Callable[[str, Sequence[str]], Sequence[float] | None]

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff"
_UNSPACED = f"{_HAN}\u3040-\u30fa\u30fc-\u30ff\uac00-\ud7af\u0e00-\u0e7f"
_TOKEN = re.compile(f"([{_UNSPACED}]+)|([^\\W_{_UNSPACED}]+[+#]*)")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3})")
_IS_HAN = re.compile(f"[{_HAN}]")
_CAPITALIZED = r"[A-ZÀ-ÖØ-ÞА-Я][\w-]*"
_NAME = re.compile(
    rf"(?<!\w){_CAPITALIZED}(?:\s(?:(?:&|of|de|van|von|the)\s)?{_CAPITALIZED})*"
    rf"|[\u30a1-\u30fc]{{3,}}|(?<=[「『《])[^」』》]{{2,30}}"
    rf"|[{_HAN}]{{2,10}}(?:社|店|所|大学|公司|商事|工業)"
)
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about also am an and any are as at be been being but by can could did do does for from
        had has have he her him his how i if in into is it its many me much must my of on or our
        per s she should so t than that the their them then there these they this those to us was we
        were what when where which who whom whose why will with would you your""",
    )
)
_DIGITS = {
    word: str(number)
    for number, word in enumerate(
        re.findall(r"\w+", "two three four five six seven eight nine ten eleven twelve"), start=2
    )
}
_STEMMER = SnowballStemmer("english")


def words(text: str) -> list[str]:
    """Return the text's content words in lower case.

    Text without spaces gives each pair of adjacent characters, and each Han character.
    """
    plain = _THOUSANDS.sub("", folded(text))
    found: list[str] = []
    for run, word in _TOKEN.findall(plain):
        if run:
            found += [run[i : i + 2] for i in range(len(run) - 1)]
            found += _IS_HAN.findall(run)
        elif word not in _STOP_WORDS:
            found.append(_DIGITS.get(word, word))
    return found


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    return str(_STEMMER.stem_word(word)) if word.isascii() else word


def terms(text: str) -> list[str]:
    return [stem(word) for word in words(text)]


def term_set(*texts: str) -> set[str]:
    return set(map(stem, set(words("\n".join(texts)))))


def spaced(text: str) -> str:
    """Return a name such as TempHighF or unit_price as separate words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", text)


def closeness(subject: str, texts: Sequence[str], similarity: Similarity) -> list[float]:
    """Return each text's share of the subject's terms, plus its nearness in meaning."""
    wanted = term_set(subject)
    shares = [len(wanted & term_set(text)) / max(1, len(wanted)) for text in texts]
    near = similarity(subject, texts) if len(texts) > 1 else None
    if not near:
        return shares
    return [share + nearness for share, nearness in zip(shares, near, strict=True)]


def names(text: str, *, first_word: bool = False) -> list[str]:
    """Return the likely proper names in the text.

    A lone capitalized word that opens a sentence counts only with `first_word`.
    """
    found = []
    for line in map(one_line, sentences(text)):
        for match in _NAME.finditer(line):
            opens = match[0][0].isupper() and not re.search(r"\w", line[: match.start()])
            is_doubtful = opens and " " not in match[0]
            if terms(match[0]) and (first_word or not is_doubtful):
                found.append(match[0])
    return list(dict.fromkeys(found))
