"""This module searches a SearXNG instance."""

import re

from taskmill.internet.providers.common import (
    ProviderError,
    Query,
    Results,
    hits_from,
    request_json,
)
from taskmill_config.settings import Settings

_MENDS = {403: "add json to search.formats in its settings.yml", 429: "its limiter is on"}
_SYNTAX = re.compile(r"(?<!\S)[!:<]+")  # these pick an engine, a language or a redirect


def search(query: Query, settings: Settings) -> Results:
    if not settings.searxng_url:
        raise ProviderError("it needs SEARXNG_URL")
    if not (words := _SYNTAX.sub("", query.text).strip()):
        return Results([])
    url = f"{settings.searxng_url.removesuffix('/search')}/search"
    data = request_json("GET", url, _MENDS, params={"q": words, "format": "json"})
    hits = hits_from(data.get("results"), "url", "content", date="publishedDate")
    if not hits and (away := data.get("unresponsive_engines")):
        listed = (": ".join(map(str, e)) if isinstance(e, list) else str(e) for e in away)
        raise ProviderError(f"its engines didn't answer ({', '.join(listed)})")
    return Results(hits)
