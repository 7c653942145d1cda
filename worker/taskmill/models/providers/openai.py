"""This module connects to OpenAI, and to every server that speaks its API."""

from typing import Any

from taskmill.models import prices
from taskmill.models.providers import anthropic, google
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
from taskmill_config.urls import OPENAI_URL, is_openai
from taskmill_planner.llm.dialect import Dialect, Options, Prepared

_WINDOWS = ("max_model_len", "context_length", "context_window", "max_context_length", "n_ctx")
_NO_CREDIT = "insufficient_quota|credit_balance_exhausted|billing_not_active|_spend_limit_exceeded"
# Both also have an OpenAI-compatible endpoint, which words its errors in their own way.
_ANTHROPIC, _GOOGLE = anthropic.PROVIDER.dialect, google.PROVIDER.dialect


def listed_models(server: Remote) -> dict[str, dict[str, Any]]:
    """Return the models that the server lists, by name, or raise `ServiceError` if it is
    unreachable."""
    base, mark, query = server.url.partition("?")
    headers = {"Authorization": f"Bearer {server.key}"} if server.key else {}
    said = ask_for_json(server, f"{base.rstrip('/')}/models{mark}{query}", headers)
    named = [entry for entry in entries_in(said, "data") if isinstance(entry.get("id"), str)]
    return {entry["id"].removeprefix("models/"): entry for entry in named}


def _ask(server: Remote) -> Stated:
    entry = listed_models(server).get(server.model.removeprefix("models/"), {})
    stated = entry | (meta if isinstance(meta := entry.get("meta"), dict) else {})
    design = entry.get("architecture")
    inputs = design.get("input_modalities") if isinstance(design, dict) else None
    is_text_only = isinstance(inputs, list) and "image" not in inputs
    price = prices.from_listing(entry.get("pricing"))
    return Stated(number_in(stated, *_WINDOWS), number_in(stated, "n_params"), is_text_only, price)


def _connect(server: Remote, settings: Settings, context_tokens: int) -> Any:
    from taskmill.models.compatible import chat_model

    api = settings.openai_api
    responses = api == "responses" or (api == "auto" and is_openai(server.url))
    return chat_model(server.model, server.url, server.key, responses=responses)


def _adopt(llm: Any) -> Adopted:
    if llm.root_client is None:
        return Adopted(llm)
    once = llm.root_client.with_options(max_retries=0)
    return Adopted(llm.model_copy(update={"root_client": once, "client": once.chat.completions}))


def _prepare(llm: Any, options: Options, timeout_s: float) -> Prepared:
    if llm.temperature is not None:
        options.pop("temperature", None)
    if not llm.use_responses_api:
        options.pop("include", None)
        # These go straight into the request body, because the client would rename `max_tokens`, and
        # with `response_format` would raise on cut-off JSON.
        raw = {k: options.pop(k) for k in ("max_tokens", "response_format") if k in options}
        options["extra_body"] = {**(llm.extra_body or {}), **raw}
    return llm, options | {"timeout": timeout_s}


PROVIDER = Provider(
    prefix="",
    key_setting="openai_api_key",
    url_setting="openai_base_url",
    default_url=OPENAI_URL,
    price_list="openai",
    langchain_class="BaseChatOpenAI",
    ask=_ask,
    connect=_connect,
    adopt=_adopt,
    dialect=Dialect(
        parameters=("temperature", "response_format", "reasoning_effort", "include"),
        prepare=_prepare,
        no_credit=f"{_NO_CREDIT}|{_ANTHROPIC.no_credit}|{_GOOGLE.no_credit}",
        no_quota=f"{_ANTHROPIC.no_quota}|{_GOOGLE.no_quota}",
        bad_key=f"incorrect API key|{_GOOGLE.bad_key}",
        key_mend="Set a valid OPENAI_API_KEY.",
        model_mend="Check the model's name and OPENAI_BASE_URL.",
    ),
)
