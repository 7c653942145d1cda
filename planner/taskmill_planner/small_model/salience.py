"""This module chooses which sentences of some passages belong in a report or a summary."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, takewhile

from taskmill_planner.evidence.numbering import quotes_of
from taskmill_planner.text.sentences import sentences
from taskmill_planner.text.sizes import estimate_tokens
from taskmill_planner.text.words import Similarity, names, term_set, terms
from taskmill_planner.types import Passage, Quote

_MOST_SENTENCES = 30
_SHARE_OF_THE_BEST = 0.4
_WORTH_WITHOUT_A_FIGURE = 0.25
_TERMS_IN_A_FULL_SENTENCE = 12
_ENDS_A_SENTENCE = re.compile(r"[.!?。！？|][\"'”’)*]*$")
_LIST_ITEM = re.compile(r"[-*+•]\s|\d{1,3}[.)]\s|・")


def salient(request: str, passages: Sequence[Passage], similarity: Similarity) -> list[Quote]:
    """Return quotes of the paragraphs that best fit the request, in their original order."""
    paragraphs = [(passage, said) for passage in passages for said in _paragraphs(passage)]
    texts = [" ".join(said) for _, said in paragraphs]
    wholes = [f"{passage.source} {passage.heading}\n{passage.text}" for passage in passages]
    about = dict(zip(passages, _nearness(request, wholes, similarity), strict=True))
    near = _nearness(request, texts, similarity)
    scores = [(about[p] * 2 + near[at]) * _worth(texts[at]) for at, (p, _) in enumerate(paragraphs)]
    chosen: dict[int, list[str]] = {}
    for at in sorted(range(len(paragraphs)), key=lambda at: -scores[at]):
        if scores[at] >= _SHARE_OF_THE_BEST * max(scores) > 0:
            room = _MOST_SENTENCES - sum(map(len, chosen.values()))
            chosen[at] = paragraphs[at][1][:room]
    quotes: dict[str, Quote] = {}
    for passage, group in groupby(sorted(chosen), lambda at: paragraphs[at][0]):
        said = [sentence for at in group for sentence in chosen[at]]
        for sentence in [*_introduction(passage, said), *said]:
            quotes.setdefault(sentence, Quote(passage=passage, text=sentence))
    return list(quotes.values())


def representative(passages: Sequence[Passage], most: int) -> list[Quote]:
    """Return up to `most` quotes that represent a text.

    They are its first full sentence, then the most typical one from each equal stretch of the rest.
    """
    quotes = [quote for passage in passages for quote in quotes_of(passage)]
    quotes = [quote for quote in quotes if _is_whole(quote.text)] or quotes
    if len(quotes) <= most:
        return quotes
    everywhere = Counter(term for quote in quotes for term in term_set(quote.text))

    def most_typical(stretch: Sequence[Quote]) -> Quote:
        """Return the quote whose terms come up most often in this stretch, and seldom elsewhere."""
        here = Counter(term for quote in stretch for term in term_set(quote.text))

        def score(quote: Quote) -> float:
            said = sorted(term_set(quote.text))
            weights = ((here[t] - 1) * math.log(len(quotes) / everywhere[t]) for t in said)
            return sum(weights) / max(len(said), _TERMS_IN_A_FULL_SENTENCE) * _worth(quote.text)

        return max(stretch, key=score)

    full = (at for at, q in enumerate(quotes) if len(terms(q.text)) >= _TERMS_IN_A_FULL_SENTENCE)
    first = next((at for at in full if at <= len(quotes) // most), 0)
    rest, count = quotes[first + 1 :], most - 1
    stretches = [rest[len(rest) * n // count : len(rest) * (n + 1) // count] for n in range(count)]
    return [quotes[first], *(most_typical(stretch) for stretch in stretches if stretch)]


def header_lines(passage: Passage) -> list[str]:
    """Return the lines before the first sentence, such as a sender or a date, but no greeting."""
    opening = takewhile(lambda line: not _states(line), sentences(passage.text))
    return [line for line in opening if not line.endswith((",", ":")) and len(terms(line)) > 1]


def _introduction(passage: Passage, said: Sequence[str]) -> list[str]:
    """Return the passage's first sentence if it is needed to say who the quotes are about.

    Under no heading, only the first sentence may say who "they" are.
    """
    if not said or passage.heading or header_lines(passage) or names(" ".join(said)):
        return []
    return [sentence for sentence in sentences(passage.text)[:1] if names(sentence)]


def _paragraphs(passage: Passage) -> list[list[str]]:
    """Return each paragraph's sentences, without greetings, signatures and header lines."""
    stated = (list(filter(_states, sentences(text))) for text in re.split(r"\n\s*\n", passage.text))
    return [said for said in stated if said]


def _states(sentence: str) -> bool:
    if _ENDS_A_SENTENCE.search(sentence) or _LIST_ITEM.match(sentence):
        return True
    return estimate_tokens(sentence) > 20


def _is_whole(sentence: str) -> bool:
    """Return whether this is a whole sentence, not a heading or a piece cut by a page or a list."""
    opens_in_the_middle = sentence.lstrip("(")[:1].islower()
    return bool(_ENDS_A_SENTENCE.search(sentence)) and not (
        opens_in_the_middle or sentence.isupper()
    )


def _nearness(request: str, texts: Sequence[str], similarity: Similarity) -> list[float]:
    """Return how near each text is to the request, as a share of the nearest text's score.

    Shared words are counted instead where the embedder can't read the script.
    """
    asked = term_set(request)
    scores = similarity(request, texts) or [len(asked & term_set(text)) for text in texts]
    return [max(0, score) / max(*scores, 1e-9) for score in scores]


def _worth(text: str) -> float:
    return 1 if any(map(str.isdigit, text)) else _WORTH_WITHOUT_A_FIGURE
