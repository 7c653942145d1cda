"""This module embeds text as unit vectors, by a local ONNX model or an OpenAI-compatible API."""

import os
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from taskmill.local import folders
from taskmill.retrieval import remote_embedding
from taskmill_config.errors import SetupError
from taskmill_config.settings import Settings
from taskmill_planner.text.language import is_latin
from taskmill_planner.text.sizes import clip

Vectors = NDArray[np.float32]
_Embed = Callable[[list[str]], Iterable[Any]]

_DEFAULT = Settings.model_fields["embedding_model"].default
_DEFAULT_WEIGHTS = "onnx/model_quantized.onnx"
_DEFAULT_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
)
_LONGEST_INPUT_TOKENS = 1000
_VECTORS_KEPT = 4096
_MOST_CORES = 8
_QUESTION = "Represent this sentence for searching relevant passages: "
# The prefixes that a model's makers put before a query and before a passage, by model name.
_PREFIXES = {
    r"\be5-": ("query: ", "passage: "),
    r"nomic-embed-text": ("search_query: ", "search_document: "),
    r"bge-\w+-en|arctic-embed|mxbai-embed": (_QUESTION, ""),
    r"embeddinggemma": ("task: search result | query: ", "title: none | text: "),
}
_loading = threading.Lock()


class Embedder:
    """This class embeds texts with the configured model.

    The model is loaded on first use, so that work which needs none doesn't wait for it.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        name = settings.embedding_model.lower()
        fitting = (pair for pattern, pair in _PREFIXES.items() if re.search(pattern, name))
        self._before_a_query, self._before_a_passage = next(fitting, ("", ""))
        self._loaded: _Embed | None = None
        self._recent: dict[str, Vectors] = {}  # the most recently used comes last
        self._remembering = threading.Lock()
        # Each of a round's proposals is compared with the same list of earlier tasks.
        self._compared_with = lru_cache(maxsize=4)(self._vectors_if_read)

    @cached_property
    def width(self) -> int:
        return int(self.embed(["width"]).shape[1])

    @property
    def identity(self) -> str:
        """Return the key that stored vectors are filed under, so two models' vectors never mix."""
        name = self._settings.embedding_model
        is_as_released = name == _DEFAULT or (self._is_remote and not self._before_a_passage)
        return f"{name}/{self.width}" if is_as_released else f"{name}/{self.width}/2"

    @property
    def _is_remote(self) -> bool:
        return self._settings.embedding_model.startswith(remote_embedding.PREFIX)

    def reads(self, text: str) -> bool:
        """Return whether the model can embed this text meaningfully.

        The default model knows only English, and its scores on other scripts are noise.
        """
        return self._settings.embedding_model != _DEFAULT or is_latin(text)

    def query_vector(self, query: str) -> Vectors | None:
        return self._vectors([query], self._before_a_query) if self.reads(query) else None

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self._vectors(texts, self._before_a_passage)

    def _vectors(self, texts: Sequence[str], prefix: str) -> Vectors:
        with _loading:
            self._loaded = self._loaded or self._load()
        inputs = [prefix + clip(text, _LONGEST_INPUT_TOKENS) or " " for text in texts]
        vectors = np.array(list(self._loaded(inputs)), dtype=np.float32)
        if vectors.shape[1] != self.__dict__.get("width", vectors.shape[1]):
            name = self._settings.embedding_model
            raise SetupError(f"{name} now gives vectors of another width. Restart the worker.")
        lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return np.asarray(vectors / lengths, dtype=np.float32)

    def similarity(self, text: str, others: Sequence[str]) -> list[float] | None:
        vectors = self._compared_with(tuple(others)) if others and self.reads(text) else None
        if vectors is None:
            return None
        scores: list[float] = (vectors @ self._remembered([text])[0]).tolist()
        return scores

    def _vectors_if_read(self, texts: tuple[str, ...]) -> Vectors | None:
        return self._remembered(texts) if all(map(self.reads, texts)) else None

    def _remembered(self, texts: Sequence[str]) -> Vectors:
        """Return the texts' vectors, from a cache of recent ones where possible.

        The same titles and descriptions are compared again and again.
        """
        with self._remembering:
            known = {text: self._recent.pop(text) for text in texts if text in self._recent}
            self._recent |= known
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known |= zip(new, self.embed(new), strict=True)
            with self._remembering:
                self._recent |= {text: known[text].copy() for text in new}
                for oldest in list(self._recent)[:-_VECTORS_KEPT]:
                    del self._recent[oldest]
        return np.array([known[text] for text in texts])

    def _load(self) -> _Embed:
        name = self._settings.embedding_model
        if self._is_remote:
            return remote_embedding.RemoteEmbedding(self._settings)
        model = _local(name, self._settings.cache_dir)
        return partial(_one_by_one if name == _DEFAULT else _in_pieces, model)


def _in_pieces(model: Any, texts: list[str]) -> Iterable[Any]:
    """Embed the texts, giving one that is too long for the model the mean of its pieces.

    Some models read only 128 tokens.
    """
    pieces = [_pieces(model.model.tokenizer, text) for text in texts]
    vectors = iter(_one_by_one(model, [piece for some in pieces for piece in some]))
    return [
        np.average([next(vectors) for _ in some], axis=0, weights=list(map(len, some)))
        for some in pieces
    ]


def _pieces(tokenizer: Any, text: str) -> list[str]:
    encoded = tokenizer.encode(text)
    end = max(end for _, end in encoded.offsets) if encoded.overflowing else 0
    return [text[:end], *_pieces(tokenizer, text[end:])] if 0 < end < len(text) else [text]


def _one_by_one(model: Any, texts: list[str]) -> Iterable[Any]:
    """Embed each text in a call of its own, on one core.

    In a batch, padding would make a quantized model's vector depend on the other texts. Given more
    than one core, ONNX Runtime keeps them spinning between calls.
    """
    if len(texts) < 2:
        return list(model.embed(texts))
    with ThreadPoolExecutor(min(_MOST_CORES, os.cpu_count() or 1)) as pool:
        return list(pool.map(lambda text: next(model.embed(text)), texts))


@lru_cache(maxsize=2)
def _local(name: str, cache_dir: Path) -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    cache = folders.folder(cache_dir / "embedders", "TASKMILL_CACHE_DIR")
    known = [model["model"] for model in TextEmbedding.list_supported_models()]
    with folders.exclusively(cache / "download.lock", "downloading the embedding model"):
        if name == _DEFAULT:
            from taskmill.local import hub

            home = hub.download(name, [*_DEFAULT_FILES, _DEFAULT_WEIGHTS], cache / "MiniLM-L6")
            if name not in known:
                source = ModelSource(hf=name)
                TextEmbedding.add_custom_model(
                    name, PoolingType.MEAN, True, source, dim=384, model_file=_DEFAULT_WEIGHTS
                )
            return TextEmbedding(name, str(cache), threads=1, specific_model_path=str(home))
        try:
            return TextEmbedding(name, str(cache), threads=1)
        except Exception as error:  # fastembed passes on whatever its downloaders raise
            raise SetupError(
                f"The embedding model {name} can't be loaded ({str(error)[:120]}). Set "
                "embedding_model to one that fastembed supports, or to openai:NAME."
            ) from None
