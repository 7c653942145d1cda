"""This module searches DuckDuckGo and the other engines that ddgs scrapes.

It needs no key, but it isn't dependable.
"""

from taskmill.internet.providers.common import MOST_HITS, ProviderError, Query, Results, hits_from
from taskmill_config.settings import Settings
from taskmill_planner.text.language import language_of

_MEND = "for a dependable search, set TAVILY_API_KEY or SEARXNG_URL"
_WRITTEN_BY_A_MODEL = "grokipedia"
_COUNTRIES = {  # for the languages whose code differs from their country's
    "ar": "xa",
    "bn": "bd",
    "ca": "es",
    "cs": "cz",
    "da": "dk",
    "el": "gr",
    "en": "us",
    "fa": "ir",
    "he": "il",
    "hi": "in",
    "ja": "jp",
    "ko": "kr",
    "pt": "br",
    "sv": "se",
    "sw": "ke",
    "uk": "ua",
    "ur": "pk",
    "vi": "vn",
    "zh": "cn",
}


def region_of(query: Query) -> str:
    language = language_of(query.objective or query.text)
    return f"{_COUNTRIES.get(language, language)}-{language}"


def search(query: Query, settings: Settings) -> Results:
    import ddgs
    from ddgs.engines import ENGINES
    from ddgs.exceptions import DDGSException

    engines = ",".join(name for name in ENGINES["text"] if name != _WRITTEN_BY_A_MODEL)
    options = {"max_results": MOST_HITS, "region": region_of(query), "backend": engines}
    try:
        items = ddgs.DDGS().text(query.text, **options)
    except DDGSException:  # raised alike for no hits and for being blocked
        why = "it is unreachable, is blocking searches or found nothing, which all look alike"
        raise ProviderError(f"{why}; {_MEND}") from None
    return Results(hits_from(items, url="href", snippet="body"))
