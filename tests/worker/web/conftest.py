import ddgs
import pytest

from support.web import Site, WebServer


@pytest.fixture(autouse=True)
def _no_live_scraper(monkeypatch):
    """ddgs has no base URL to point at a stand-in."""
    monkeypatch.setattr(ddgs, "DDGS", None)


@pytest.fixture
def server():
    server = WebServer()
    yield server
    server.close()


@pytest.fixture
def site(monkeypatch):
    site = Site()
    monkeypatch.setenv("SEARXNG_URL", site.url)
    monkeypatch.setenv("TASKMILL_ALLOW_PRIVATE_URLS", "true")
    monkeypatch.setenv("TASKMILL_SEARCH_INTERVAL", "0.01s")
    yield site
    site.close()
