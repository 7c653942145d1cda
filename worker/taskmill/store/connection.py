"""This module holds the connection to Redis, names Taskmill's keys, and runs its Lua scripts."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.resources import files
from typing import Any

import redis
from redis.backoff import AbstractBackoff
from redis.exceptions import OutOfMemoryError, ReadOnlyError
from redis.retry import Retry

from taskmill.store import faults
from taskmill.store.clients import CONNECT_TIMEOUT_S, client_for
from taskmill.store.liveness import Liveness
from taskmill.store.records import FORMAT
from taskmill_config.errors import SetupError
from taskmill_config.urls import without_credentials

Command = tuple[str | int | float, ...]

_READ_TIMEOUT_S = 30
_OLDEST_SERVER = (6, 2)
_LONGEST_REWRITE_S = 60
_NEARLY_FULL = 0.9
_SHARED_CODE = {"begin": ("rates", "turns"), "learn": ("rates",)}  # beside the prelude
_PASSING = (redis.ConnectionError, redis.TimeoutError, TimeoutError, ReadOnlyError)
_EXPLAINED = (redis.ConnectionError, redis.TimeoutError, redis.InvalidResponse, redis.ResponseError)


class _Patience(AbstractBackoff):
    def __init__(self, on_outage: Callable[[int], None]) -> None:
        self._on_outage = on_outage

    def __deepcopy__(self, _: object) -> "_Patience":
        return self  # redis-py copies its retry policy for each connection

    def compute(self, failures: int) -> float:
        self._on_outage(failures)
        return min(0.1 * failures, 1.0)


class Connection:
    """A connection to Redis that can wait out an outage.

    With `on_outage`, commands wait for Redis to return, and call it after each failed try. A
    command may then be sent twice, so every script is safe to repeat.
    """

    def __init__(
        self,
        url: str,
        prefix: str,
        on_outage: Callable[[int], None] | None = None,
        contact: Liveness | None = None,
    ) -> None:
        self.url, self.prefix, self._contact = url, prefix, contact
        self.address = without_credentials(url)
        retry = Retry(_Patience(on_outage), -1, _PASSING) if on_outage else None
        self.redis = client_for(url, _READ_TIMEOUT_S, retry)
        self._scripts: dict[str, Any] = {}

    def key(self, *parts: str) -> str:
        return ":".join((self.prefix, *parts))

    def run(self, script: str, keys: list[str], *raw: bytes, **arguments: object) -> Any:
        """Run a Lua script, which receives the keyword arguments as the table `arg`."""
        payload = json.dumps({k: v for k, v in arguments.items() if v is not None})
        if script not in self._scripts:
            self._scripts[script] = self.redis.register_script(_source(script))
        return self._scripts[script](keys, [payload, *raw])

    def is_steady(self) -> bool:
        """Return whether contact with Redis has been steady enough to take another worker for dead.

        It is False just after an outage, when a worker that seems gone may not have got through
        yet.
        """
        return self._contact is None or self._contact.is_steady()

    def check(self) -> None:
        """Make sure that the server answers, and that its data is in a format we know."""
        with self.explained(), client_for(self.url, CONNECT_TIMEOUT_S) as quick:
            # One of RQ's keys is read too, so that a cluster or a narrow ACL is refused at once.
            stored, _ = quick.mget(self.key("format"), "rq:probe")
            # Such a Redis can still be read and emptied.
            with suppress(OutOfMemoryError, ReadOnlyError):
                if stored is None:
                    self._require_version(_info(quick, "server"))
                    quick.set(self.key("format"), FORMAT, nx=True)
                elif stored.isdigit() and int(stored) < FORMAT:
                    # An older format is read as it is. The number is raised because older code
                    # would fail on what this code adds.
                    quick.set(self.key("format"), FORMAT)
        if stored is not None and (not stored.isdigit() or int(stored) > FORMAT):
            raise SetupError(
                f"The data at {self.address} is in format {stored.decode(errors='replace')[:20]}, "
                f"and this Taskmill reads up to format {FORMAT}. Upgrade Taskmill, or set another "
                "TASKMILL_KEY_PREFIX. Nothing was changed."
            )

    def _require_version(self, info: Any) -> None:
        version = str(info.get("redis_version", ""))
        if version and tuple(map(int, version.split(".")[:2])) < _OLDEST_SERVER:
            raise SetupError(f"Redis at {self.address} is version {version}. Use 6.2 or later.")

    def risks(self) -> list[str]:
        """Return the ways in which this server's configuration could lose data."""
        info, found = self.info(), []
        if not info:
            return ["it denies INFO, so check yourself that it is persistent and doesn't evict"]
        if info["used_memory"] > _NEARLY_FULL * (info.get("maxmemory") or float("inf")):
            found.append("it is nearly full; delete old objectives, or raise maxmemory")
        if not info.get("aof_enabled"):
            found.append(
                "it keeps no append-only file, so a restart loses work; set appendonly yes"
            )
        if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
            found.append("it evicts keys when it is full; set maxmemory-policy noeviction")
        return found

    def info(self) -> dict[str, Any]:
        return _info(self.redis)

    def require_writable(self) -> None:
        self.redis.set(self.key("probe"), 1, px=1)

    def rewrite_history(self) -> None:
        """Have the append-only file written afresh, so that it holds nothing that was deleted."""
        self._await_rewrite()  # a rewrite already under way may hold deleted data
        with suppress(redis.ResponseError):  # another command has just started one
            self.redis.bgrewriteaof()
        self._await_rewrite()

    def _await_rewrite(self) -> None:
        deadline = time.monotonic() + _LONGEST_REWRITE_S
        while time.monotonic() < deadline:
            info = _info(self.redis, "persistence")
            if not (info.get("aof_rewrite_in_progress") or info.get("aof_rewrite_scheduled")):
                return
            time.sleep(0.02)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the client library's errors into ours."""
        try:
            yield
        except _EXPLAINED as error:
            if isinstance(error, ReadOnlyError):  # the address may now mean another server
                self.redis.connection_pool.disconnect(inuse_connections=False)
            raise faults.explained(error, self.address, self.prefix) from None


def _info(client: Any, *sections: str) -> dict[str, Any]:
    """Return the reply to INFO, or an empty dict if an ACL or a managed service denies it."""
    try:
        return dict(client.info(*sections))
    except redis.ResponseError:
        return {}


def milliseconds(time: tuple[int, int]) -> int:
    """Convert the reply to Redis's TIME command to milliseconds."""
    return time[0] * 1000 + time[1] // 1000


def decoded(fields: dict[bytes, bytes]) -> dict[str, str]:
    return {name.decode(): value.decode() for name, value in fields.items()}


@cache
def _source(name: str) -> str:
    folder = files(__package__) / "scripts"
    parts = ("prelude", *_SHARED_CODE.get(name, ()), name)
    return "".join((folder / f"{part}.lua").read_text() for part in parts)
