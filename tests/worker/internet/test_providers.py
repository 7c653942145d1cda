"""Each provider against a stand-in; then the cache, the pacing and the fall-back."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from types import SimpleNamespace

import ddgs
import pytest
from ddgs.exceptions import DDGSException
from hypothesis import given
from hypothesis import strategies as st

from support.processes import free_port
from taskmill.internet import searching
from taskmill.internet.providers import chosen, google
from taskmill.internet.providers.common import Hit, ProviderError, hits_from
from taskmill.internet.searching import Searcher, try_search
from taskmill.internet.urls import is_web_url
from taskmill.store.connection import Connection
from taskmill.store.records import ModelRef, Price
from taskmill.store.web import WebStore
from taskmill_config.errors import TaskmillError
from taskmill_config.settings import Settings

KEY = "made-up/key+0123456789"
MODEL = ModelRef(name="gpt-5.4-mini", price=Price(input=1, output=4, cache_read=0, cache_write=1))
URL = "https://a.test/x"
HIT = Hit(url=URL, title="Title", snippet="Words.")
PATHS = {
    "google": "/customsearch/v1",
    "tavily": "/tavily/search",
    "searxng": "/search",
    "openai": "/v1/responses",
}
RESULTS = {"results": [{"url": None}, {"url": URL, "title": "Title", "content": "Words."}]}


def settings_for(url, **more):
    keys = dict.fromkeys(["google_api_key", "tavily_api_key", "openai_api_key"], KEY)
    urls = {"google_url": url, "tavily_url": f"{url}/tavily", "searxng_url": url}
    more = {"search_interval": 0.001, "openai_base_url": f"{url}/v1"} | more
    return Settings(google_cse_id="engine", **keys, **urls, **more)


@pytest.fixture
def store(redis):
    return WebStore(Connection(os.environ["TASKMILL_REDIS_URL"], "web-test"))


@pytest.fixture
def search(server, store, monkeypatch):
    monkeypatch.setattr(google, "LAST_DAY", date.max)

    def search(*providers, query="fog", url=server.url, **more):
        return Searcher(settings_for(url, **more), store, list(providers), MODEL).search(query)

    return search


def hosted_reply(*urls, searches=1):
    notes = [{"type": "url_citation", "url": url, "title": "Title"} for url in urls]
    text = {"type": "output_text", "text": "It is 99 F.", "annotations": notes}
    call = {"type": "web_search_call", "status": "completed", "action": {"type": "search"}}
    output = [*[call] * searches, {"type": "message", "content": [text]}]
    return 200, {"output": output, "usage": {"input_tokens": 8000, "output_tokens": 100}}


@pytest.mark.parametrize(
    ("given", "model", "expected"),
    [
        ({}, "local", "duckduckgo"),
        ({"openai_api_key": KEY}, "gpt-5.4-mini", "openai duckduckgo"),
        ({"openai_api_key": KEY}, "ollama:llama3.2", "duckduckgo"),
        ({"openai_api_key": KEY}, "anthropic:claude-sonnet-4-5", "duckduckgo"),
        ({"openai_api_key": KEY}, None, "duckduckgo"),
        ({"openai_api_key": KEY, "openai_base_url": "http://a.test"}, "gpt-5", "duckduckgo"),
        ({"google_api_key": KEY}, "local", "duckduckgo"),
        ({"google_api_key": KEY, "google_cse_id": "x", "tavily_api_key": KEY}, "", "google tavily"),
        ({"openai_api_key": KEY, "searxng_url": "http://a.test"}, "gpt-5", "searxng"),
        ({"tavily_api_key": KEY, "search_providers": "searxng,tavily"}, "", "searxng tavily"),
    ],
)
def test_the_settings_choose_the_providers(given, model, expected):
    assert chosen(Settings(**given), model) == expected.split()


def test_google(server, search):
    item = {"link": URL, "title": "Title", "snippet": "Words."}
    server.routes[PATHS["google"]] = (200, {"items": [item]})
    assert search("google").found.hits == (HIT,)
    asked = {"q": "fog", "cx": "engine", "key": KEY, "num": "10"}
    assert asked.items() <= server.visits[0].query.items()
    server.routes[PATHS["google"]] = (200, {"kind": "customsearch#search"})
    assert search("google", query="nothing").found.hits == ()


def test_google_gives_each_thread_its_own_reply(server, search):
    server.routes[PATHS["google"]] = lambda visit, _: (
        200,
        {"items": [{"link": URL, "title": visit.query["q"]}]},
    )
    queries = [f"query {number}" for number in range(16)]
    with ThreadPoolExecutor(8) as pool:
        titles = pool.map(lambda query: search("google", query=query).found.hits[0].title, queries)
    assert list(titles) == queries


def test_tavily(server, search):
    server.routes[PATHS["tavily"]] = (200, RESULTS)
    assert search("tavily").found.hits == (HIT,)
    assert server.visits[0].body == {"query": "fog", "max_results": 10}
    assert server.visits[0].headers["Authorization"] == f"Bearer {KEY}"


def test_searxng_gets_words_and_no_syntax(server, search):
    server.routes["/search"] = (200, RESULTS | {"unresponsive_engines": [["bing", "timeout"]]})
    assert search("searxng", query="!!g fog :fr <3 a:b C++").found.hits == (HIT,)
    assert server.visits[0].query == {"q": "g fog fr 3 a:b C++", "format": "json"}


def test_duckduckgo(search, monkeypatch):
    asked = []

    def text(query, max_results, region, backend):
        asked.append((region, "grokipedia" in backend))
        if query == "blocked":
            raise DDGSException("No results found.")
        return [{"href": URL, "title": "Title", "body": "Words."}]

    monkeypatch.setattr(ddgs, "DDGS", lambda: SimpleNamespace(text=text))
    assert search("duckduckgo").found.hits == (HIT,)
    assert "blocking" in search("duckduckgo", query="blocked").failures[0]
    search("duckduckgo", query="青葉橋は誰が設計しましたか")
    assert asked == [("us-en", False), ("us-en", False), ("jp-ja", False)]


@pytest.mark.parametrize(
    ("status", "said", "ended"),
    [
        (403, "Forbidden", True),
        (403, "This project does not have the access to Custom Search JSON API.", False),
        (410, "Gone", False),
    ],
)
def test_a_provider_that_is_gone_says_so_and_no_other_is_asked(
    server, search, monkeypatch, status, said, ended
):
    monkeypatch.setattr(google, "LAST_DAY", date.min if ended else date.max)
    server.routes[PATHS["google"]] = (status, {"error": {"message": said}})
    (failure,) = search("google").failures
    assert "gone for good" in failure and "TAVILY_API_KEY, SEARXNG_URL" in failure
    assert len(server.visits) == 1


def test_hosted_search_without_a_url_is_a_failure_and_is_not_cached(server, search):
    status, reply = hosted_reply()
    reply["output"][0]["action"]["sources"] = [{"type": "api", "name": "oai-weather"}]
    server.routes[PATHS["openai"]] = status, reply
    assert [search("openai").found, search("openai").found, len(server.visits)] == [None, None, 2]


def test_hosted_search_gives_urls_and_a_charge_and_is_free_from_the_cache(server, search):
    server.routes[PATHS["openai"]] = hosted_reply(URL)
    searched = search("openai")
    assert searched.found.hits == (Hit(url=URL, title="Title"),)
    assert searched.charge.nanodollars == (8000 * 1 + 100 * 4) * 1000 + 10**7
    assert server.visits[0].body["max_tool_calls"] == 1
    assert search("openai").charge is None


def test_hosted_search_cannot_vouch_for_a_url_in_the_query(server, search):
    server.routes[PATHS["openai"]] = hosted_reply(f"{URL}?secret=1&utm_source=openai")
    assert search("openai", query=f"open {URL}?secret=1").found.hits == ()


def test_a_hosted_search_that_failed_is_still_charged(server, search):
    server.routes = {PATHS["openai"]: hosted_reply(searches=0), "/search": (200, RESULTS)}
    searched = search("openai", "searxng")
    assert (searched.found.hits, searched.charge.tokens.input) == ((HIT,), 8000)
    server.routes[PATHS["openai"]] = None
    assert search("openai", query="dropped").charge.tokens.estimated


@pytest.mark.parametrize(
    ("provider", "reply", "why"),
    [
        ("google", (403, {"error": {"message": f"{KEY} has no access"}}), "[hidden] has no access"),
        ("google", (429, {"error": {"status": "RESOURCE_EXHAUSTED"}}), "quota"),
        ("tavily", (401, {"detail": {"error": f"Bad key {KEY}"}}), "TAVILY_API_KEY"),
        ("tavily", (432, {"detail": {"error": "Over the plan"}}), "Over the plan"),
        ("searxng", (403, b"Forbidden"), "search.formats"),
        ("searxng", (200, {"results": [], "unresponsive_engines": [["a", "CAPTCHA"]]}), "CAPTCHA"),
        ("searxng", (302, b"", {"Location": "/elsewhere"}), "302"),
        ("openai", (401, {"error": {"message": f"Incorrect key {KEY}"}}), "OPENAI_API_KEY"),
        *((provider, (200, b"<html>Log in"), "") for provider in PATHS),
        *((provider, (200, [1]), "") for provider in PATHS),
        *((provider, (503, b""), "503") for provider in PATHS),
    ],
)
def test_trouble_is_a_failure_with_a_reason_and_no_key(server, search, redis, provider, reply, why):
    server.routes[PATHS[provider]] = reply
    searched = search(provider)
    (failure,) = searched.failures
    assert searched.found is None and len(server.visits) == 1 and not redis.keys("*cache*")
    assert failure.startswith(provider) and why in failure and "0123456789" not in failure


def test_every_unreachable_provider_is_named(search):
    searched = search(*PATHS, url=f"http://127.0.0.1:{free_port()}")
    assert searched.failures == [f"{provider}: it can't be reached" for provider in PATHS]
    assert searched.charge is None


@pytest.mark.parametrize("provider", PATHS)
def test_a_provider_that_is_not_set_up_says_what_it_needs(provider):
    with pytest.raises(ProviderError, match=r"it needs [A-Z_]+"):
        try_search(provider, Settings(), MODEL)


def test_a_trial_search_counts_hits(server):
    server.routes["/search"] = (200, RESULTS)
    assert try_search("searxng", settings_for(server.url)) == 1


def test_the_next_provider_is_tried_and_a_throttling_one_is_left_alone(server, search):
    server.routes = {PATHS["tavily"]: (429, {}, {"Retry-After": "200"}), "/search": (200, RESULTS)}
    for query in ("one", "two"):
        assert search("tavily", "searxng", query=query).found.hits == (HIT,)
    assert server.targets.count(PATHS["tavily"]) == 1


def test_results_are_cached_for_a_while_without_keys(server, search, redis):
    server.routes["/search"] = (200, {"results": [{"url": URL, "content": f"Hello {KEY}"}]})
    assert search("searxng").found == search("searxng").found and len(server.visits) == 1
    (name,) = redis.keys("*cache*")
    assert 0 < redis.ttl(name) <= 900 and KEY.encode() not in redis.get(name)
    redis.pexpire(name, 0)
    assert search("searxng").found and len(server.visits) == 2


def test_searches_wait_their_turn_and_a_long_queue_is_refused(server, search, store, monkeypatch):
    waits = []
    monkeypatch.setattr(searching, "time", SimpleNamespace(sleep=waits.append))
    monkeypatch.setattr(searching, "_LONGEST_WAIT_S", 2500)
    server.routes["/search"] = (200, RESULTS)
    slow = {"search_interval": 1000, "tool_timeout": 10**6}
    searches = [search("searxng", query=str(number), **slow) for number in range(4)]
    assert [round(wait, -3) for wait in waits] == [0, 1000, 2000]
    assert "too many searches" in searches[3].failures[0] and len(server.visits) == 3
    assert store.take_turn("tavily", 1, 1) == 0


_VALUES = st.none() | st.integers() | st.text() | st.text().map("https://a.test/{}".format)


@given(st.lists(_VALUES | st.dictionaries(st.sampled_from(["url", "title", "text"]), _VALUES)))
def test_any_items_give_only_usable_hits(items):
    hits = hits_from(items, "url", "text", "text")
    assert len(hits) <= 10 and all(is_web_url(hit.url) and hit.model_dump_json() for hit in hits)


def test_google_without_its_client_says_how_to_install_it(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "googleapiclient.discovery", None)
    with pytest.raises(TaskmillError, match=r"pip install '\.\[google-search\]'"):
        try_search("google", settings_for(server.url))
