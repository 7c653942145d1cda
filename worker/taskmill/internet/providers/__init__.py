"""This package has one module for each search provider, and chooses among them by the settings."""

from collections.abc import Callable

from taskmill.internet.providers import duckduckgo, google, hosted, searxng, tavily
from taskmill.internet.providers.common import Query, Results
from taskmill_config.settings import Settings
from taskmill_config.urls import OPENAI_URL, is_openai

PROVIDERS: dict[str, Callable[[Query, Settings], Results]] = {
    "google": google.search,
    "tavily": tavily.search,
    "searxng": searxng.search,
    "openai": hosted.search,
    "duckduckgo": duckduckgo.search,
}


def chosen(settings: Settings, model_name: str | None) -> list[str]:
    """Return the providers to try, in order.

    `model_name` is None for a model that was given in Python.
    """
    if settings.search_providers:
        return list(dict.fromkeys(settings.search_providers))
    configured = {
        "google": settings.google_cse_id,
        "tavily": settings.tavily_api_key,
        "searxng": settings.searxng_url,
    }
    if named := [name for name, setting in configured.items() if setting]:
        return named
    at_openai = settings.openai_api_key and is_openai(settings.openai_base_url or OPENAI_URL)
    return ["openai", "duckduckgo"] if at_openai and hosted.can_use(model_name) else ["duckduckgo"]
