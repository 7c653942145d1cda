"""Sentences, search terms and names, in scripts with and without spaces."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from py_rust_stemmers import SnowballStemmer

_LONGEST_SENTENCE = 700
_SHORTEST_WRAPPED_LINE = 55  # in columns; a shorter line was ended on purpose

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff"
_UNSPACED = f"{_HAN}\u3040-\u30fa\u30fc-\u30ff\uac00-\ud7af\u0e00-\u0e7f"
_TOKEN = re.compile(f"([{_UNSPACED}]+)|([^\\W_{_UNSPACED}]+[+#]*)")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3})")
_IS_HAN = re.compile(f"[{_HAN}]")
_OWN_LINE = re.compile(r"\s*(?:[-*+•>]\s|\d{1,3}[.)]\s|#{1,6}\s|\||```|・)")
_MARKERS = r"(?: ?\[\d{1,4}(?:, ?\d{1,4})*\])*"
_END = re.compile(
    rf"(?:[.!?।]{{1,4}}[\"'”’)*]{{0,3}}{_MARKERS}(?=\s|$)|[。！？](?![」』）]){_MARKERS})"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:[^\W\d_]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|No|Nr|vs|approx|ca|Fig|Gen|Lt|Col|Rev"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)|^\s*\d{1,3})$"
)
_CAPITALIZED = r"[A-ZÀ-ÖØ-ÞА-Я][\w-]*"
_NAME = re.compile(
    rf"(?<!\w){_CAPITALIZED}(?:\s(?:(?:&|of|de|van|von|the)\s)?{_CAPITALIZED})*"
    rf"|[\u30a1-\u30fc]{{3,}}|(?<=[「『《])[^」』》]{{2,30}}"
    rf"|[{_HAN}]{{2,10}}(?:社|店|所|大学|公司|商事|工業)"
)
_COURTESY = re.compile(r"^(?:Mrs?|Ms|Dr|Prof|Sir) | (?:Ltd|Inc|LLC|PLC|GmbH|Corp|Co|Office)$")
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


def one_line(text: str) -> str:
    return " ".join(text.split())


def clean(text: str) -> str:
    """Text that can be encoded and stored: no lone surrogates, no NULs."""
    return text.encode("utf-8", "replace").decode("utf-8").replace("\0", "")


def escaped(text: str) -> str:
    """A source's text must not turn into a link, a picture or a citation."""
    return re.sub(r"[\\\[\]<`*]|(?<=\d)】", r"\\\g<0>", text)


def is_question(text: str) -> bool:
    return bool(re.search(r"[?？]|[か吗呢]。?$", text.strip()))


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Where each sentence, list item or table row starts and ends."""
    spans: list[tuple[int, int]] = []
    for start, end in _blocks(text):
        block = text[start:end]
        cuts = [] if block.lstrip().startswith("|") else list(_sentence_ends(block))
        for left, right in zip([0, *cuts], [*cuts, len(block)], strict=True):
            spans += _bounded(text, start + left, start + right)
    return spans


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def _blocks(text: str) -> Iterator[tuple[int, int]]:
    """Runs of lines that were wrapped only to fit a page."""
    start = position = 0
    previous = ""
    for line in text.split("\n"):
        if position and not _continues(previous, line):
            yield start, position
            start = position
        position += len(line) + 1
        previous = line
    yield start, len(text)


def _continues(previous: str, line: str) -> bool:
    if not line.strip() or _OWN_LINE.match(line) or previous.lstrip().startswith(("#", "|")):
        return False
    if re.match(r"\s*\w[\w ]{0,24}[:：]\s", line) and not line.lstrip()[0].islower():
        return False
    columns = len(previous) if previous.isascii() else len(previous.encode()) * 2 // 3
    return columns >= _SHORTEST_WRAPPED_LINE or (bool(previous) and line.lstrip()[0].islower())


def _sentence_ends(block: str) -> Iterator[int]:
    for match in _END.finditer(block):
        following = block[match.end() : match.end() + 20].lstrip()[:1]
        start = match.start()
        abbreviated = match[0] == "." and _ABBREVIATION.search(block, max(0, start - 8), start)
        if match[0][0] in "。！？" or not (abbreviated or following.islower()):
            yield match.end()


def _bounded(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The span without its outer spaces, cut up if it never ends."""
    while start < end:
        stop = min(end, start + _LONGEST_SENTENCE)
        if stop < end and (space := text.rfind(" ", start + 1, stop)) > 0:
            stop = space
        piece = text[start:stop]
        if piece.strip():
            yield stop - len(piece.lstrip()), start + len(piece.rstrip())
        start = stop


def words(text: str) -> list[str]:
    """Lower-case content words. Text without spaces gives its pairs and its Han characters."""
    folded = _THOUSANDS.sub("", unicodedata.normalize("NFKC", text).casefold())
    found: list[str] = []
    for run, word in _TOKEN.findall(folded):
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


def names(text: str) -> list[str]:
    """Likely proper names. A lone capital that opens a sentence is not one."""
    found = []
    for sentence in sentences(text):
        for match in _NAME.finditer(line := one_line(sentence)):
            opens = not re.search(r"\w", line[: match.start()]) and match[0][0].isupper()
            if terms(match[0]) and not (opens and " " not in match[0]):
                found.append(match[0])
    return list(dict.fromkeys(found))


def sure_names(question: str, known: str) -> list[str]:
    """Those that are not just capitals: in a Title Case question, or on words that `known` has."""
    said = re.findall(r"[^\W\d_]+", question)
    if sum(word.islower() for word in said) * 5 < len(said):
        return []
    ordinary = term_set(*re.findall(r"\b[a-z]+\b", known))
    return [n for n in names(question) if set(filter(str.isalpha, terms(n))) - ordinary]


def name_forms(name: str, text: str) -> list[set[str]]:
    """The terms that show a name of this text to be present: all, or all but a dispensable one."""
    whole = terms(_COURTESY.sub("", name)) or terms(name)
    forms = [whole, *(whole[:at] + whole[at + 1 :] for at in range(len(whole)) if len(whole) > 3)]
    if any(sentence.startswith(name) for sentence in sentences(text)):  # as in "Compare Leeds"
        forms.append(terms(name.partition(" ")[2]))
    return [set(form) for form in forms if form]
