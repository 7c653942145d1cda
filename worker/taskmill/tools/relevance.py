"""This module ranks the passages of some pages for a query."""

from collections.abc import Sequence

import numpy as np

from taskmill.retrieval.embedding import Embedder
from taskmill.retrieval.index import Index, fused
from taskmill_planner.types import Passage

_MOST_EMBEDDED = 30  # a long PDF would take minutes, so keywords pick what is worth embedding


def ranked(passages: Sequence[Passage], query: str, embedder: Embedder) -> list[Passage]:
    """Return all the passages, ranked by keywords and meaning, or else in their original order."""
    texts = [_searchable(passage) for passage in passages]
    index = Index()
    index.add(texts)
    by_keyword = index.search(query, None)
    likely = list(dict.fromkeys([*by_keyword, *range(len(texts))]))[:_MOST_EMBEDDED]
    near = embedder.similarity(query, [texts[at] for at in likely]) if len(likely) > 1 else None
    by_meaning = [likely[at] for at in np.argsort(near)[::-1]] if near else []
    order = dict.fromkeys([*fused([by_keyword, by_meaning]), *range(len(texts))])
    return [passages[at] for at in order]


def _searchable(passage: Passage) -> str:
    return f"{passage.heading}\n{passage.text}"
