"""What workers share about the web: a cache, turns at each provider, and the URLs given so far."""

import hashlib
import json
import math
from collections.abc import Iterable, Sequence

from taskmill.store.connection import Connection


class WebStore:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._redis, self._key = connection.redis, connection.key

    def cached(self, name: Sequence[object]) -> bytes | None:
        value: bytes | None = self._redis.get(self._key("web", "cache", _digest(name)))
        return value

    def cache(self, name: Sequence[object], value: bytes, seconds: float) -> None:
        self._redis.set(self._key("web", "cache", _digest(name)), value, px=_ms(seconds))

    def take_turn(self, provider: str, interval_s: float, longest_s: float) -> float:
        """Seconds until the caller's turn. If that is over `longest_s`, no turn was booked."""
        keys = [self._key("web", "turn", provider)]
        times = {"interval_ms": _ms(interval_s), "longest_ms": math.floor(longest_s * 1000)}
        return int(self._connection.run("pace", keys, **times)) / 1000

    def rest(self, provider: str, seconds: float) -> None:
        self._connection.run("rest", [self._key("web", "turn", provider)], ms=_ms(seconds))

    def allow(self, objective_id: str, urls: Iterable[str]) -> None:
        keys = [self._key("objective", objective_id), self._key("urls", objective_id)]
        self._connection.run("allow", keys, urls=[_digest(url) for url in urls])

    def allows(self, objective_id: str, url: str) -> bool:
        return bool(self._redis.sismember(self._key("urls", objective_id), _digest(url)))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def _ms(seconds: float) -> int:
    return math.ceil(seconds * 1000)
