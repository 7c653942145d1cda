"""This module makes a Redis client for a URL, of either one server or a Sentinel primary."""

from typing import Any
from urllib.parse import urlsplit

import redis
from redis.connection import parse_url
from redis.retry import Retry

from taskmill_config.errors import UsageError

_SENTINEL = "+sentinel"
_SENTINEL_PORT = 26379
CONNECT_TIMEOUT_S = 3


def client_for(url: str, read_timeout_s: float, retry: Retry | None = None) -> Any:
    options: dict[str, Any] = {
        "socket_connect_timeout": CONNECT_TIMEOUT_S,
        "socket_timeout": read_timeout_s,
        "max_connections": 10_000,
        "protocol": 2,
    } | ({"retry": retry} if retry else {})
    has_sentinels = url.partition("://")[0].endswith(_SENTINEL)
    try:
        return _primary(url, options) if has_sentinels else redis.Redis.from_url(url, **options)
    except ValueError:
        form = "redis://:PASSWORD@HOST:6379/0"
        form = "redis+sentinel://:PASSWORD@HOST,HOST:26379/SERVICE/0" if has_sentinels else form
        mend = f"Write it as {form}, with special characters percent-encoded."
        raise UsageError(f"TASKMILL_REDIS_URL can't be read. {mend}") from None


def _primary(url: str, options: dict[str, Any]) -> Any:
    parts = urlsplit(url)
    credentials, at, hosts = parts.netloc.rpartition("@")
    service, _, database = parts.path.strip("/").partition("/")
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    if not (service and all(address.hostname for address in addresses)):
        raise ValueError("It names no service, or no host.")
    given: dict[str, Any] = dict(parse_url(f"redis://{credentials}{at}/{database}?{parts.query}"))  # type: ignore[no-untyped-call]
    tls = {name: value for name, value in given.items() if name.startswith("ssl_")}
    tls |= {"ssl": True} if parts.scheme.startswith("rediss") else {}
    own = {name: given.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    quick = {"socket_timeout": CONNECT_TIMEOUT_S, "protocol": 2, "retry": None}
    sentinels: Any = redis.Sentinel(
        [(str(address.hostname), address.port or _SENTINEL_PORT) for address in addresses],
        sentinel_kwargs=own | tls | quick | {"socket_connect_timeout": CONNECT_TIMEOUT_S},
    )
    return sentinels.master_for(service, **given | tls | options)
