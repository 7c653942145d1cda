"""This module shares what a provider has said of its rate limits among all workers.

A call waits for its turn as it begins, in `scripts/begin.lua`.
"""

from typing import NamedTuple

from taskmill.store.connection import Connection

MINUTE_MS = 61_000  # a second over, as requests reach the server a little after they begin


class Demand(NamedTuple):
    """What some calls to a model are likely to take, and the limits that the settings give."""

    model: str
    tokens: int
    nanodollars: int
    requests: int = 1
    requests_per_minute: int | None = None
    tokens_per_minute: int | None = None


class RateLimits(NamedTuple):
    """A provider's limits for one minute, and what is left of them. What it didn't say is None."""

    requests: int | None = None
    tokens: int | None = None
    tokens_left: int | None = None
    counts_output: bool = True  # whether output counts against the limit on tokens


class Pace:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._redis, self._key = connection, connection.redis, connection.key

    def limits(self, model: str) -> RateLimits:
        stored = self._redis.hmget(self._key("pace", model, "state"), "requests", "tokens")
        requests, tokens = (int(limit) if limit else None for limit in stored)
        return RateLimits(requests, tokens)

    def has_a_line(self, model: str) -> bool:
        """Return whether any call is waiting for its turn."""
        return bool(self._redis.exists(self._key("pace", model, "line")))

    def answered(self, model: str, call: str, tokens: int | None, said: RateLimits) -> None:
        """Note that a call got a reply. With `tokens`, those replace what it was likely to take."""
        self._learn(model, call, said, tokens=tokens)

    def refused(self, model: str, call: str, wait_s: float | None, said: RateLimits) -> float:
        """Hold back all calls to a model after a refusal.

        Return the seconds from the first refusal in a row to the end of this wait.
        """
        wait_ms = int((wait_s or 0) * 1000)
        return int(self._learn(model, call, said, tokens=0, refused=True, wait_ms=wait_ms)) / 1000

    def release(self, model: str) -> bool:
        """End the wait that a refusal began, so that one call tries. False if there is none."""
        state = self._key("pace", model, "state")
        is_refused = bool(self._redis.hexists(state, "failing_since"))
        return is_refused and bool(self._redis.hdel(state, "held_until"))

    def _learn(self, model: str, call: str, said: RateLimits, **outcome: object) -> int:
        stated = {f"stated_{name}": value for name, value in said._asdict().items()}
        keys = [self._key("pace", model)]
        return int(
            self._connection.run("learn", keys, call=call, minute_ms=MINUTE_MS, **stated, **outcome)
        )
