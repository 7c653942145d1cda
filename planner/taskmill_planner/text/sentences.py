"""This module cuts a text into the units that can be cited: sentences, list items and table
rows."""

import re
from collections.abc import Iterator

from sentencex import get_sentence_boundaries

from taskmill_planner.text.strings import clean

_LONGEST_SENTENCE = 1500
_WIDE_LINE = 55  # in columns; a shorter line was ended on purpose, unless the text is narrow
_FEWEST_WRAPPED_WORDS = 4
_OWN_LINE = re.compile(r"\s*(?:[-*+•>]\s|\d{1,3}[.)]\s|#{1,6}\s|\||```|・)")
# These are hidden from the sentence rules, because a bullet may have several sentences, and an inch
# mark opens no quotation.
_UNSEEN = re.compile(r'[\0\r\n•]|(?<=\d)"(?= [a-z])')
_ITEM_NUMBER = re.compile(r"[\s#*]*\d{1,3}(?:\.\d{1,3})*\.\s*")
# A wrong cut changes what a quote says, and a missed one only makes it longer. So a cut must hold
# under both sets of rules: the second knows ordinals, as in "3. Oktober".
_RULES = ("en", "de")
_CITED_END = re.compile(r"\[\d+\][.!?] +(?=\S)")  # this ends a sentence, whatever follows it
_INLINE_ITEM = re.compile(r"\s*\(?(?:[a-zA-Z]{1,4}|\d{1,3})\)")
_CLOSING_BRACKETS = "」』）"  # a Japanese sentence goes on after these


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Return where each sentence, list item or table row starts and ends."""
    spans: list[tuple[int, int]] = []
    for start, end in unwrapped(text):
        block = text[start:end]
        cuts = [] if block.lstrip().startswith("|") else _cuts(block)
        for left, right in zip([0, *cuts], [*cuts, len(block)], strict=True):
            spans += _bounded(text, start + left, start + right)
    return spans


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def is_a_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？", "؟"))


def whole_sentences(text: str) -> str:
    """Return a cut-off text up to its last fragment, with the space that stood before that."""
    spans = sentence_spans(text)
    if len(spans) < 2:
        return ""
    between = text[spans[-2][1] : spans[-1][0]]
    return text[: spans[-2][1]] + between


def unwrapped(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each run of lines that were wrapped only to fit a page."""
    start = position = 0
    lines = text.split("\n")
    for at, line in enumerate(lines):
        if at and not _continues(lines[at - 1], line, lines[max(0, at - 3) : at + 3]):
            yield start, position
            start = position
        position += len(line) + 1
    yield start, len(text)


def _continues(previous: str, line: str, near: list[str]) -> bool:
    if not previous.strip() or not line.strip():
        return False
    if _OWN_LINE.match(line) or previous.lstrip().startswith(("#", "|")):
        return False
    if line.lstrip()[0].islower():
        return True
    if re.match(r"\s*\w[\w ]{0,24}[:：]\s", line):
        return False
    columns = len(previous) if previous.isascii() else len(previous.encode()) * 2 // 3
    if columns >= _WIDE_LINE:
        return True
    # In a narrow column, a line is full if the next word wouldn't have fitted.
    words = previous.split()
    is_full = len(previous) + 1 + len(line.split()[0]) > max(map(len, near))
    return (
        is_full
        and len(words) >= _FEWEST_WRAPPED_WORDS
        and words[-1].isalpha()
        and words[-1].islower()
    )


def _cuts(block: str) -> list[int]:
    line = clean(_UNSEEN.sub(" ", block))  # each character keeps its place
    starts = [{s["start_index"] for s in get_sentence_boundaries(rules, line)} for rules in _RULES]
    number = _ITEM_NUMBER.match(line)
    first = number.end() if number else 0
    sure = {found.end() for found in _CITED_END.finditer(line)}
    cuts = sorted(
        start
        for start in set.intersection(*starts) | sure
        if start > first and line[:start].strip()
    )
    return [cut for cut in cuts if not _goes_on(line[max(0, cut - 20) : cut], line[cut : cut + 9])]


def _goes_on(before: str, after: str) -> bool:
    """Return whether the sentence goes on across a proposed cut.

    For example, "may not:" goes on into "(a) Sublet", "ten" into "(10) Days", and "WOMEN." into
    "COM".
    """
    if _INLINE_ITEM.match(after):
        return not before.rstrip(" \"'”’)").endswith(tuple(".!?。"))
    if before.rstrip().endswith(("...", "…")):  # as in the title "Tick, Tick... Boom!"
        return True
    is_one_name = before[-1] == "." and after[:2].isalpha() and after[:2].isupper()
    return is_one_name or before[-1] in _CLOSING_BRACKETS


def _bounded(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the span without its outer spaces, cut into pieces if it is too long for a sentence."""
    while start < end:
        stop = min(end, start + _LONGEST_SENTENCE)
        if stop < end and (clause := text.rfind("; ", start + _LONGEST_SENTENCE // 2, stop)) > 0:
            stop = clause + 1
        elif stop < end and (space := text.rfind(" ", start + 1, stop)) > 0:
            stop = space
        piece = text[start:stop]
        if piece.strip():
            yield stop - len(piece.lstrip()), start + len(piece.rstrip())
        start = stop
