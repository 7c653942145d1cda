"""This module connects to Google's Gemini API, which caches a repeated prefix by itself."""

import json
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
from taskmill_planner.llm.dialect import Dialect, Options, Prepared, with_cap_as_a_field


def _ask(server: Remote) -> Stated:
    url = f"{server.url}/v1beta/models/{server.model.removeprefix('models/')}"
    said = ask_for_json(server, url, {"x-goog-api-key": server.key or ""})
    return Stated(number_in(said, "inputTokenLimit"))


def _connect(server: Remote, settings: Settings, context_tokens: int) -> Any:
    from langchain_google_genai import ChatGoogleGenerativeAI

    from taskmill.internet.clients import client_options

    return ChatGoogleGenerativeAI(
        model=server.model,
        api_key=server.key,
        base_url=server.url,
        vertexai=False,  # whatever the environment says
        use_interactions_api=False,
        client_args=client_options(server.url),
    )


def _adopt(llm: Any) -> Adopted:
    return Adopted(llm, thinking_budget=max(0, llm.thinking_budget or 0))


def _prepare(llm: Any, options: Options, timeout_s: float) -> Prepared:
    llm, options = with_cap_as_a_field(llm, options, timeout_s)
    one_attempt = {"max_retries": 1, "automatic_function_calling": {"disable": True}}
    # The API refuses a deadline that is under 10 s.
    return llm, options | one_attempt | {"timeout": max(timeout_s, 10)}


def _fit_tool(tool: dict[str, Any]) -> dict[str, Any]:
    from langchain_google_genai._function_utils import convert_to_genai_function_declarations

    function = tool["function"]
    fitted = tool | {"function": function | {"parameters": _fit(function.get("parameters", {}))}}
    convert_to_genai_function_declarations([fitted])  # raises now, when the tool can be named
    return fitted


def _fit(schema: Any) -> Any:
    """Return a schema as Gemini takes it. An enum that isn't of strings becomes a description."""
    if isinstance(schema, list):
        return list(map(_fit, schema))
    if not isinstance(schema, dict):
        return schema
    fitted = {k: v for k, v in schema.items() if k not in ("additionalProperties", "$schema")}
    for key in fitted.keys() & {"items", "anyOf", "oneOf", "allOf"}:
        fitted[key] = _fit(fitted[key])
    for key in fitted.keys() & {"properties", "$defs"}:
        fitted[key] = {name: _fit(inner) for name, inner in fitted[key].items()}
    if not all(isinstance(value, str) for value in fitted.get("enum", ())):
        choices = f"One of {json.dumps(fitted.pop('enum'))}."
        fitted["description"] = f"{fitted.get('description', '')} {choices}".strip()
    return fitted


PROVIDER = Provider(
    prefix="google:",
    key_setting="gemini_api_key",
    url_setting="google_gemini_base_url",
    default_url="https://generativelanguage.googleapis.com",
    price_list="google",
    langchain_class="ChatGoogleGenerativeAI",
    ask=_ask,
    connect=_connect,
    adopt=_adopt,
    dialect=Dialect(
        parameters=("response_format", "reasoning_effort"),
        prepare=_prepare,
        fit_tool=_fit_tool,
        no_credit="credits are depleted|spending cap|enable billing|BILLING_DISABLED",
        no_quota=r"\blimit: 0(?![\d.]\d)",
        bad_key="API_KEY_INVALID|API key (?:not valid|expired)|pass a valid API key",
        key_mend="Set a valid GEMINI_API_KEY.",
        model_mend="Check the name after google:.",
    ),
)
