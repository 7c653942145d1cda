"""Which model the settings mean, where it is served, and what it costs."""

import json
import re
import urllib.error
import urllib.request
from http.client import HTTPException
from typing import Any, NamedTuple

from taskmill.local import weights
from taskmill.store.records import ModelRef, Price
from taskmill_config.errors import ServiceError, SetupError, UsageError
from taskmill_config.settings import Settings
from taskmill_config.urls import OPENAI_URL, is_openai, without_credentials

DEFAULT_OPENAI_MODEL = "gpt-5.4-mini"
_NOT_FOR_CHAT = re.compile(r"embed|rerank|whisper|tts|moderation|dall-e|image|audio", re.IGNORECASE)
_SAMPLE_TOKENS = 1000
_PRICE_STEPS = (272_000, 200_000, 128_000)


class Remote(NamedTuple):
    model: str
    url: str
    key: str | None
    setting: str  # the variable that gave the URL

    @property
    def address(self) -> str:
        return without_credentials(self.url)


def choose(settings: Settings, name: str | None = None) -> ModelRef:
    name = name or settings.model or _default_name(settings)
    if weights.is_local(name):
        name = weights.canonical(name)
    elif not name.removeprefix("ollama:"):
        raise UsageError("Give the model's name after ollama:, as in ollama:llama3.2.")
    return ModelRef(name=name, price=price_of(name, settings))


def describe(name: str, settings: Settings) -> str:
    if name == "local" and (choice := weights.built_in_choice(settings)):
        return f"local ({choice['name']}; {choice['why']})"
    return name if weights.is_local(name) else f"{name} at {_remote(name, settings).address}"


def remote(name: str, settings: Settings) -> Remote:
    found = _remote(name, settings)
    if found.url == OPENAI_URL and not found.key:
        raise SetupError(
            f"The model {name} needs OPENAI_API_KEY or OPENAI_BASE_URL, and neither is set here. "
            "Set one. For Ollama, write ollama:NAME."
        )
    return found


def listed_models(server: Remote) -> list[dict[str, Any]]:
    """What the server says that it has; nothing if it won't say. Raises if it can't be reached."""
    request = urllib.request.Request(f"{server.address}/models")
    if server.key:
        request.add_unredirected_header("Authorization", f"Bearer {server.key}")
    try:
        with urllib.request.urlopen(request, timeout=5) as response:
            listed = json.loads(response.read(10**7))["data"]
        return [entry for entry in listed if isinstance(entry.get("id"), str)]
    except (urllib.error.HTTPError, ValueError, LookupError, TypeError, AttributeError):
        return []
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        mend = f"Start the server, or correct {server.setting}."
        raise ServiceError(f"Can't reach the model at {server.address} ({cause}). {mend}") from None


def price_of(name: str, settings: Settings) -> Price | None:
    given, output = settings.input_price, settings.output_price
    if given is not None and output is not None:
        cached = given if settings.cached_input_price is None else settings.cached_input_price
        return Price(input=given, output=output, cache_read=cached, cache_write=given)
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
    """The price list's entry, at the endpoint's provider or else, as behind a proxy, at OpenAI."""
    if weights.is_self_hosted(name):
        return None
    from genai_prices import Usage, calc_price

    url = settings.openai_base_url or OPENAI_URL
    places: list[dict[str, Any]] = [{"provider_api_url": url}, {"provider_id": "openai"}]
    for place in places:
        try:
            return calc_price(Usage(**usage), name, **place)
        except LookupError:
            continue
    return None


def _remote(name: str, settings: Settings) -> Remote:
    if name.startswith("ollama:"):
        url = f"{settings.ollama_host.removesuffix('/v1')}/v1"
        return Remote(name.removeprefix("ollama:"), url, None, "OLLAMA_HOST")
    key = settings.openai_api_key.get_secret_value() if settings.openai_api_key else None
    return Remote(name, settings.openai_base_url or OPENAI_URL, key, "OPENAI_BASE_URL")


def _default_name(settings: Settings) -> str:
    if not (settings.openai_api_key or settings.openai_base_url):
        return "local"
    server = _remote("", settings)
    if is_openai(server.url):
        return DEFAULT_OPENAI_MODEL
    offered = [m["id"] for m in listed_models(server) if not _NOT_FOR_CHAT.search(m["id"])]
    if DEFAULT_OPENAI_MODEL in offered or (server.key and not offered):
        return DEFAULT_OPENAI_MODEL
    if not offered:
        raise UsageError(f"{server.address} lists no model. Name one in TASKMILL_MODEL or --model.")
    return str(offered[0])
