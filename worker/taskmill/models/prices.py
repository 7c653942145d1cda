"""This module reads a model's price from a server's listing, or from the offline price list."""

from collections.abc import Callable, Sequence
from typing import Any

from taskmill.store.records import Price

_SAMPLE_TOKENS = 1000
_DEAREST = 1000  # dollars a million tokens; a listing that says more is in some other unit
_LISTED_NAMES = {
    "input": "prompt",
    "output": "completion",
    "cache_read": "input_cache_read",
    "cache_write": "input_cache_write",
}


def from_listing(pricing: Any) -> Price | None:
    """Return the price in a `pricing` field of OpenRouter's form, or None if it has none.

    A rate that holds only at some times of day counts as if it always did, if it is higher.
    """
    try:
        overrides = [pricing | override for override in pricing.get("overrides") or ()]
        starts = [int(override.get("min_prompt_tokens") or 0) for override in overrides]
        timed = [override for override, start in zip(overrides, starts, strict=True) if not start]
        price = _dearest([pricing, *timed])
        if any(starts):
            step = min(filter(None, starts)), _dearest([pricing, *overrides])
            return price.model_copy(update={"step": step})
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        return None
    return price


def from_price_list(quote: Callable[..., Any]) -> Price | None:
    """Return the price that `quote` charges. It takes a usage, and gives genai-prices' answer."""
    from genai_prices.types import TieredPrices

    if (entry := quote()) is None:
        return None
    tiered = [rate for rate in vars(entry.model_price).values() if isinstance(rate, TieredPrices)]
    starts = [tier.start for rate in tiered for tier in rate.tiers if tier.price > rate.base]
    price = _at_size(quote, _SAMPLE_TOKENS)
    if not starts:
        return price
    return price.model_copy(update={"step": (min(starts), _at_size(quote, max(starts) + 1))})


def _at_size(quote: Callable[..., Any], size: int) -> Price:
    def rate(part: str, **usage: int) -> float:
        return float(getattr(quote(input_tokens=size, **usage), part) * 10**6 / size)

    return Price(
        input=rate("input_price"),
        output=rate("output_price", output_tokens=size),
        cache_read=rate("input_price", cache_read_tokens=size),
        cache_write=rate("input_price", cache_write_tokens=size),
    )


def _dearest(pricings: Sequence[dict[str, Any]]) -> Price:
    def rate(pricing: dict[str, Any], name: str) -> float:
        a_token = pricing[name] if name == "completion" else pricing.get(name) or pricing["prompt"]
        if not 0 <= (dollars := round(float(a_token) * 10**6, 9)) <= _DEAREST:
            raise ValueError  # OpenRouter gives -1 if the price depends on where a call is routed
        return dollars

    rates = {ours: max(rate(p, name) for p in pricings) for ours, name in _LISTED_NAMES.items()}
    return Price.model_validate(rates)
