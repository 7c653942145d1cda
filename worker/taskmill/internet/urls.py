"""URLs as they are written in text, and a page's title and links."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin, urlsplit

from taskmill.internet.fetching import LONGEST_URL, Page
from taskmill_planner.text import one_line

_WRITTEN = re.compile(
    r"(?:https?://|(?<![\w./@-])www\.)[^\s<>\"`、。，「」『』（）]+", re.IGNORECASE
)
_OPENERS = {")": "(", "]": "["}
_MOST_LINKS = 500
_MOST_HTML_BYTES = 3_000_000
_LONGEST_LABEL = 80


def is_web_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    plain = len(url) <= LONGEST_URL and url.isprintable()
    return plain and parts.scheme in ("http", "https") and bool(parts.hostname)


def as_sent(url: str) -> str:
    """Only what never reaches a server may differ between two spellings of one URL."""
    url = url.strip().partition("#")[0].replace(" ", "%20")
    url = f"https://{url}" if url.lower().startswith("www.") else url
    return f"{url}/" if re.fullmatch(r"\w+://[^/?]+", url) else url


def urls_in(text: str) -> list[str]:
    written = _WRITTEN.findall(text.replace("](", "] ("))
    found = (as_sent(_without_punctuation(url[: LONGEST_URL + 10])) for url in written)
    return list(dict.fromkeys(filter(is_web_url, found)))


def links_of(page: Page) -> dict[str, str]:
    """The label of each URL that an HTML page links to, in the page's order."""
    if (root := _tree(page)) is None:
        return {}
    base = _joined(page.url, root.xpath("string(//base/@href)")) or page.url
    links: dict[str, str] = {}
    for anchor in root.iterfind(".//a[@href]"):
        url = _joined(base, anchor.get("href"))
        if is_web_url(url) and url != as_sent(page.url) and not links.get(url):
            links[url] = one_line(anchor.xpath("string()"))[:_LONGEST_LABEL]
        if len(links) == _MOST_LINKS:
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
    """Left to itself, the parser reads undeclared UTF-8 as Latin-1."""
    with suppress(UnicodeError):
        data.decode()
        return "utf-8"
    return None


def _joined(base: str, href: str) -> str:
    try:
        return as_sent(urljoin(base, href.strip()))
    except ValueError:
        return ""


def _without_punctuation(url: str) -> str:
    """A closing bracket belongs to the URL only if it was opened there."""
    while True:
        url = url.rstrip(".,;:!?*'’”")
        last = url[-1:]
        if last not in _OPENERS or url.count(last) <= url.count(_OPENERS[last]):
            return url
        url = url[:-1]
