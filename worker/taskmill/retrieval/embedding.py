"""Text to unit vectors, by a local ONNX model or at an OpenAI-compatible endpoint."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from taskmill.local import folders
from taskmill_config.errors import ServiceError, SetupError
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
_loading = threading.Lock()


class Embedder:
    """Loads its model on first use, so that work which needs none doesn't wait for it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._loaded: _Embed | None = None
        self._recent: dict[str, Vectors] = {}  # the last used comes last
        self._remembering = threading.Lock()
        # Each of a round's proposals is compared with the same list of earlier tasks.
        self._compared_with = lru_cache(maxsize=4)(self._vectors_if_read)

    @cached_property
    def width(self) -> int:
        return int(self.embed(["width"]).shape[1])

    @property
    def identity(self) -> str:
        """Stored vectors are filed under this, so those of two models are never mixed."""
        return f"{self._settings.embedding_model}/{self.width}"

    def reads(self, text: str) -> bool:
        """The default model knows only English, and its scores on other scripts are noise."""
        return self._settings.embedding_model != _DEFAULT or is_latin(text)

    def query_vector(self, query: str) -> Vectors | None:
        return self.embed([query]) if self.reads(query) else None

    def embed(self, texts: Sequence[str]) -> Vectors:
        with _loading:
            self._loaded = self._loaded or self._load()
        inputs = [clip(text, _LONGEST_INPUT_TOKENS) or " " for text in texts]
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
        """The same titles and descriptions are compared again and again."""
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
        if name.startswith("openai:"):
            return _remote(name.removeprefix("openai:"), self._settings)
        return partial(_one_by_one, _local(name, self._settings.cache_dir))


def _one_by_one(model: Any, texts: list[str]) -> Iterable[Any]:
    """Padding would make a quantized model's vector depend on the other texts in its batch.

    Each text gets one core. Given more, ONNX Runtime keeps them spinning between calls.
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


def _remote(name: str, settings: Settings) -> _Embed:
    from langchain_openai import OpenAIEmbeddings
    from pydantic import SecretStr

    from taskmill_planner.llm.failures import classify

    client = OpenAIEmbeddings(
        model=name,
        base_url=settings.openai_base_url,
        api_key=settings.openai_api_key or SecretStr("none"),
        check_embedding_ctx_length=False,
        timeout=settings.call_timeout,
        max_retries=0,
    )

    def embed(texts: list[str]) -> Iterable[Any]:
        try:
            return client.embed_documents(texts)
        except Exception as error:
            failure = classify(error, f"The embedding model {name}")
        if isinstance(failure, ServiceError | SetupError):
            raise failure
        raise SetupError(f"Embedding failed ({failure}). Check embedding_model.")

    return embed
