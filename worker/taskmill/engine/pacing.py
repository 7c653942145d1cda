"""This module keeps a step's calls to one model within the pace that all workers share."""

from collections.abc import Sequence

from taskmill.engine.resources import Resources
from taskmill.store.pace import Demand, RateLimits
from taskmill.store.records import ModelRef
from taskmill.store.steps import Begun
from taskmill_config.errors import Throttled
from taskmill_planner.types import Limits, Tokens

_SHARE_FOR_ONE_CALL = 0.9  # of the tokens of a minute
_LEAST_WINDOW_TOKENS = 2048


class Pacing:
    def __init__(self, resources: Resources, model: ModelRef) -> None:
        self._pace, self._settings, self._model = resources.store.pace, resources.settings, model

    @property
    def limits(self) -> RateLimits:
        """The limits that the settings give, or that the provider has stated if those are lower."""
        stated, settings = self._pace.limits(self._model.name), self._settings
        return RateLimits(
            requests=_lesser(stated.requests, settings.requests_per_minute),
            tokens=_lesser(stated.tokens, settings.tokens_per_minute),
        )

    @property
    def has_room(self) -> bool:
        """Whether the provider would take more calls at once.

        A server that has no price and states no limit may be one that takes a call at a time.
        """
        is_a_provider = self._model.price or self.limits != RateLimits()
        return bool(is_a_provider) and not self._pace.has_a_line(self._model.name)

    def within_a_minute(self, limits: Limits) -> Limits:
        """Return limits whose window is no larger than what the provider takes in a minute."""
        if not (tokens := self.limits.tokens):
            return limits
        window = max(_LEAST_WINDOW_TOKENS, int(tokens * _SHARE_FOR_ONE_CALL))
        return limits.model_copy(update={"window_tokens": min(limits.window_tokens, window)})

    def demand(self, likely: Sequence[Tokens]) -> Demand:
        price = self._model.price
        return Demand(
            model=self._model.name,
            tokens=sum(tokens.input + tokens.output for tokens in likely),
            nanodollars=sum(map(price.nanodollars, likely)) if price else 0,
            requests=len(likely),
            requests_per_minute=self._settings.requests_per_minute,
            tokens_per_minute=self._settings.tokens_per_minute,
        )

    def is_modest(self, demand: Demand) -> bool:
        """Return whether calls that begin together would take at most half of a minute's limits."""
        limits = self.limits
        pairs = ((demand.tokens, limits.tokens), (demand.requests, limits.requests))
        return all(limit is None or 2 * wanted <= limit for wanted, limit in pairs)

    def answered(self, begun: Begun, tokens: Tokens | None, heard: Sequence[RateLimits]) -> None:
        said = heard[-1] if heard else RateLimits()
        count = None
        if tokens and not tokens.estimated:
            fresh = tokens.input - tokens.cache_read
            count = tokens.input + tokens.output if said.counts_output else fresh
        self._pace.answered(self._model.name, begun.call, count, said)

    def refused(self, begun: Begun, refusal: Throttled, heard: Sequence[RateLimits]) -> float:
        """Hold back all calls after a refusal, and return how long the refusals will have lasted.

        That is the seconds from the first refusal in a row to the end of this wait.
        """
        said = heard[-1] if heard else RateLimits()
        return self._pace.refused(self._model.name, begun.call, refusal.retry_after_s, said)


def _lesser(*limits: int | None) -> int | None:
    return min(filter(None, limits), default=None)
