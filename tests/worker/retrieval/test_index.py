"""The keyword index against a plain reading of its texts."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from taskmill.retrieval.index import Index

WORDS = st.sampled_from(["oak", "elm", "fir", "yew", "ash"])


@given(st.lists(st.lists(WORDS, max_size=5), max_size=12), st.sets(WORDS, min_size=1), WORDS)
def test_it_finds_just_the_texts_with_every_term_as_it_grows(texts, required, wanted):
    index = Index()
    for count, words in enumerate(texts, start=1):
        index.add([" ".join(words)], np.ones((1, 1), np.float32))
        expected = [at for at in range(count) if required <= {*texts[at]}]
        assert sorted(index.having(required, [wanted], most=count)) == expected
        assert [index.has(at, wanted) for at in range(count)] == [
            wanted in t for t in texts[:count]
        ]
