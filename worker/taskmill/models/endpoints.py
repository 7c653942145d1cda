"""This module gives a worker an endpoint for each model: a client, and the limits on its use."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Protocol

from langchain_core.language_models import BaseChatModel

from taskmill.local import weights
from taskmill.local.model_server import CONTEXT_TOKENS, Address, ModelServer
from taskmill.models import catalog, providers
from taskmill.models.providers.common import Adopted, Remote, Stated
from taskmill.store.records import Price
from taskmill_config.errors import ServiceError
from taskmill_config.settings import Settings
from taskmill_config.urls import is_openai
from taskmill_planner.choice import choose_strategy
from taskmill_planner.llm.adapter import ChatModel
from taskmill_planner.llm.dialect import Dialect
from taskmill_planner.strategy import Strategy
from taskmill_planner.types import AgentProtocol, Limits

_PARAMETERS_A_BYTE = 1.5  # for a model file quantized to 4 bits


class Endpoint(Protocol):
    strategy: Strategy
    guessed: bool = False  # whether the context size is a guess, as the server was unreachable
    is_text_only: bool = False  # whether its server says that it takes no pictures

    def limits(self) -> Limits: ...

    def open(self, while_waiting: Callable[[], None]) -> AbstractContextManager[ChatModel]:
        """Return a context that gives the model once it is free to take a call."""

    def outage(self) -> ServiceError | None:
        """Return why the server can't be reached, if that can be found out at no cost."""


class _Hosted(Endpoint):
    def __init__(
        self,
        model: ChatModel,
        settings: Settings,
        server: Remote | None = None,
        parameters: float | None = None,
    ) -> None:
        self._model, self._settings, self._server = model, settings, server
        self.strategy = choose_strategy(settings.prompts, parameters)

    def outage(self) -> ServiceError | None:
        try:
            if self._server:
                self._server.provider.ask(self._server)
        except ServiceError as error:
            return error
        return None

    def limits(self) -> Limits:
        limits = self.strategy.limits(self._model.context_tokens, self._model.protocol)
        return _with_chosen_protocol(limits, self._settings)

    def open(self, while_waiting: Callable[[], None]) -> AbstractContextManager[ChatModel]:
        return nullcontext(self._model)


class _BuiltIn(Endpoint):
    is_text_only = True

    def __init__(self, name: str, settings: Settings) -> None:
        gguf = weights.gguf_for(name, settings)
        self._settings, self._server = settings, ModelServer(gguf, settings)
        self._current: tuple[Address, ChatModel] | None = None
        self.strategy = choose_strategy(settings.prompts, gguf.stat().st_size * _PARAMETERS_A_BYTE)

    def outage(self) -> None:
        """Return None, because opening this endpoint restarts its server."""

    def limits(self) -> Limits:
        context = min(self._settings.context_tokens or CONTEXT_TOKENS, CONTEXT_TOKENS)
        limits = self.strategy.limits(context, AgentProtocol.JSON)
        return _with_chosen_protocol(limits, self._settings)

    @contextmanager
    def open(self, while_waiting: Callable[[], None]) -> Iterator[ChatModel]:
        from taskmill.models.compatible import chat_model

        with self._server.slot(while_waiting) as address:
            if self._current is None or self._current[0] != address:
                llm, dialect = (
                    chat_model("local", address.url, address.key),
                    providers.DEFAULT.dialect,
                )
                model = ChatModel(llm, "The built-in model", CONTEXT_TOKENS, dialect)
                self._current = address, model
            yield self._current[1]


def endpoint_for(name: str, settings: Settings) -> Endpoint:
    if weights.is_local(name):
        return _BuiltIn(name, settings)
    server = catalog.remote(name, settings)
    provider, stated = server.provider, None
    with suppress(ServiceError):  # the call itself will meet the outage, and wait it out
        stated = Stated() if is_openai(server.url) else provider.ask(server)
    context, parameters, is_text_only, price = stated or Stated()
    context = _window(name, settings, context, price)
    llm = provider.connect(server, settings, context)
    model = ChatModel(llm, f"The model {name} at {server.address}", context, provider.dialect)
    endpoint = _Hosted(model, settings, server, parameters or _parameters_in(name) or None)
    endpoint.guessed, endpoint.is_text_only = stated is None, is_text_only
    return endpoint


def endpoint_around(llm: BaseChatModel, name: str, settings: Settings) -> Endpoint:
    provider = providers.provider_behind(llm)
    adopted = provider.adopt(llm) if provider else Adopted(llm)
    stated = adopted.context_tokens or (llm.profile or {}).get("max_input_tokens") or 0
    context = _window(catalog.full_name_of(llm), settings, stated)
    context = min(context, adopted.context_tokens or context)
    dialect = provider.dialect if provider else Dialect()
    model = ChatModel(adopted.llm, f"The model {name}", context, dialect, adopted.thinking_budget)
    endpoint = _Hosted(model, settings)
    endpoint.is_text_only = (llm.profile or {}).get("image_inputs") is False
    return endpoint


def _window(name: str, settings: Settings, stated: int, price: Price | None = None) -> int:
    """Return the context window, without any part of it that is sold at a higher rate."""
    known = settings.context_tokens or stated or catalog.known_context_tokens(name, settings)
    window = known or catalog.ASSUMED_CONTEXT_TOKENS
    price = price or catalog.listed_price(name, settings)
    return min(window, price.step[0]) if price and price.step else window


def _with_chosen_protocol(limits: Limits, settings: Settings) -> Limits:
    if settings.agent_protocol == "auto":
        return limits
    return limits.model_copy(update={"protocol": AgentProtocol(settings.agent_protocol)})


def _parameters_in(name: str) -> float:
    """Return the parameter count in a name such as llama3.2:3b or SmolLM2-135M, or 0 if none."""
    sizes = re.findall(r"(?<![a-z\d.])(\d+(?:\.\d+)?(?=b)|\d{3}(?=m))([bm])(?![a-z])", name.lower())
    return max((float(size) * (1e9 if unit == "b" else 1e6) for size, unit in sizes), default=0)
