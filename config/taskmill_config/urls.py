"""This module has helpers for the URLs in the settings."""

import re
from urllib.parse import urlsplit

OPENAI_URL = "https://api.openai.com/v1"


def is_openai(url: str) -> bool:
    return urlsplit(url).hostname == urlsplit(OPENAI_URL).hostname


def without_credentials(url: str) -> str:
    return re.sub(r"(?<=://).*@|\?.*", "", url)
