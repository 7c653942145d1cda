"""This module reads an HTML page's title and links."""

from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from taskmill.internet.fetching import Page
from taskmill.internet.urls import as_sent, is_web_url
from taskmill_planner.text.strings import one_line

MOST_LINKS = 5000
_MOST_HTML_BYTES = 3_000_000
_LONGEST_LABEL = 80


def links_of(page: Page) -> dict[str, str]:
    """Return the label of each URL that an HTML page links to, in the page's order."""
    if (root := _tree(page)) is None:
        return {}
    base = _joined(page.url, root.xpath("string(//base/@href)")) or page.url
    links: dict[str, str] = {}
    for anchor in root.iterfind(".//a[@href]"):
        url = _joined(base, anchor.get("href"))
        if is_web_url(url) and url != as_sent(page.url) and not links.get(url):
            links[url] = one_line(anchor.xpath("string()"))[:_LONGEST_LABEL]
        if len(links) == MOST_LINKS:
            break
    return links


def title_of(page: Page) -> str:
    root = _tree(page)
    return "" if root is None else one_line(root.findtext("head/title") or "")[:_LONGEST_LABEL]


def _tree(page: Page) -> Any:
    from lxml import etree

    if page.suffix != ".html":
        return None
    parser = etree.HTMLParser(encoding=_known_encoding(page.data))
    return etree.fromstring(page.data[:_MOST_HTML_BYTES] or b" ", parser)


def _known_encoding(data: bytes) -> str | None:
    """Return "utf-8" if the data is valid UTF-8, or else None.

    Left to itself, the parser reads undeclared UTF-8 as Latin-1.
    """
    with suppress(UnicodeError):
        data.decode()
        return "utf-8"
    return None


def _joined(base: str, href: str) -> str:
    try:
        return as_sent(urljoin(base, href.strip()))
    except ValueError:
        return ""
