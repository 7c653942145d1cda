"""This module finds which model the settings mean, where it is served, and what it costs."""

import re
from contextlib import suppress
from functools import partial
from typing import Any

from taskmill.local import weights
from taskmill.models import prices, providers
from taskmill.models.providers.common import Remote, Stated
from taskmill.models.providers.openai import listed_models
from taskmill.store.records import ModelRef, Price
from taskmill_config.errors import Flag, ServiceError, SetupError, UsageError
from taskmill_config.loading import variable_for
from taskmill_config.settings import Settings
from taskmill_config.urls import OPENAI_URL, is_on_own_network, is_openai

DEFAULT_OPENAI_MODEL = "gpt-5.4-mini"
_NOT_FOR_CHAT = re.compile(r"embed|rerank|whisper|tts|moderation|dall-e|image|audio", re.IGNORECASE)
_MODELS_NAMED = 5
ASSUMED_CONTEXT_TOKENS = 8192


def choose(settings: Settings, name: str | None = None) -> ModelRef:
    name = name or settings.model or _default_name(settings)
    if weights.is_local(name):
        name = weights.canonical(name)
    elif not _remote(name, settings).model:
        raise UsageError(f"Give the model's name after the colon, as in {name}NAME.")
    is_hosted = not weights.is_self_hosted(name) and _may_charge(_remote(name, settings))
    return _priced(name, name, settings, is_hosted=is_hosted)


def given_in_python(llm: object, settings: Settings) -> ModelRef:
    """Return the record of a LangChain model. One of an unknown class counts as hosted."""
    name, url = full_name_of(llm), getattr(llm, "openai_api_base", None) or OPENAI_URL
    is_hosted = not (weights.is_self_hosted(name) or is_on_own_network(url))
    return _priced(name_of(llm), name, settings, is_hosted=is_hosted)


def repriced(model: ModelRef, settings: Settings) -> ModelRef:
    """Return the model with today's price, unless the user gave its price or none is found."""
    price = _current_price(model.listed_as, settings) if model.listed_as else None
    return model.model_copy(update={"price": price or model.price})


def has_a_known_window(name: str, settings: Settings) -> bool:
    return bool(
        settings.context_tokens
        or known_context_tokens(name, settings)
        or _stated(name, settings).context_tokens
    )


def name_of(llm: object) -> str:
    named = (getattr(llm, field, None) for field in ("model_name", "model", "model_id"))
    return next((name for name in named if isinstance(name, str) and name), type(llm).__name__)


def full_name_of(llm: object) -> str:
    """Return a LangChain model's name as it would be written in the settings."""
    return (providers.provider_behind(llm) or providers.DEFAULT).prefix + name_of(llm)


def describe(name: str, settings: Settings) -> str:
    if name == "local" and (choice := weights.built_in_choice(settings)):
        return f"local ({choice['name']}; {choice['why']})"
    return name if weights.is_local(name) else f"{name} at {_remote(name, settings).address}"


def remote(name: str, settings: Settings) -> Remote:
    server = _remote(name, settings)
    provider = server.provider
    if server.key or not provider.key_setting:
        return server
    if provider is not providers.DEFAULT:
        key = variable_for(provider.key_setting)
        raise SetupError(f"The model {name} needs {key}, which is not set here. Set it.")
    if server.url == provider.default_url:
        others = ", ".join(f"{other.prefix}NAME" for other in providers.NAMED)
        raise SetupError(
            f"The model {name} needs OPENAI_API_KEY or OPENAI_BASE_URL, and neither is set here. "
            f"Set one, or name another provider: {others}."
        )
    return server


def require_reachable(name: str, settings: Settings) -> None:
    if not weights.is_local(name):
        server = remote(name, settings)
        server.provider.ask(server)


def unused_keys(name: str, settings: Settings) -> dict[str, str]:
    """Return the model prefix of each other provider whose key is set, by that key's variable."""
    return {
        variable_for(provider.key_setting): provider.prefix
        for provider in providers.NAMED
        if provider.key_setting and provider.key(settings) and not name.startswith(provider.prefix)
    }


