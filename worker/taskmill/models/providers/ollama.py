"""This module connects to Ollama's own API, because only that lets us set the context window.

Ollama silently cuts a prompt that is longer than the window.
"""

from typing import Any

from taskmill.models.providers.common import (
    Adopted,
    Provider,
    Remote,
    Stated,
    ask_for_json,
    entries_in,
    number_in,
)
from taskmill_config.settings import Settings
from taskmill_planner.llm.dialect import Dialect, Options, Prepared, take_cap

_WINDOW_TOKENS = 16_384  # a model's whole window may not fit in memory


def _ask(server: Remote) -> Stated:
    """Return the context window to use for the model, its size, and whether it sees.

    A model that is loaded with a larger window keeps it, as a change would load it again.
    """
    running = entries_in(ask_for_json(server, f"{_root(server)}/api/ps", {}), "models")
    ours = [m for m in running if m.get("name") in (server.model, f"{server.model}:latest")]
    loaded = number_in(ours[0], "context_length") if ours else 0
    shown = ask_for_json(server, f"{_root(server)}/api/show", {}, {"model": server.model})
    facts = info if isinstance(info := shown.get("model_info"), dict) else {}
    trained = number_in(facts, *(key for key in facts if key.endswith(".context_length")))
    window = max(loaded, min(trained or _WINDOW_TOKENS, _WINDOW_TOKENS))
    abilities = shown.get("capabilities")
    is_text_only = isinstance(abilities, list) and "vision" not in abilities
    return Stated(window, number_in(facts, "general.parameter_count"), is_text_only)


def _connect(server: Remote, settings: Settings, context_tokens: int) -> Any:
    from langchain_ollama import ChatOllama

    from taskmill.internet.clients import client_options

    options = client_options(server.url) | {"timeout": settings.call_timeout + 1}
    return ChatOllama(
        model=server.model, base_url=_root(server), num_ctx=context_tokens, client_kwargs=options
    )


def _root(server: Remote) -> str:
    return server.url.removesuffix("/v1")


def _adopt(llm: Any) -> Adopted:
    window = llm.num_ctx or _WINDOW_TOKENS
    return Adopted(llm.model_copy(update={"num_ctx": window}), window)


def _prepare(llm: Any, options: Options, timeout_s: float) -> Prepared:
    fields: Options = {"num_predict": take_cap(options)}
    if (temperature := options.pop("temperature", None)) is not None and llm.temperature is None:
        fields["temperature"] = temperature
    if effort := options.pop("reasoning_effort", None):
        fields["reasoning"] = effort != "none" and effort
    return llm.model_copy(update=fields), options | {"stream": False}


PROVIDER = Provider(
    prefix="ollama:",
    key_setting=None,
    url_setting="ollama_host",
    default_url="http://127.0.0.1:11434",
    price_list=None,
    langchain_class="ChatOllama",
    ask=_ask,
    connect=_connect,
    adopt=_adopt,
    dialect=Dialect(
        parameters=("temperature", "response_format", "reasoning_effort"),
        prepare=_prepare,
        key_mend="Sign in with `ollama signin`, or export a valid OLLAMA_API_KEY.",
        model_mend="Pull it with `ollama pull`, or check the name and OLLAMA_HOST.",
    ),
)
