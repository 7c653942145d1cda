"""This module shares a web cache, turns at each provider and the known URLs among workers."""

import hashlib
import json
import math
from collections.abc import Iterable, Sequence

from taskmill.store.connection import Connection


class WebStore:
    def __init__(self, connection: Connection, user: str | None = None) -> None:
        """Open the store for the objective `user`. Deleting that removes what it cached or read."""
        self._connection, self._user = connection, user
        self._redis, self._key = connection.redis, connection.key

    def cached(self, name: Sequence[object]) -> bytes | None:
        value: bytes | None = self._redis.get(self._key("web", "cache", _digest(name)))
        if value:
            self._note_use(name)
        return value

    def cache(self, name: Sequence[object], value: bytes, seconds: float) -> None:
        self._redis.set(self._key("web", "cache", _digest(name)), value, px=_ms(seconds))
        self._note_use(name)

    def forget(self, objective_id: str) -> None:
        """Remove from the cache the pages and results that an objective used."""
        used = self._key("cached", objective_id)
        names = [self._key("web", "cache", name.decode()) for name in self._redis.smembers(used)]
        self._redis.unlink(used, *names)

    def take_turn(self, provider: str, interval_s: float, longest_s: float) -> float:
        """Book a turn at a provider, and return the seconds until it.

        If that is more than `longest_s`, no turn was booked.
        """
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

    def _note_use(self, name: Sequence[object]) -> None:
        if self._user:
            keys = [self._key("objective", self._user), self._key("cached", self._user)]
            self._connection.run("allow", keys, urls=[_digest(name)])
            if not self._redis.exists(keys[0]):  # it was deleted while the page was being read
                self._redis.unlink(self._key("web", "cache", _digest(name)))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def _ms(seconds: float) -> int:
    return math.ceil(seconds * 1000)
