"""Google Custom Search. Its client's errors hold the key, so their text is never passed on."""

from contextlib import closing
from http.client import HTTPException

from taskmill.internet.providers.common import (
    MOST_HITS,
    TIMEOUT_S,
    ProviderError,
    Query,
    Results,
    hits_from,
    refusal,
)
from taskmill_config.settings import Settings

_MENDS = {
    400: "check GOOGLE_API_KEY and GOOGLE_CSE_ID",
    403: "the key is refused, or its project has no access to Custom Search",
    429: "the quota is used up",
}


def search(query: Query, settings: Settings) -> Results:
    if not (settings.google_api_key and settings.google_cse_id):
        raise ProviderError("it needs GOOGLE_API_KEY and GOOGLE_CSE_ID")
    import httplib2
    from googleapiclient.discovery import build
    from googleapiclient.errors import HttpError

    # A client that threads share hands them each other's replies.
    with closing(httplib2.Http(timeout=TIMEOUT_S)) as http:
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
            raise refusal(error.resp.status, error.content, error.resp, _MENDS) from None
        except (OSError, HTTPException, httplib2.HttpLib2Error):
            raise ProviderError("it can't be reached") from None
    if not isinstance(data, dict):
        raise ProviderError("its reply is not the JSON that was asked for")
    return Results(hits_from(data.get("items", []), url="link", snippet="snippet"))
