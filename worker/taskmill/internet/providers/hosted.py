"""This module uses OpenAI's hosted search. A model writes its text, so only the URLs are kept."""

import re
from typing import Any

from taskmill.internet.providers.common import ProviderError, Query, Results, hits_from, refusal
from taskmill.internet.urls import urls_in
from taskmill.store.records import ModelRef
from taskmill_config.settings import Settings
from taskmill_planner.types import Charge, Tokens

# The API has no cap on what a search reads, so the input is a generous guess.
_MOST_TOKENS = Tokens(input=20_000, output=2000, estimated=True)
_USUAL_FEE_NANODOLLARS = 10**7  # for a model that the price list doesn't know
_TIMEOUT_S = 60
_MENDS = {400: "the model may not have hosted search", 401: "check OPENAI_API_KEY"}
_INSTRUCTIONS = "Search the web for the input. Name the best pages in a line each, and cite them."


def can_use(model_name: str | None) -> bool:
    """Return whether the model may have hosted search.

    The built-in model doesn't, nor does one whose name has another provider's prefix.
    """
    return bool(model_name) and not re.match(r"local$|(?!ft:)[a-z]+:", model_name or "")


def most_charge(model: ModelRef) -> Charge:
    return _charge(model, _MOST_TOKENS, searches=1)


def search(query: Query, settings: Settings) -> Results:
    model = query.model
    if not (
        model and can_use(model.name) and (settings.openai_api_key or settings.openai_base_url)
    ):
        raise ProviderError("it needs OPENAI_API_KEY and one of OpenAI's models")
    reply = _ask(query.text, model, settings)
    try:
        calls = [item for item in reply["output"] if item["type"] == "web_search_call"]
        charge = _charge(model, _tokens(reply.get("usage")), len(calls))
        named = [*_cited(reply), *(s for c in calls for s in _action(c).get("sources") or ())]
    except (LookupError, TypeError, AttributeError, ValueError):
        raise ProviderError("its reply can't be read", charge=most_charge(model)) from None
    if not any(call.get("status") == "completed" for call in calls):
        raise ProviderError("the model made no search", charge=charge)
    # A model may hand a URL in the query back as a source, and so make an invented one fetchable.
    echoes = urls_in(query.text)
    hits = [hit for hit in hits_from(named, url="url") if _untagged(hit.url) not in echoes]
    if not hits and reply.get("status") == "incomplete":
        raise ProviderError("its reply was cut off", charge=charge)
    # OpenAI's own feeds of weather and prices have no URL.
    if named and not hits_from(named, url="url"):
        raise ProviderError("none of its sources has a URL", charge=charge)
    return Results(hits, charge)


def _ask(text: str, model: ModelRef, settings: Settings) -> Any:
    import openai

    from taskmill.internet.clients import openai_client

    try:
        with openai_client(settings, _TIMEOUT_S) as client:
            return client.responses.with_raw_response.create(
                model=model.name,
                instructions=_INSTRUCTIONS,
                input=[{"role": "user", "content": text}],
                tools=[{"type": "web_search", "search_context_size": "low"}],
                tool_choice="required",
                include=["web_search_call.action.sources"],
                max_tool_calls=1,
                max_output_tokens=_MOST_TOKENS.output,
                store=False,
            ).http_response.json()
    except openai.APIStatusError as error:
        response = error.response
        raise refusal(response.status_code, response.content, response.headers, _MENDS) from None
    except (openai.APIError, ValueError) as error:
        if type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout"):
            raise ProviderError("it can't be reached") from None
        raise ProviderError("no usable reply came", charge=most_charge(model)) from None


def _action(call: dict[str, Any]) -> dict[str, Any]:
    return call.get("action") or {}


def _cited(reply: dict[str, Any]) -> list[Any]:
    parts = [part for item in reply["output"] for part in item.get("content") or ()]
    return [note for part in parts for note in part.get("annotations") or ()]


def _untagged(url: str) -> str:
    return url.removesuffix("?utm_source=openai").removesuffix("&utm_source=openai")


def _tokens(usage: dict[str, Any] | None) -> Tokens:
    if not usage:
        return _MOST_TOKENS
    cached = (usage.get("input_tokens_details") or {}).get("cached_tokens") or 0
    return Tokens(input=usage["input_tokens"], output=usage["output_tokens"], cache_read=cached)


def _charge(model: ModelRef, tokens: Tokens, searches: int) -> Charge:
    for_tokens = model.price.nanodollars(tokens) if model.price else 0
    return Charge(tokens=tokens, nanodollars=for_tokens + searches * _fee_nanodollars(model.name))


def _fee_nanodollars(model_name: str) -> int:
    from genai_prices import Usage, calc_price

    try:
        dollars = calc_price(Usage(web_searches=1), model_name, provider_id="openai").total_price
    except LookupError:
        return _USUAL_FEE_NANODOLLARS
    return round(dollars * 10**9) or _USUAL_FEE_NANODOLLARS
