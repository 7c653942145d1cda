"""This module has helpers for the URLs in the settings."""

import re
from ipaddress import ip_address
from urllib.parse import urlsplit

OPENAI_URL = "https://api.openai.com/v1"


def is_openai(url: str) -> bool:
    return urlsplit(url).hostname == urlsplit(OPENAI_URL).hostname


def is_on_own_network(url: str) -> bool:
    """Return whether the URL's host is written as a private address or a local name."""
    host = urlsplit(url).hostname or ""
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".internal", ".lan"))


def without_credentials(url: str) -> str:
    return re.sub(r"(?<=://).*@|\?.*", "", url)
