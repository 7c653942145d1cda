"""This module is a search index that can grow.

It fuses the rankings of FAISS, for meaning, and BM25, for names and numbers.
"""

import math
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import mean
from typing import NamedTuple

import faiss
import numpy as np
from numpy.typing import NDArray

from taskmill.retrieval.embedding import Vectors
from taskmill_planner.text.words import terms

_Integers = NDArray[np.int32]
_Floats = NDArray[np.float64]

_K1, _B = 1.2, 0.75  # BM25's usual constants
_RANK_OFFSET = 10
_DEPTH = 50
_LEAST_SIMILARITY = 0.25  # below this, a text that shares no keyword is no hit at all

faiss.omp_set_num_threads(1)  # searches already run in many threads


class _Posting(NamedTuple):
    """The positions of the texts that have a term, in order, and how often each has it."""

    positions: "array[int]"
    counts: "array[int]"


_NOWHERE = _Posting(array("i"), array("i"))


class Index:
    """A search index that identifies texts by the position at which they were added.

    A text's vector may come later, or never. It isn't safe to search while another thread adds.
    """

    def __init__(self) -> None:
        self._vectors: faiss.IndexFlatIP | None = None
        self._positions = array("i")  # of the text that each vector belongs to
        self._vector_numbers = array("i")  # of each text's vector, or -1
        self._postings: dict[str, _Posting] = {}
        self._lengths = array("i")
        self._total_length = 0

    def __len__(self) -> int:
        return len(self._lengths)

    def add(self, texts: Sequence[str], vectors: Vectors | None = None) -> None:
        for text in texts:
            counts = Counter(terms(text))
            for term, count in counts.items():
                if (posting := self._postings.get(term)) is None:
                    posting = self._postings[term] = _Posting(array("i"), array("i"))
                posting.positions.append(len(self._lengths))
                posting.counts.append(count)
            self._lengths.append(counts.total())
            self._total_length += counts.total()
            self._vector_numbers.append(-1)
        if vectors is not None:
            self.add_vectors(len(self) - len(texts), vectors)

    def add_vectors(self, start: int, vectors: Vectors) -> None:
        """Add the vectors of the texts from a position on."""
        self._vectors = self._vectors or faiss.IndexFlatIP(vectors.shape[1])
        for position in range(start, start + len(vectors)):
            self._vector_numbers[position] = len(self._positions)
            self._positions.append(position)
        self._vectors.add(vectors)

    def weight(self, term: str) -> float:
        """Return how rare a term is, or 0 if no text has it."""
        having = len(self._postings.get(term, _NOWHERE).positions)
        return self._rarity(having) if having else 0

    @property
    def rarest(self) -> float:
        return self._rarity(1)

    def _rarity(self, having: int) -> float:
        return math.log(1 + (len(self) - having + 0.5) / (having + 0.5))

    def search(self, query: str, vector: Vectors | None) -> list[int]:
        rankings = [_top(self._keyword_scores(terms(query)), _DEPTH)]
        if vector is not None and self._vectors:
            scores, found = self._vectors.search(vector, min(_DEPTH, len(self._positions)))
            rankings.append([self._positions[n] for n in found[0][scores[0] >= _LEAST_SIMILARITY]])
        return fused(rankings)

    def search_among(self, positions: list[int], query: str, vector: Vectors | None) -> list[int]:
        rankings = [_top(self._keyword_scores(terms(query))[positions], _DEPTH)]
        numbers = np.frombuffer(self._vector_numbers, np.int32)[positions]
        if vector is not None and self._vectors and numbers.max() >= 0:
            near = (
                self._vectors.reconstruct_batch(np.maximum(numbers, 0).astype(np.int64)) @ vector[0]
            )
            rankings.append(_top((near + 1) * (numbers >= 0), _DEPTH))
        return [positions[at] for at in fused(rankings)]

    def fit(self, query: str, vector: Vectors | None) -> float:
        """Return how well the best texts suit a query, from 0 to 2, on the same scale in every
        index.

        The score is the squared share of the query's terms that one text has, plus the cosine of
        the nearest text.
        """
        wanted = set(terms(query))
        best = _top(self._keyword_scores(wanted), 5)
        share = max((mean(self.has(at, term) for term in wanted) for at in best), default=0)
        near = (
            self._vectors.search(vector, 1)[0][0, 0] if vector is not None and self._vectors else 0
        )
        return share**2 + max(0, float(near))

    def having(self, required: Iterable[str], wanted: Iterable[str], most: int) -> list[int]:
        """Return the positions of the best texts that have every required term.

        First come up to `most` ranked with the wanted terms, then up to `most` ranked without them.
        """
        required = set(required)
        found, *others = sorted((self._posting(term)[0] for term in required), key=len)
        for positions in others:
            found = found[positions[_nearest(positions, found)] == found]
        if len(found) < 2:
            return [int(position) for position in found]
        alone = self._scores_among(found, required)
        rankings = (alone + self._scores_among(found, set(wanted) - required), alone)
        return list(dict.fromkeys(int(found[at]) for s in rankings for at in _top(s, most)))

    def has(self, position: int, term: str) -> bool:
        positions = self._postings.get(term, _NOWHERE).positions
        at = bisect_left(positions, position)
        return at < len(positions) and positions[at] == position

    def _scores_among(self, found: _Integers, query: set[str]) -> _Floats:
        scores, damping = np.zeros(len(found)), self._damping(found)
        for term in sorted(filter(self.weight, query)):
            positions, counts = self._posting(term)
            at = _nearest(positions, found)
            scores += self._scores(term, counts[at] * (positions[at] == found), damping)
        return scores

    def _posting(self, term: str) -> tuple[_Integers, _Integers]:
        positions, counts = self._postings.get(term, _NOWHERE)
        return np.frombuffer(positions, np.int32), np.frombuffer(counts, np.int32)

    def _keyword_scores(self, query: Iterable[str]) -> _Floats:
        scores = np.zeros(len(self))
        for term in sorted(set(query)):
            positions, counts = self._posting(term)
            scores[positions] += self._scores(term, counts, self._damping(positions))
        return scores

    def _damping(self, positions: _Integers) -> _Floats:
        lengths = np.frombuffer(self._lengths, dtype=np.int32)[positions]
        return lengths * (_K1 * _B * len(self) / max(1, self._total_length)) + _K1 * (1 - _B)

    def _scores(self, term: str, counts: _Integers, damping: _Floats) -> _Floats:
        return counts * (self.weight(term) * (_K1 + 1)) / (counts + damping)


def fused(rankings: Iterable[Sequence[int]]) -> list[int]:
    """Merge several rankings into one, by reciprocal rank."""
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, position in enumerate(ranking):
            scores[position] = scores.get(position, 0) + 1 / (_RANK_OFFSET + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _nearest(positions: _Integers, wanted: _Integers) -> NDArray[np.intp]:
    """Return the index in `positions` at which each wanted position is, if it is there at all."""
    return np.minimum(positions.searchsorted(wanted), len(positions) - 1)


def _top(scores: _Floats, most: int) -> list[int]:
    hits = np.flatnonzero(scores > 0)
    if len(hits) > most:
        hits = hits[scores[hits] >= np.partition(scores[hits], -most)[-most]]
    return [int(hit) for hit in hits[np.argsort(-scores[hits], kind="stable")[:most]]]
