"""This module runs a web search, from the cache or from the first provider that answers.

A search waits its turn at each provider.
"""

import time
from dataclasses import dataclass, field
from datetime import date
from urllib.parse import quote_plus

from taskmill.internet.providers import PROVIDERS, duckduckgo
from taskmill.internet.providers.common import Hit, ProviderError, Query, Results
from taskmill.store.records import ModelRef
from taskmill.store.web import WebStore
from taskmill_config.errors import SetupError
from taskmill_config.settings import Settings
from taskmill_planner.text.strings import clean, one_line
from taskmill_planner.types import Charge, Value

_LONGEST_QUERY = 400  # Tavily refuses longer queries
_LONGEST_WAIT_S = 20
_LONGEST_REST_S = 300
_LONGEST_REASON = 300
_SHORTEST_KEY = 16  # a shorter secret may be a plain word, and hiding that would garble results


class Found(Value):
    hits: tuple[Hit, ...]
    retrieved: str


@dataclass
class Searched:
    found: Found | None = None  # None if every provider failed
    failures: list[str] = field(default_factory=list)
    charge: Charge | None = None


@dataclass(frozen=True)
class Searcher:
    settings: Settings
    store: WebStore
    providers: list[str]
    model: ModelRef | None = None
    objective: str = ""

    def search(self, text: str) -> Searched:
        query = Query(one_line(clean(text))[:_LONGEST_QUERY], self.model, self.objective)
        searched = Searched(self._cached(query))
        for provider in self.providers:
            if searched.found:
                break
            try:
                self._wait_for_turn(provider)
                # Another search may have cached the same query while this one waited.
                searched.found = self._cached(query) or self._ask(provider, query, searched)
            except ProviderError as error:
                searched.failures.append(f"{provider}: {error}")
                searched.charge = error.charge or searched.charge
                if error.rest_s:
                    self.store.rest(provider, min(error.rest_s, _LONGEST_REST_S))
        return searched

    def _ask(self, provider: str, query: Query, searched: Searched) -> Found:
        hits, charge = _call(provider, query, self.settings)
        searched.charge = charge or searched.charge
        found = Found(hits=tuple(hits), retrieved=date.today().isoformat())
        stored = found.model_dump_json().encode()
        self.store.cache(self._name(query), stored, self.settings.web_cache)
        return found

    def _cached(self, query: Query) -> Found | None:
        stored = self.store.cached(self._name(query))
        return Found.model_validate_json(stored) if stored else None

    def _name(self, query: Query) -> list[object]:
        """Return the query's cache key.

        It includes the providers' settings, so workers that search in different places don't share
        results.
        """
        settings = self.settings
        places = [settings.google_url, settings.google_cse_id, settings.tavily_url]
        region = duckduckgo.region_of(query) if "duckduckgo" in self.providers else None
        return ["search", self.providers, *places, settings.searxng_url, region, query.text]

    def _wait_for_turn(self, provider: str) -> None:
        longest_s = min(_LONGEST_WAIT_S, self.settings.tool_timeout / 4)
        wait_s = self.store.take_turn(provider, self.settings.search_interval, longest_s)
        if wait_s > longest_s:
            raise ProviderError("it asked for a pause, or too many searches are waiting for it")
        time.sleep(wait_s)


def try_search(provider: str, settings: Settings, model: ModelRef | None = None) -> int:
    """Make one real search, bypassing the cache, and return the number of hits.

    A failure raises `ProviderError`.
    """
    return len(_call(provider, Query("weather", model), settings).hits)


def _call(provider: str, query: Query, settings: Settings) -> Results:
    """Call a provider, and remove any API key from its results and errors."""
    try:
        hits, charge = PROVIDERS[provider](query, settings)
    except ProviderError as error:
        why = _without_keys(str(error), settings)[:_LONGEST_REASON]
        raise ProviderError(why, rest_s=error.rest_s, charge=error.charge) from None
    except SetupError as error:  # a proxy setting is wrong
        raise ProviderError(str(error)) from None
    except Exception as error:  # a client library may raise anything, with the key in its text
        raise ProviderError(f"its client failed with {type(error).__name__}") from None
    hidden = [
        Hit(**{name: settings.redact(value, shortest=_SHORTEST_KEY) for name, value in hit})
        for hit in hits
    ]
    return Results(hidden, charge)


def _without_keys(text: str, settings: Settings) -> str:
    if settings.google_api_key:  # the key travels in the URL, where it may be escaped
        text = text.replace(quote_plus(settings.google_api_key.get_secret_value()), "[hidden]")
    return settings.redact(text)
