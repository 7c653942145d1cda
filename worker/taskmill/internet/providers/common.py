"""This module holds the types and helpers that all search providers share."""

import json
import re
import ssl
from collections.abc import Mapping
from functools import cache
from http.client import responses
from typing import Any, NamedTuple

from taskmill.internet.urls import as_sent, is_web_url
from taskmill.store.records import ModelRef
from taskmill_config.errors import TaskmillError
from taskmill_planner.text.strings import clean, one_line
from taskmill_planner.types import Charge, Value

MOST_HITS = 10
TIMEOUT_S = 15
_LONGEST_TITLE = 200
_LONGEST_SNIPPET = 600


class Query(NamedTuple):
    text: str
    model: ModelRef | None = None  # only hosted search needs it
    objective: str = ""  # its language chooses the region


class Hit(Value):
    url: str
    title: str = ""
    snippet: str = ""  # the page's own words, never a model's summary
    published: str = ""


class Results(NamedTuple):
    hits: list[Hit]
    charge: Charge | None = None


class ProviderError(TaskmillError):
    """The search didn't take place, which is not the same as finding nothing."""

    def __init__(self, why: str, *, rest_s: float = 0, charge: Charge | None = None) -> None:
        super().__init__(why)
        self.rest_s, self.charge = rest_s, charge


def hits_from(items: object, url: str, snippet: str = "", date: str = "") -> list[Hit]:
    """Return the usable items of a reply as hits, given the names of their fields."""
    if not isinstance(items, list):
        raise ProviderError("its reply holds no list of results")
    found: dict[str, Hit] = {}
    for item in items:
        if isinstance(item, dict) and is_web_url(address := as_sent(_text(item.get(url)))):
            day = re.match(r"\d{4}-\d\d-\d\d", _text(item.get(date)), re.ASCII)
            hit = Hit(
                url=address,
                title=_text(item.get("title"))[:_LONGEST_TITLE],
                snippet=_shortened(_text(item.get(snippet))),
                published=day[0] if day else "",
            )
            found.setdefault(address, hit)
    return list(found.values())[:MOST_HITS]


def request_json(method: str, url: str, mends: Mapping[int, str], **options: Any) -> dict[str, Any]:
    """Make a request and return its JSON object, or raise `ProviderError`.

    Redirects are not followed, because they would carry the query to another host.
    """
    import httpx2

    from taskmill.internet.clients import client_options

    try:
        limits = client_options(url, unmasks=False)
        with httpx2.Client(timeout=TIMEOUT_S, verify=_tls(), **limits) as client:
            reply = client.request(method, url, **options)
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        slow = isinstance(error, httpx2.TimeoutException | TimeoutError)
        raise ProviderError("it didn't answer in time" if slow else "it can't be reached") from None
    if reply.status_code != 200:
        raise refusal(reply.status_code, reply.content, reply.headers, mends)
    if not isinstance(data := _json(reply.content), dict):
        raise ProviderError("its reply is not the JSON that was asked for")
    return data


@cache
def _tls() -> ssl.SSLContext:
    """Return one TLS context for all searches, as loading the certificates is slow."""
    import httpx2

    return httpx2.create_ssl_context()


def gone(why: str) -> ProviderError:
    others = "TAVILY_API_KEY, SEARXNG_URL, or search_providers to openai or duckduckgo"
    return ProviderError(f"it is gone for good ({why}). For another provider, set {others}")


def refusal(
    status: int, body: bytes, headers: Mapping[str, str], mends: Mapping[int, str]
) -> ProviderError:
    if status == 410:
        return gone("it answered 410")
    said = _json(body)
    for field in ("detail", "error", "message"):
        said = said.get(field, said) if isinstance(said, dict) else said
    why = f"it answered {status} {responses.get(status, '')}".strip()
    why += f"; {mends[status]}" if status in mends else ""
    why += f" ({_text(said)})" if _text(said) else ""
    wait = re.fullmatch(r"[0-9]{1,9}", headers.get("retry-after", ""))
    return ProviderError(why, rest_s=int(wait[0]) if wait else 0)


def _json(body: bytes) -> object:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _text(value: object) -> str:
    return one_line(clean(value)) if isinstance(value, str) else ""


def _shortened(snippet: str) -> str:
    """Shorten a long snippet between words, because half of a figure would be a wrong figure."""
    if len(snippet) <= _LONGEST_SNIPPET:
        return snippet
    return re.sub(r"[!-~]{0,80}$", "", snippet[:_LONGEST_SNIPPET]).rstrip() + " …"
