"""This module finds URLs in text and normalizes them."""

import re
from urllib.parse import urlsplit

from taskmill.internet.fetching import LONGEST_URL

_WRITTEN = re.compile(
    r"(?:https?://|(?<![\w./@-])www\.)[^\s<>\"`、。，「」『』（）]+", re.IGNORECASE
)
_OPENERS = {")": "(", "]": "["}


def is_web_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    plain = len(url) <= LONGEST_URL and url.isprintable()
    return plain and parts.scheme in ("http", "https") and bool(parts.hostname)


def as_sent(url: str) -> str:
    """Return the URL in the form in which it is requested.

    Two spellings become equal only if they differ in what never reaches a server.
    """
    url = url.strip().partition("#")[0].replace(" ", "%20")
    url = f"https://{url}" if url.lower().startswith("www.") else url
    return f"{url}/" if re.fullmatch(r"\w+://[^/?]+", url) else url


def urls_in(text: str) -> list[str]:
    written = _WRITTEN.findall(text.replace("](", "] ("))
    found = (as_sent(_without_punctuation(url[: LONGEST_URL + 10])) for url in written)
    return list(dict.fromkeys(filter(is_web_url, found)))


def _without_punctuation(url: str) -> str:
    """Return the URL without trailing punctuation.

    A closing bracket belongs to the URL only if it was opened there.
    """
    while True:
        url = url.rstrip(".,;:!?*'’”")
        last = url[-1:]
        if last not in _OPENERS or url.count(last) <= url.count(_OPENERS[last]):
            return url
        url = url[:-1]
