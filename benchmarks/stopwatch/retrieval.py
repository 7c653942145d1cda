"""This module times search in a large collection of made-up text, and adding to it."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import faiss
import numpy as np

from stopwatch.figure import Figure
from stopwatch.stage import Stage
from taskmill.retrieval.collection import Collection
from taskmill.retrieval.embedding import Embedder
from taskmill_planner.types import Passage

_WIDTH = 384  # that of the default embedder
_QUERIES = 100
_SYLLABLES = [onset + vowel for onset in "bdfgklmnprtv" for vowel in "aiou"]
_WORDS = ["".join(parts) for parts in product(_SYLLABLES, repeat=3)][:50_000]


def passages(count: int, seed: int = 0) -> list[Passage]:
    """Return made-up passages of five sentences, each of which has a name.

    Words and names follow Zipf's law, as real ones do.
    """
    odds = 1 / np.arange(10, len(_WORDS) + 10)
    drawn = np.random.default_rng(seed).choice(len(_WORDS), (count, 5, 12), p=odds / odds.sum())

    def name(ranks: list[int]) -> str:
        return " ".join(f"{_WORDS[rank]}k".title() for rank in ranks[:2])

    def sentence(ranks: list[int]) -> str:
        return f"The {' '.join(_WORDS[rank] for rank in ranks[2:])} of {name(ranks)}."

    return [
        Passage(source=f"{n}.md", heading=name(rows[0]), text=" ".join(map(sentence, rows)))
        for n, rows in enumerate(drawn.tolist())
    ]


def search(_: Stage, size: int = 100_000) -> Iterator[Figure]:
    """Time a search against bare FAISS, and adding one passage against building the index.

    The search has both rankings and follows names. Only embedding the query is left out.
    """
    texts = passages(size + _QUERIES)
    vectors = np.random.default_rng(0).standard_normal((len(texts), _WIDTH), dtype=np.float32)
    faiss.normalize_L2(vectors)
    collection, bare = Collection(), faiss.IndexFlatIP(_WIDTH)
    building_ms = _milliseconds(partial(collection.add, texts[:size], vectors[:size]))
    bare.add(vectors[:size])
    adding, ours, theirs = [], [], []
    for at in range(size, len(texts)):  # each search is for a passage that has just been added
        new, vector = texts[at], vectors[at : at + 1]
        query = f"Which {' '.join(new.text.split()[1:6])} has {new.heading}?"
        ask = partial(collection.search, query, vector, 12)
        adding.append(_milliseconds(partial(collection.add, [new], vector)))
        ours.append(_milliseconds(ask))
        theirs.append(_milliseconds(partial(bare.search, vector, 10)))
        assert new in ask().passages
    basis = f"{mean(ours):.1f} ms against {mean(theirs):.1f} ms"
    name = f"Search in {size:,} passages, over bare FAISS"
    yield Figure(name, mean(ours) / mean(theirs), basis, most=3)
    basis = f"{mean(adding):.1f} ms against {building_ms / 1000:.1f} s"
    share = 100 * mean(adding) / building_ms
    yield Figure("Adding a passage: % of building that index", share, basis, most=0.1)


def ingest(stage: Stage, few: int = 100) -> Iterator[Figure]:
    def build(name: str) -> float:
        return _milliseconds(partial(stage.client.add_index, name, name, description="Notes"))

    for seed, (name, count) in enumerate({"warm": 5, "few": few, "many": 10 * few}.items()):
        Path(name).mkdir()
        for passage in passages(count, seed):
            Path(name, passage.source).write_text(f"# {passage.heading}\n\n{passage.text}\n")
    _, small, large = map(build, ("warm", "few", "many"))
    basis = f"{large / 1000:.1f} s against {small / 1000:.1f} s"
    yield Figure(f"Ingesting {10 * few:,} files over {few:,}", large / small, basis, most=11)

    Path("many/0.md").write_text("This file has changed.")
    with patch.object(Embedder, "embed", autospec=True, side_effect=Embedder.embed) as embed:
        again = build("many")
    embedded = [text for call in embed.call_args_list for text in call.args[1] if " " in text]
    name = "Passages embedded after one of those files changed"
    yield Figure(name, len(embedded), f"{again / 1000:.1f} s in all", most=1)


def _milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000
