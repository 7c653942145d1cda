"""Models as a worker holds them: a client for each, and how much to ask of it."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, Protocol

import openai
from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from taskmill.local import weights
from taskmill.local.model_server import CONTEXT_TOKENS, Address, ModelServer
from taskmill.models import catalog
from taskmill_config.errors import ServiceError
from taskmill_config.settings import Settings
from taskmill_config.urls import is_openai
from taskmill_planner.choice import choose_strategy
from taskmill_planner.llm.adapter import ChatModel
from taskmill_planner.strategy import Strategy
from taskmill_planner.types import AgentProtocol, Limits

_ASSUMED_CONTEXT_TOKENS = 8192
_OLLAMA_CONTEXT_TOKENS = 4096  # its default, beyond which it cuts prompts without a word
_PARAMETERS_A_BYTE = 1.5  # of a model file, at 4 bits


class Endpoint(Protocol):
    strategy: Strategy
    guessed: bool = False  # its server was away, and couldn't say how large its context is

    def limits(self) -> Limits: ...

    def open(self, while_waiting: Callable[[], None]) -> AbstractContextManager[ChatModel]:
        """The model, once it is free to take a call."""

    def outage(self) -> ServiceError | None:
        """Why its server can't be reached, if that can be found out at no cost."""


class _Hosted(Endpoint):
    def __init__(
        self,
        model: ChatModel,
        settings: Settings,
        server: catalog.Remote | None = None,
        parameters: float | None = None,
    ) -> None:
        self._model, self._settings, self._server = model, settings, server
        self.strategy = choose_strategy(settings.prompts, parameters)

    def outage(self) -> ServiceError | None:
        try:
            if self._server:
                catalog.listed_models(self._server)
        except ServiceError as error:
            return error
        return None

    def limits(self) -> Limits:
        limits = self.strategy.limits(self._model.context_tokens, self._model.protocol)
        return _with_chosen_protocol(limits, self._settings)

    def open(self, while_waiting: Callable[[], None]) -> AbstractContextManager[ChatModel]:
        return nullcontext(self._model)


class _BuiltIn(Endpoint):
    def __init__(self, name: str, settings: Settings) -> None:
        gguf = weights.gguf_for(name, settings)
        self._settings, self._server = settings, ModelServer(gguf, settings)
        self._current: tuple[Address, ChatModel] | None = None
        self.strategy = choose_strategy(settings.prompts, gguf.stat().st_size * _PARAMETERS_A_BYTE)

    def outage(self) -> None:
        """Opening it starts its server again."""

    def limits(self) -> Limits:
        context = min(self._settings.context_tokens or CONTEXT_TOKENS, CONTEXT_TOKENS)
        limits = self.strategy.limits(context, AgentProtocol.JSON)
        return _with_chosen_protocol(limits, self._settings)

    @contextmanager
    def open(self, while_waiting: Callable[[], None]) -> Iterator[ChatModel]:
        with self._server.slot(while_waiting) as address:
            if self._current is None or self._current[0] != address:
                direct = openai.DefaultHttpxClient(trust_env=False)  # never through a proxy
                llm = _client("local", address.url, address.key, http_client=direct)
                self._current = address, ChatModel(llm, "The built-in model", CONTEXT_TOKENS)
            yield self._current[1]


def endpoint_for(name: str, settings: Settings) -> Endpoint:
    if weights.is_local(name):
        return _BuiltIn(name, settings)
    server = catalog.remote(name, settings)
    api, official = settings.openai_api, is_openai(server.url)
    responses = api == "responses" or (api == "auto" and official)
    options = {"use_responses_api": True, "store": False} if responses else {}
    llm = _client(server.model, server.url, server.key, **options)
    listed = None
    with suppress(ServiceError):  # the call itself will meet the outage, and wait it out
        listed = [] if official else catalog.listed_models(server)
    listing = next((entry for entry in listed or () if entry["id"] == server.model), {})
    stated = listing | (meta if isinstance(meta := listing.get("meta"), dict) else {})
    context = (
        settings.context_tokens
        or _number(stated, "max_model_len", "context_length", "context_window", "n_ctx")
        or catalog.known_context_tokens(name, settings)
        or (_OLLAMA_CONTEXT_TOKENS if name.startswith("ollama:") else _ASSUMED_CONTEXT_TOKENS)
    )
    context = catalog.at_one_price(name, settings, context)
    parameters = _number(stated, "n_params") or _parameters_in(name)
    model = ChatModel(llm, f"The model {name} at {server.address}", context)
    endpoint = _Hosted(model, settings, server, parameters or None)
    endpoint.guessed = listed is None
    return endpoint


def endpoint_around(llm: BaseChatModel, name: str, settings: Settings) -> Endpoint:
    context = settings.context_tokens or (llm.profile or {}).get("max_input_tokens")
    context = catalog.at_one_price(name, settings, context or _ASSUMED_CONTEXT_TOKENS)
    model = ChatModel(llm, f"The model {name}", context)
    return _Hosted(model, settings)


def _client(model: str, url: str, key: str | None, **options: Any) -> ChatOpenAI:
    options.setdefault("use_responses_api", False)  # or LangChain would choose by the model's name
    return ChatOpenAI(
        model=model, base_url=url, api_key=SecretStr(key or "none"), max_retries=0, **options
    )


def _with_chosen_protocol(limits: Limits, settings: Settings) -> Limits:
    if settings.agent_protocol == "auto":
        return limits
    return limits.model_copy(update={"protocol": AgentProtocol(settings.agent_protocol)})


def _number(stated: dict[str, Any], *keys: str) -> int:
    return next(
        (stated[k] for k in keys if isinstance(stated.get(k), int) and stated[k] >= 1024), 0
    )


def _parameters_in(name: str) -> float:
    """The size that a name such as llama3.2:3b or SmolLM2-135M states; 0 if it states none."""
    sizes = re.findall(r"(?<![a-z\d.])(\d+(?:\.\d+)?(?=b)|\d{3}(?=m))([bm])(?![a-z])", name.lower())
    return max((float(size) * (1e9 if unit == "b" else 1e6) for size, unit in sizes), default=0)
