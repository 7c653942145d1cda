"""This module searches with Google Custom Search.

Its client's errors hold the API key, so their text is never passed on.
"""

from contextlib import closing
from datetime import date
from http.client import HTTPException

from taskmill.internet.providers.common import (
    MOST_HITS,
    TIMEOUT_S,
    ProviderError,
    Query,
    Results,
    gone,
    hits_from,
    refusal,
)
from taskmill_config.settings import Settings

LAST_DAY = date(2026, 12, 31)
_INSTALL = "Run `pip install '.[google-search]'` in Taskmill's folder, on each worker"
_MENDS = {
    400: "check GOOGLE_API_KEY and GOOGLE_CSE_ID",
    403: "the key is refused, or its project has no access to Custom Search",
    429: "the quota is used up",
}


def search(query: Query, settings: Settings) -> Results:
    if not (settings.google_api_key and settings.google_cse_id):
        raise ProviderError("it needs GOOGLE_API_KEY and GOOGLE_CSE_ID")
    try:
        import httplib2
        from googleapiclient.discovery import build
        from googleapiclient.errors import HttpError
    except ImportError:
        raise ProviderError(f"its client is not installed. {_INSTALL}") from None

    from taskmill.internet.clients import uses_proxy_settings

    direct = {} if uses_proxy_settings(settings.google_url) else {"proxy_info": None}
    # Each search has its own client, as threads that share one get each other's replies.
    with closing(httplib2.Http(timeout=TIMEOUT_S, **direct)) as http:
        http.follow_redirects = False
        service = build(
            "customsearch",
            "v1",
            http=http,
            developerKey=settings.google_api_key.get_secret_value(),
            static_discovery=True,
            cache_discovery=False,
            client_options={"api_endpoint": settings.google_url},
        )
        try:
            reply = service.cse().list(q=query.text, cx=settings.google_cse_id, num=MOST_HITS)
            data = reply.execute()
        except HttpError as error:
            if error.resp.status in (403, 404) and date.today() > LAST_DAY:
                raise gone(f"Google ended Custom Search after {LAST_DAY}") from None
            if b"access to Custom Search" in error.content:
                raise gone("Google has closed Custom Search to this project") from None
            raise refusal(error.resp.status, error.content, error.resp, _MENDS) from None
        except (OSError, HTTPException, httplib2.HttpLib2Error):
            raise ProviderError("it can't be reached") from None
    if not isinstance(data, dict):
        raise ProviderError("its reply is not the JSON that was asked for")
    return Results(hits_from(data.get("items", []), url="link", snippet="snippet"))
