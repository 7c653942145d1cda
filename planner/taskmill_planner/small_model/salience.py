"""Which sentences of some passages belong in a report. Code decides, as a small model can't."""

import re
from collections.abc import Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

from taskmill_planner.chains.screening import Similarity
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.text.words import names, sentence_spans, sentences, term_set, terms
from taskmill_planner.types import Passage, Quote

_MOST_SENTENCES = 30
_SHORT_PARAGRAPH_TOKENS = 110  # taken whole, as its sentences lean on each other
_SHARE_OF_THE_BEST = 0.4
_LEAST_SUBSTANCE_TO_FOLLOW = 0.6
_ENDS_A_SENTENCE = re.compile(r"[.!?。！？|][\"'”’)*]*$")
_YEARS = range(1900, 2100)
_LIST_ITEM = re.compile(r"[-*+•]\s|\d{1,3}[.)]\s|・")
# What people write when something is decided, required, ruled out, explained or at risk.
_CONSEQUENTIAL = re.compile(
    r"\b(?:agreed|decided|resolved|approved|must|shall|required?|cannot|no|without|only|instead"
    r"|because|caused?|why|due|fail\w*|risks?|delay\w*)\b|ため|原因|理由|決|必ず|因为|必须",
    re.IGNORECASE,
)
_PLEASANTRY = re.compile(
    r"(?:I |We )?(?:hope|trust) (?:you|all|this)\b|(?:Many t|T)hanks?\b|(?:It was )?(?:lovely|nice"
    r"|good|great) to (?:meet|see|hear|talk|speak)|お世話になって|よろしくお願い|お疲れ",
    re.IGNORECASE,
)


class _Paragraph(NamedTuple):
    passage: Passage
    sentences: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join(self.sentences)


def salient(request: str, passages: Sequence[Passage], similarity: Similarity) -> list[Quote]:
    """The best paragraphs, in the order of their passages and of their text."""
    paragraphs = [paragraph for passage in passages for paragraph in _paragraphs(passage)]
    if not paragraphs:
        return []
    wholes = [f"{passage.source} {passage.heading}\n{passage.text}" for passage in passages]
    about = dict(zip(passages, _aboutness(request, wholes, similarity), strict=True))
    near = _nearness(request, [paragraph.text for paragraph in paragraphs], similarity)
    scores = [
        (about[paragraph.passage] * 2 + nearness) * (0.3 + _substance(paragraph.text))
        for paragraph, nearness in zip(paragraphs, near, strict=True)
    ]
    ranked = sorted(range(len(paragraphs)), key=lambda at: -scores[at])
    best = [at for at in ranked if scores[at] >= _SHARE_OF_THE_BEST * max(scores) > 0]
    leading = [paragraphs[at] for at in best]
    chosen: dict[int, list[str]] = {}
    for at in [*best, *(at for at in ranked[len(best) :] if _follows(paragraphs[at], leading))]:
        room = _MOST_SENTENCES - sum(map(len, chosen.values()))
        chosen[at] = _trimmed(paragraphs[at], request)[:room]
    quotes: dict[str, Quote] = {}
    for passage, group in groupby(sorted(chosen), lambda at: paragraphs[at].passage):
        said = [sentence for at in group for sentence in chosen[at]]
        for sentence in [*_introduction(passage, said), *said]:
            quotes.setdefault(sentence, Quote(passage=passage, text=sentence))
    return list(quotes.values())


def header_lines(passage: Passage) -> list[str]:
    """The lines before the first sentence, such as a sender or a date. Not the greeting."""
    opening = takewhile(lambda line: not _states(line), sentences(passage.text))
    return [line for line in opening if not line.endswith((",", ":")) and len(terms(line)) > 1]


def _follows(paragraph: _Paragraph, leading: Sequence[_Paragraph]) -> bool:
    """More substance from a source that is in the report, or a second word on a figure in it."""
    if _substance(paragraph.text) < _LEAST_SUBSTANCE_TO_FOLLOW:
        return False
    amounts = {t for t in terms(paragraph.text) if t.isdecimal() and 99 < int(t[:9]) not in _YEARS}
    return any(p.passage == paragraph.passage or amounts & term_set(p.text) for p in leading)


def _introduction(passage: Passage, said: Sequence[str]) -> list[str]:
    """Under no heading, only the first sentence may say who "they" are."""
    if not said or passage.heading or header_lines(passage) or names(" ".join(said)):
        return []
    return [sentence for sentence in sentences(passage.text)[:1] if names(sentence)]


def _paragraphs(passage: Passage) -> list[_Paragraph]:
    """Without greetings, signatures and header lines."""
    text = passage.text
    spans = sentence_spans(text)
    found = []
    for _, group in groupby(spans, lambda span: len(re.findall(r"\n\s*\n", text[: span[0]]))):
        stated = [s for start, end in group if _states(s := text[start:end])]
        if said := tuple(s for s in stated if _substance(s) or not _PLEASANTRY.match(s)):
            found.append(_Paragraph(passage, said))
    return found


def _states(sentence: str) -> bool:
    if _ENDS_A_SENTENCE.search(sentence) or _LIST_ITEM.match(sentence):
        return True
    return estimate_tokens(sentence) > 20


def _aboutness(request: str, texts: Sequence[str], similarity: Similarity) -> list[float]:
    """From 0 to 1. If the request names something, half of it is for mentioning that."""
    near = _nearness(request, texts, similarity)
    named = term_set(*names(request))
    mentions = [bool(named & term_set(text)) for text in texts]
    if not any(mentions):
        return near
    return [(nearness + mention) / 2 for nearness, mention in zip(near, mentions, strict=True)]


def _nearness(request: str, texts: Sequence[str], similarity: Similarity) -> list[float]:
    """As a share of the nearest text's. By words, where the embedder can't read the script."""
    asked = term_set(request)
    scores = similarity(request, texts) or [len(asked & term_set(text)) for text in texts]
    return [max(0, score) / max(*scores, 1e-9) for score in scores]


def _substance(text: str) -> float:
    figures = sum(term.isdigit() for term in terms(text))
    return min(1, 0.6 * figures + 0.4 * len(_CONSEQUENTIAL.findall(text)))


def _trimmed(paragraph: _Paragraph, request: str) -> list[str]:
    if estimate_tokens(paragraph.text) <= _SHORT_PARAGRAPH_TOKENS:
        return list(paragraph.sentences)
    asked = term_set(request)
    return [s for s in paragraph.sentences if _substance(s) or len(asked & term_set(s)) > 1]