def listed_price(name: str, settings: Settings) -> Price | None:
    """Return the model's price in the offline price list."""
    if weights.is_self_hosted(name):
        return None
    return prices.from_price_list(partial(_price_entry, name, settings))


def known_context_tokens(name: str, settings: Settings) -> int | None:
    quote = _price_entry(name, settings)
    return quote.model.context_window if quote else None


def _priced(name: str, full_name: str, settings: Settings, *, is_hosted: bool) -> ModelRef:
    given = _given_price(settings)
    price = given or _current_price(full_name, settings)
    return ModelRef(
        name=name,
        price=price,
        effort=settings.reasoning_effort,
        is_hosted=is_hosted,
        listed_as=full_name if price and not given else None,
    )


def _given_price(settings: Settings) -> Price | None:
    given, output = settings.input_price, settings.output_price
    if given is None or output is None:
        return None
    cached = given if settings.cached_input_price is None else settings.cached_input_price
    return Price(input=given, output=output, cache_read=cached, cache_write=given)


def _current_price(name: str, settings: Settings) -> Price | None:
    may_list_one = providers.provider_of(name) is providers.DEFAULT
    own = _stated(name, settings).price if may_list_one else None
    return own or listed_price(name, settings)


def _stated(name: str, settings: Settings) -> Stated:
    """Return what the model's server says of it, which is nothing if it can't be asked now."""
    with suppress(ServiceError, SetupError):
        if not weights.is_local(name) and not is_openai((server := remote(name, settings)).url):
            return server.provider.ask(server)
    return Stated()


def _may_charge(server: Remote) -> bool:
    """Return whether a server may charge. One that takes a key may be a gateway, wherever it is."""
    is_named = server.provider is not providers.DEFAULT
    return is_named or bool(server.key) or not is_on_own_network(server.url)


def _price_entry(name: str, settings: Settings, **usage: int) -> Any:
    """Return the price list's entry for a model, if it has one.

    The endpoint's address is tried first, and then the model's maker, in case that is a proxy.
    """
    server = _remote(name, settings)
    if weights.is_local(name) or not server.provider.price_list:
        return None
    from genai_prices import Usage, calc_price

    places: list[dict[str, Any]] = [
        {"provider_api_url": server.address},
        {"provider_id": server.provider.price_list},
    ]
    for place in places:
        try:
            return calc_price(Usage(**usage), server.model.removeprefix("models/"), **place)
        except LookupError:
            continue
    return None


def _remote(name: str, settings: Settings) -> Remote:
    provider = providers.provider_of(name)
    model = name.removeprefix(provider.prefix)
    return Remote(provider, model, provider.url(settings), provider.key(settings))


def _default_name(settings: Settings) -> str:
    if not (settings.openai_api_key or settings.openai_base_url):
        return "local"
    server = _remote("", settings)
    if is_openai(server.url):
        return DEFAULT_OPENAI_MODEL
    listed = listed_models(server)
    offered = [name for name in listed if not _NOT_FOR_CHAT.search(name)]
    for name in (DEFAULT_OPENAI_MODEL, f"openai/{DEFAULT_OPENAI_MODEL}"):
        if name in offered:
            return name
    if server.key and not offered:
        return DEFAULT_OPENAI_MODEL
    mend = "Name one in TASKMILL_MODEL or ", Flag("model"), "."
    if not offered:
        raise UsageError(f"{server.address} lists no model. ", *mend)
    first, *others = offered
    if others and (
        _may_charge(server) or listed[first].get("pricing") or listed_price(first, settings)
    ):
        some = ", ".join(offered[:_MODELS_NAMED])
        said = f"{server.address} lists {len(offered):,} models that may cost money, such as {some}"
        raise UsageError(f"{said}. ", *mend)
    return first
