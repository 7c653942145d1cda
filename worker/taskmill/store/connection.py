"""A connection to Redis, the names of Taskmill's keys, and its Lua scripts."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any

import redis
from redis.backoff import AbstractBackoff
from redis.retry import Retry

from taskmill.store.records import FORMAT
from taskmill_config.errors import ServiceError, SetupError, UsageError
from taskmill_config.urls import without_credentials

Command = tuple[str | int | float, ...]

_CONNECT_TIMEOUT_S = 3
_READ_TIMEOUT_S = 30
_OLDEST_SERVER = (6, 2)


class _Patience(AbstractBackoff):
    def __init__(self, on_outage: Callable[[int], None]) -> None:
        self._on_outage = on_outage

    def __deepcopy__(self, _: object) -> "_Patience":
        return self  # redis-py copies its retry policy for each connection

    def compute(self, failures: int) -> float:
        self._on_outage(failures)
        return min(0.1 * failures, 1.0)


class Connection:
    """With `on_outage`, commands wait for Redis to return, and call it after each failed try.

    A command may then be sent twice, so every script is safe to repeat.
    """

    def __init__(
        self, url: str, prefix: str, on_outage: Callable[[int], None] | None = None
    ) -> None:
        self.url, self.prefix = url, prefix
        self.address = without_credentials(url)
        options: dict[str, Any] = {"retry": Retry(_Patience(on_outage), -1)} if on_outage else {}
        try:
            self.redis: Any = redis.Redis.from_url(
                url,
                socket_connect_timeout=_CONNECT_TIMEOUT_S,
                socket_timeout=_READ_TIMEOUT_S,
                max_connections=10_000,
                protocol=2,
                **options,
            )
        except ValueError:
            form = "redis://:PASSWORD@HOST:6379/0, with special characters percent-encoded"
            raise UsageError(f"TASKMILL_REDIS_URL can't be read. Write it as {form}.") from None

    def key(self, *parts: str) -> str:
        return ":".join((self.prefix, *parts))

    def run(self, script: str, keys: list[str], *raw: bytes, **arguments: object) -> Any:
        """Run a script. Its arguments arrive as the table `arg`."""
        payload = json.dumps({k: v for k, v in arguments.items() if v is not None})
        return self.redis.register_script(_source(script))(keys, [payload, *raw])

    def check(self) -> None:
        """Make sure that the server answers, and that its data is in a format we know."""
        quick = redis.Redis.from_url(self.url, socket_timeout=_CONNECT_TIMEOUT_S, protocol=2)
        with self.explained(), quick:
            stored: Any = quick.get(self.key("format"))
            if stored is None:
                self._require_version(quick.info("server"))
                quick.set(self.key("format"), FORMAT, nx=True)
            elif stored.isdigit() and int(stored) < FORMAT:
                # Every older format is read as it is. Older code would fail on what is now added.
                quick.set(self.key("format"), FORMAT)
        if stored is not None and (not stored.isdigit() or int(stored) > FORMAT):
            raise SetupError(
                f"The data at {self.address} is in format {stored.decode(errors='replace')[:20]}, "
                f"and this Taskmill reads up to format {FORMAT}. Upgrade Taskmill, or set another "
                "TASKMILL_KEY_PREFIX. Nothing was changed."
            )

    def _require_version(self, info: Any) -> None:
        version = str(info["redis_version"])
        if tuple(map(int, version.split(".")[:2])) < _OLDEST_SERVER:
            raise SetupError(f"Redis at {self.address} is version {version}. Use 6.2 or later.")

    def risks(self) -> list[str]:
        """The ways in which this server's configuration could lose data."""
        info = self.redis.info()
        found = []
        if not info.get("aof_enabled"):
            found.append(
                "it keeps no append-only file, so a restart loses work; set appendonly yes"
            )
        if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
            found.append("it evicts keys when it is full; set maxmemory-policy noeviction")
        return found

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the client library's errors into ours."""
        try:
            yield
        except (redis.AuthenticationError, redis.exceptions.NoPermissionError):
            mend = "Put a valid password in TASKMILL_REDIS_URL: redis://:PASSWORD@HOST:PORT."
            raise SetupError(f"Redis at {self.address} refused access. {mend}") from None
        except (redis.ConnectionError, redis.TimeoutError, redis.InvalidResponse) as error:
            mend = "Start it, correct TASKMILL_REDIS_URL, or unset that to use a private Redis."
            said = str(error).rstrip(".")[:200]
            raise ServiceError(f"Can't reach Redis at {self.address} ({said}). {mend}") from None
        except redis.ResponseError as error:
            mend = "Check its free memory and disk, and that it isn't a read-only replica."
            raise SetupError(f"Redis at {self.address} refused a command: {error} {mend}") from None


def milliseconds(time: tuple[int, int]) -> int:
    """From the reply to TIME."""
    return time[0] * 1000 + time[1] // 1000


def decoded(fields: dict[bytes, bytes]) -> dict[str, str]:
    return {name.decode(): value.decode() for name, value in fields.items()}


@cache
def _source(name: str) -> str:
    folder = files(__package__) / "scripts"
    return (folder / "prelude.lua").read_text() + (folder / f"{name}.lua").read_text()
