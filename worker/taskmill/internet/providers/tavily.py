"""This module searches with Tavily."""

from taskmill.internet.providers.common import (
    MOST_HITS,
    ProviderError,
    Query,
    Results,
    hits_from,
    request_json,
)
from taskmill_config.settings import Settings

_MENDS = {
    401: "check TAVILY_API_KEY",
    429: "its usage limit is reached",
    **dict.fromkeys((403, 432, 433), "check the account's plan and limits"),
}


def search(query: Query, settings: Settings) -> Results:
    if not settings.tavily_api_key:
        raise ProviderError("it needs TAVILY_API_KEY")
    data = request_json(
        "POST",
        f"{settings.tavily_url}/search",
        _MENDS,
        headers={"Authorization": f"Bearer {settings.tavily_api_key.get_secret_value()}"},
        json={"query": query.text, "max_results": MOST_HITS},
    )
    return Results(hits_from(data.get("results"), "url", "content", date="published_date"))
