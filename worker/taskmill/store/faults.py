"""This module turns Redis's errors into messages that say what is wrong and how to fix it."""

import redis
from redis.exceptions import (
    AskError,
    ClusterCrossSlotError,
    ClusterError,
    NoPermissionError,
    OutOfMemoryError,
    ReadOnlyError,
)

from taskmill_config.errors import ServiceError, SetupError, TaskmillError

_CLUSTER = ("CROSSSLOT", "CLUSTERDOWN", "MOVED", "same slot", "cluster is down", "Hash slot not")
_ACL = ("NOPERM", "ACL failure", "user executing the script")


class Unreachable(ServiceError):
    """Redis gave no answer."""


class Unwritable(ServiceError, SetupError):
    """Redis refuses writes until somebody makes room or makes it writable. Work waits for that."""


def is_full(error: Exception) -> bool:
    return isinstance(error, OutOfMemoryError) or "when used memory > 'maxmemory'" in str(error)


def explained(error: redis.RedisError, address: str, prefix: str) -> TaskmillError:
    said, it = str(error).rstrip(".")[:200], f"Redis at {address}"
    if isinstance(error, redis.AuthenticationError):
        mend = "Put a valid password in TASKMILL_REDIS_URL: redis://:PASSWORD@HOST:PORT."
        return SetupError(f"{it} refused access. {mend}")
    if not isinstance(error, redis.ResponseError):
        mend = "Start it, correct TASKMILL_REDIS_URL, or unset that to use a private Redis."
        return Unreachable(f"Can't reach {it} ({said}). {mend}")
    if isinstance(error, NoPermissionError) or any(words in said for words in _ACL):
        rules = f"~{prefix}:* ~rq:* +@all -@dangerous"
        return SetupError(f"{it} denies its user something ({said}). Give it the ACL: {rules}")
    if is_full(error):
        mend = "Make room with `taskmill delete` or `taskmill index remove`, or raise maxmemory."
        return Unwritable(f"{it} is full, as it has reached maxmemory. {mend}")
    if isinstance(error, ReadOnlyError) or "READONLY" in said:
        mend = "After a failover, try again shortly; otherwise give the primary's address."
        return Unwritable(f"{it} is a read-only replica. {mend}")
    if "MISCONF" in said:
        return Unwritable(f"{it} can't write to its disk ({said}). Free some space there.")
    return _misdirected(error, it) or SetupError(f"{it} refused a command: {said}. See its log.")


def _misdirected(error: redis.ResponseError, it: str) -> SetupError | None:
    kinds = (ClusterError, AskError, ClusterCrossSlotError)
    if isinstance(error, kinds) or any(words in str(error) for words in _CLUSTER):
        mend = "Use a single Redis, which may have replicas and Sentinel."
        return SetupError(f"{it} is a cluster, which Taskmill can't use. {mend}")
    if "unknown command" in str(error):
        mend = "If it is a Sentinel, write redis+sentinel://HOST:26379/SERVICE."
        return SetupError(f"{it} lacks a command ({str(error)[:60]}). {mend}")
    return None
