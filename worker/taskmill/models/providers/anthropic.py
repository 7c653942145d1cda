"""This module connects to Anthropic's Messages API."""

from typing import Any

from taskmill.models.providers.common import (
    Adopted,
    Provider,
    Remote,
    Stated,
    ask_for_json,
    number_in,
)
from taskmill_config.settings import Settings
from taskmill_planner.llm.dialect import Dialect, Options, Prepared, take_cap


def _ask(server: Remote) -> Stated:
    headers = {"x-api-key": server.key or "", "anthropic-version": "2023-06-01"}
    said = ask_for_json(server, f"{server.url}/v1/models/{server.model}", headers)
    return Stated(number_in(said, "max_input_tokens"))


def _connect(server: Remote, settings: Settings, context_tokens: int) -> Any:
    import httpx2
    from langchain_anthropic import ChatAnthropic

    from taskmill.internet.clients import client_options

    fields = {"model": server.model, "base_url": server.url, "api_key": server.key}
    client = httpx2.Client(**client_options(server.url))
    return ChatAnthropic.model_validate(fields | {"max_retries": 0, "http_client": client})


def _adopt(llm: Any) -> Adopted:
    given = {name: getattr(llm, name) for name in llm.model_fields_set}
    budget = (llm.thinking or {}).get("budget_tokens", 0)
    return Adopted(type(llm)(**given | {"max_retries": 0}), thinking_budget=budget)


def _prepare(llm: Any, options: Options, timeout_s: float) -> Prepared:
    cap = take_cap(options)
    return llm, options | {"max_tokens": cap or llm.max_tokens, "timeout": timeout_s}


PROVIDER = Provider(
    prefix="anthropic:",
    key_setting="anthropic_api_key",
    url_setting="anthropic_base_url",
    default_url="https://api.anthropic.com",
    price_list="anthropic",
    langchain_class="ChatAnthropic",
    ask=_ask,
    connect=_connect,
    adopt=_adopt,
    dialect=Dialect(
        parameters=("response_format", "reasoning_effort", "cache_control"),
        prepare=_prepare,
        cache_writes=("cache_creation", "ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens"),
        no_credit="credit balance is too low|reached your specified .{0,20}usage limits",
        no_quota="enforced_spend_limit_reached",
        key_mend="Set a valid ANTHROPIC_API_KEY.",
        model_mend="Check the name after anthropic:.",
    ),
)
