"""An index that grows: FAISS for meaning, BM25 for names and numbers, their ranks fused."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial, reduce

import faiss
import numpy as np
from numpy.typing import NDArray

from taskmill.knowledge.embedding import Vectors
from taskmill_planner.text import terms

_K1, _B = 1.2, 0.75  # BM25's usual constants
_RANK_OFFSET = 10
_DEPTH = 50
_LEAST_SIMILARITY = 0.25  # below this, a text that shares no keyword is no hit at all

faiss.omp_set_num_threads(1)  # searches already run in many threads


class Index:
    """Texts are known by their position. Not safe to search while another thread adds."""

    def __init__(self, width: int) -> None:
        self._vectors = faiss.IndexFlatIP(width)
        self._postings: dict[str, array[int]] = {}  # position, count, position, count, …
        self._lengths = array("i")
        self._total_length = 0

    def __len__(self) -> int:
        return len(self._lengths)

    def add(self, texts: Sequence[str], vectors: Vectors) -> None:
        for text in texts:
            counts = Counter(terms(text))
            for term, count in counts.items():
                self._postings.setdefault(term, array("i")).extend((len(self._lengths), count))
            self._lengths.append(counts.total())
            self._total_length += counts.total()
        self._vectors.add(vectors)

    def weight(self, term: str) -> float:
        """How rare a term is; 0 if no text has it."""
        having = len(self._postings.get(term, ())) // 2
        return self._rarity(having) if having else 0

    @property
    def rarest(self) -> float:
        return self._rarity(1)

    def _rarity(self, having: int) -> float:
        return math.log(1 + (len(self) - having + 0.5) / (having + 0.5))

    def search(self, query: str, vector: Vectors | None) -> list[int]:
        rankings = [_top(self._keyword_scores(terms(query)), _DEPTH)]
        if vector is not None and len(self):
            scores, found = self._vectors.search(vector, min(_DEPTH, len(self)))
            rankings.append(found[0][scores[0] >= _LEAST_SIMILARITY].tolist())
        fused: dict[int, float] = {}
        for ranking in rankings:
            for rank, position in enumerate(ranking):
                fused[position] = fused.get(position, 0) + 1 / (_RANK_OFFSET + rank)
        return sorted(fused, key=fused.__getitem__, reverse=True)

    def having(self, required: Iterable[str], wanted: Iterable[str], most: int) -> list[int]:
        """Texts with every required term, best first by those and the wanted ones."""
        required = set(required)
        rarest, *others = sorted((self._posting(term)[:, 0] for term in required), key=len)
        found = reduce(partial(np.intersect1d, assume_unique=True), others, rarest)
        scores = np.zeros(len(found))
        for term in sorted({*required, *wanted}) if len(found) else ():
            if len(posting := self._posting(term)):
                nearest = posting[np.searchsorted(posting[:, 0], found).clip(max=len(posting) - 1)]
                scores += self._scores(term, nearest) * (nearest[:, 0] == found)
        return [int(found[at]) for at in _top(scores, most)]

    def _posting(self, term: str) -> NDArray[np.int32]:
        return np.array(self._postings.get(term, ()), dtype=np.int32).reshape(-1, 2)

    def _keyword_scores(self, query: Iterable[str]) -> NDArray[np.float64]:
        scores = np.zeros(len(self))
        for term in sorted(set(query)):
            posting = self._posting(term)
            scores[posting[:, 0]] += self._scores(term, posting)
        return scores

    def _scores(self, term: str, posting: NDArray[np.int32]) -> NDArray[np.float64]:
        positions, counts = posting.T
        lengths = np.frombuffer(self._lengths, dtype=np.int32)[positions]
        damping = _K1 * (1 - _B + _B * lengths * (len(self) / max(1, self._total_length)))
        scores: NDArray[np.float64] = self.weight(term) * counts * (_K1 + 1) / (counts + damping)
        return scores


def _top(scores: NDArray[np.float64], most: int) -> list[int]:
    hits = np.flatnonzero(scores)
    if len(hits) > most:
        hits = hits[scores[hits] >= np.partition(scores[hits], -most)[-most]]
    return [int(hit) for hit in hits[np.argsort(-scores[hits], kind="stable")[:most]]]
