"""This module reads a provider's rate limits from its replies."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from taskmill.store.pace import RateLimits

_heard: ContextVar[list[RateLimits]] = ContextVar("rate_limits")
_QUOTA = re.compile(r'"quotaId":\s*"([^"]*PerMinute[^"]*)".*?"quotaValue":\s*"(\d+)"', re.DOTALL)


@contextmanager
def listening() -> Iterator[list[RateLimits]]:
    """Yield a list that gets the limits stated by each reply within the block."""
    heard: list[RateLimits] = []
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)


def note(response: Any) -> None:
    if (heard := _heard.get(None)) is not None:
        heard.append(_stated_in(response))


def _stated_in(response: Any) -> RateLimits:
    def number(name: str, least: int = 1) -> int | None:
        value = response.headers.get(name, "")
        return int(value) if re.fullmatch(r"[0-9]{1,12}", value) and int(value) >= least else None

    if tokens := number("anthropic-ratelimit-input-tokens-limit"):
        left = number("anthropic-ratelimit-input-tokens-remaining", 0)
        requests = number("anthropic-ratelimit-requests-limit")
        return RateLimits(requests, tokens, left, counts_output=False)
    if response.status_code == 429 and (quota := _QUOTA.search(response.text[:10_000])):  # Gemini
        limit = int(quota[2]) or None
        return RateLimits(tokens=limit) if "Tokens" in quota[1] else RateLimits(requests=limit)
    return RateLimits(
        number("x-ratelimit-limit-requests"),
        number("x-ratelimit-limit-tokens"),
        number("x-ratelimit-remaining-tokens", 0),
    )
