"""Which model the settings mean, where it is served, and what it costs."""

import re
from typing import Any

from taskmill.local import weights
from taskmill.models import providers
from taskmill.models.providers.common import Remote
from taskmill.models.providers.openai import listed_models
from taskmill.store.records import ModelRef, Price
from taskmill_config.errors import Flag, SetupError, UsageError
from taskmill_config.loading import variable_for
from taskmill_config.settings import Settings
from taskmill_config.urls import is_openai

DEFAULT_OPENAI_MODEL = "gpt-5.4-mini"
_NOT_FOR_CHAT = re.compile(r"embed|rerank|whisper|tts|moderation|dall-e|image|audio", re.IGNORECASE)
_SAMPLE_TOKENS = 1000
_PRICE_STEPS = (272_000, 200_000, 128_000)


def choose(settings: Settings, name: str | None = None) -> ModelRef:
    name = name or settings.model or _default_name(settings)
    if weights.is_local(name):
        name = weights.canonical(name)
    elif not _remote(name, settings).model:
        raise UsageError(f"Give the model's name after the colon, as in {name}NAME.")
    return ModelRef(name=name, price=price_of(name, settings), effort=settings.reasoning_effort)


def should_have_a_price(name: str, settings: Settings) -> bool:
    """Whether it is at a provider that charges. Any other server may be the user's own."""
    server = _remote(name, settings)
    is_named = server.provider is not providers.DEFAULT and bool(server.provider.price_list)
    return is_named or (is_openai(server.url) and not weights.is_local(name))


def given_in_python(llm: object, settings: Settings) -> ModelRef:
    price = price_of(full_name_of(llm), settings)
    return ModelRef(name=name_of(llm), price=price, effort=settings.reasoning_effort)


def name_of(llm: object) -> str:
    named = (getattr(llm, field, None) for field in ("model_name", "model", "model_id"))
    return next((name for name in named if isinstance(name, str) and name), type(llm).__name__)


def full_name_of(llm: object) -> str:
    """As it would be written in the settings."""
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
    """Of each other provider whose key is set: that key's variable, and its models' prefix."""
    return {
        variable_for(provider.key_setting): provider.prefix
        for provider in providers.NAMED
        if provider.key_setting and provider.key(settings) and not name.startswith(provider.prefix)
    }


def price_of(name: str, settings: Settings) -> Price | None:
    given, output = settings.input_price, settings.output_price
    if given is not None and output is not None:
        cached = given if settings.cached_input_price is None else settings.cached_input_price
        return Price(input=given, output=output, cache_read=cached, cache_write=given)
    return listed_price(name, settings)


def listed_price(name: str, settings: Settings) -> Price | None:
    if _quote(name, settings) is None:
        return None

    def rate(**usage: int) -> float:
        return float(_quote(name, settings, **usage).total_price * 10**6 / _SAMPLE_TOKENS)

    return Price(
        input=rate(input_tokens=_SAMPLE_TOKENS),
        output=rate(output_tokens=_SAMPLE_TOKENS),
        cache_read=rate(input_tokens=_SAMPLE_TOKENS, cache_read_tokens=_SAMPLE_TOKENS),
        cache_write=rate(input_tokens=_SAMPLE_TOKENS, cache_write_tokens=_SAMPLE_TOKENS),
    )


def known_context_tokens(name: str, settings: Settings) -> int | None:
    quote = _quote(name, settings)
    return quote.model.context_window if quote else None


def at_one_price(name: str, settings: Settings, context_tokens: int) -> int:
    """How much of the window can be used before a higher rate holds, which no budget knows of."""

    def rate(tokens: int) -> float:
        quote = _quote(name, settings, input_tokens=tokens)
        return float(quote.total_price / tokens) if quote else 0

    sizes = [context_tokens, *(size for size in _PRICE_STEPS if size < context_tokens)]
    return next(
        (size for size in sizes[:-1] if rate(size) <= rate(_SAMPLE_TOKENS) * 1.01), sizes[-1]
    )


def _quote(name: str, settings: Settings, **usage: int) -> Any:
    """The price list's entry: at the endpoint's address or else, as behind a proxy, its maker's."""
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
    offered = [name for name in listed_models(server) if not _NOT_FOR_CHAT.search(name)]
    if DEFAULT_OPENAI_MODEL in offered or (server.key and not offered):
        return DEFAULT_OPENAI_MODEL
    if not offered:
        raise UsageError(
            f"{server.address} lists no model. Name one in TASKMILL_MODEL or ", Flag("model"), "."
        )
    return offered[0]
