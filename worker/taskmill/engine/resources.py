"""This module holds what a worker's steps share: settings, the store, models and caches."""

import threading
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from taskmill.engine.daily_caps import DailyCaps
from taskmill.engine.ingest_limit import IngestLimit
from taskmill.engine.step_lock import StepLock
from taskmill.local import weights
from taskmill.models import catalog
from taskmill.models.endpoints import Endpoint, endpoint_around, endpoint_for
from taskmill.retrieval import remote_embedding
from taskmill.retrieval.embedding import Embedder
from taskmill.retrieval.library import Library
from taskmill.retrieval.memory import Memory
from taskmill.store import Store
from taskmill.store.records import Price
from taskmill.tools.registry import ToolRegistry
from taskmill_config.errors import SetupError
from taskmill_config.settings import Settings

_MEMORIES_KEPT = 128


class Resources:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        llm: BaseChatModel | None = None,
        tools: Mapping[str, BaseTool] | None = None,
    ) -> None:
        self.settings, self.store = settings, store
        self.embedder = Embedder(settings)
        self.library = Library(store.documents, self.embedder)
        self.memory: Callable[[str], Memory] = lru_cache(_MEMORIES_KEPT)(
            lambda objective_id: Memory(store.objectives, self.embedder, objective_id)
        )
        self.daily_caps = DailyCaps(store, settings)
        self.readers = IngestLimit()
        self.step_lock = StepLock()
        self.stopping = threading.Event()
        self.tool_registry = ToolRegistry(settings, tools)
        self._llm = llm
        self._endpoints: dict[tuple[str, bool], Endpoint] = {}
        self._locks: dict[str, threading.Lock] = {}

    def endpoint(self, name: str, *, python_llm: bool = False) -> Endpoint:
        """Return the endpoint of a model. A worker that lacks it never substitutes another."""
        with self._locks.setdefault(name, threading.Lock()):
            known = self._endpoints.get((name, python_llm))
            if known is None or known.guessed:
                self._endpoints[name, python_llm] = self._connect(name, python_llm)
        return self._endpoints[name, python_llm]

    @cached_property
    def embedding_price(self) -> Price | None:
        name = self.settings.embedding_model.removeprefix(remote_embedding.PREFIX)
        return catalog.listed_price(name, self.settings)

    def must_prepare(self, name: str) -> bool:
        """Return whether this is a local model that may still have to be downloaded."""
        return weights.is_local(name) and (name, False) not in self._endpoints

    def _connect(self, name: str, python_llm: bool) -> Endpoint:
        if not python_llm:
            return endpoint_for(name, self.settings)
        if self._llm is None:
            mend = "Resume it with taskmill.run(resume=..., llm=...)."
            raise SetupError(
                f"The model {name} was given in Python, and this worker lacks it. {mend}"
            )
        return endpoint_around(self._llm, name, self.settings)
