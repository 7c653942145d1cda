"""What an embedding model is given, and who pays for it."""

from pathlib import Path

import numpy as np
import pytest

import taskmill
from taskmill.retrieval import embedding
from taskmill.retrieval.embedding import Embedder
from taskmill_config.loading import load_settings

HOSTED = {"embedding_model": "openai:text-embedding-3-small"}


def test_hosted_embeddings_are_in_the_usage_and_the_trace(run, client, model, docs):
    result = run(docs=docs, model="gpt-4o", settings=HOSTED)
    embedded = [made for made in client.trace(result.id) if made.name == "Embedding"]
    tokens = sum(made.input_tokens for made in embedded)
    assert tokens > 30
    assert result.usage.input_tokens + result.usage.output_tokens == model.tokens + tokens
    assert sum(made.cost_usd for made in embedded) == pytest.approx(tokens * 0.02 / 10**6)


def test_they_stop_at_the_budget_and_go_on_with_more(run, model):
    Path("long.txt").write_text("\n\n".join(f"Clause {n} is long. " * 30 for n in range(300)))
    result = run(docs="long.txt", max_tokens=30_000, settings=HOSTED)
    assert (result.stop_reason, result.usage.input_tokens <= 30_000) == ("max_tokens", True)
    assert len("".join(model.embedded)) // 4 <= 30_000
    client = taskmill.Client(**HOSTED)
    assert taskmill.run(resume=result.id, max_tokens=10**6, client=client).usage.iterations == 1


def test_a_model_gets_the_prefixes_that_it_was_trained_with(model):
    embedder = Embedder(load_settings(embedding_model="openai:multilingual-e5-large"))
    embedder.embed(["Tolls rose."]), embedder.query_vector("tolls")
    assert model.embedded == ["passage: Tolls rose.", "query: tolls"]


def test_the_end_of_a_text_that_is_too_long_for_the_model_still_counts():
    settings = load_settings()
    model = embedding._local(settings.embedding_model, settings.cache_dir)
    opening = "The committee met again. " * 150
    texts = [opening + "Oboes are wind instruments. " * 20, opening + "Tunnels have tolls. " * 20]
    assert np.allclose(*embedding._one_by_one(model, texts))
    assert not np.allclose(*embedding._in_pieces(model, texts), atol=0.01)
