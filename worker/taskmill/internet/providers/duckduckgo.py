"""DuckDuckGo and the other engines that ddgs scrapes. It needs no key and promises nothing."""

from taskmill.internet.providers.common import MOST_HITS, ProviderError, Query, Results, hits_from
from taskmill_config.settings import Settings

_MEND = "for a dependable search, set TAVILY_API_KEY or SEARXNG_URL"


def search(query: Query, settings: Settings) -> Results:
    import ddgs
    from ddgs.exceptions import DDGSException

    try:
        items = ddgs.DDGS().text(query.text, max_results=MOST_HITS)
    except DDGSException:  # raised alike for no hits and for being blocked
        why = "it is unreachable, is blocking searches or found nothing, which all look alike"
        raise ProviderError(f"{why}; {_MEND}") from None
    return Results(hits_from(items, url="href", snippet="body"))
