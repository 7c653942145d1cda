"""Which of some pages' passages to show for a query."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from taskmill.retrieval.embedding import Embedder
from taskmill.retrieval.index import Index, fused
from taskmill_planner.text.words import term_set
from taskmill_planner.types import Passage

_MOST_EMBEDDED = 30  # a long PDF would take minutes, so keywords pick what is worth embedding
_RANKS_A_YEAR_COSTS = 3
_RANKS_NO_DATE_COSTS = 1
_SHARE_OF_A_REWRITE = 0.5


def ranked(passages: Sequence[Passage], query: str, embedder: Embedder) -> list[Passage]:
    """All of them, by keywords and meaning, and in their own order where neither tells."""
    texts = [_searchable(passage) for passage in passages]
    index = Index(1)
    index.add(texts, np.zeros((len(texts), 1), dtype=np.float32))
    by_keyword = index.search(query, None)
    likely = list(dict.fromkeys([*by_keyword, *range(len(texts))]))[:_MOST_EMBEDDED]
    near = embedder.similarity(query, [texts[at] for at in likely]) if len(likely) > 1 else None
    by_meaning = [likely[at] for at in np.argsort(near)[::-1]] if near else []
    order = dict.fromkeys([*fused([by_keyword, by_meaning]), *range(len(texts))])
    return [passages[at] for at in order]


def best_few(ranking: Sequence[Passage], query: str, most: int) -> list[Passage]:
    """For a small model, which takes any figure that it sees: no old versions, and no padding."""
    asked, leading = term_set(query), ranking[: 4 * most]
    current = [p for p in leading if not any(_replaces(other, p, asked) for other in leading)]
    newest = max((passage.published for passage in current), default="")
    order = sorted(range(len(current)), key=lambda at: at + _staleness(current[at], newest))
    kept: list[Passage] = []
    covered: set[str] = set()
    for passage in (current[at] for at in order):
        matched = asked & _terms(passage)
        if not kept or matched - covered or len(matched) >= len(asked & _terms(kept[0])):
            kept.append(passage)
            covered |= matched
    return kept[:most]


def _replaces(new: Passage, old: Passage, asked: set[str]) -> bool:
    """Newer, in much the same words, and with all that the query asked of the old one."""
    if not (old.published and new.published > old.published):
        return False
    had, has = _terms(old), _terms(new)
    wording = {term for term in had if not term.isdigit()}
    return asked & had <= has and len(wording & has) >= _SHARE_OF_A_REWRITE * len(wording)


def _staleness(passage: Passage, newest: str) -> float:
    try:
        age = date.fromisoformat(newest) - date.fromisoformat(passage.published)
    except ValueError:
        return _RANKS_NO_DATE_COSTS
    return _RANKS_A_YEAR_COSTS * min(1, age.days / 365)


def _terms(passage: Passage) -> set[str]:
    return term_set(_searchable(passage), passage.published[:4])


def _searchable(passage: Passage) -> str:
    return f"{passage.heading}\n{passage.text}"
