"""This module moves large values out of Redis and into the blob store, if there is one.

A blob is always written before the commit that names it. An objective's blobs are in a folder of
its own, and go with it. A document's blobs are listed as trash until its record names them.
"""

import hashlib
import os
import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from taskmill.store.connection import Connection, decoded, milliseconds
from taskmill_config.errors import ServiceError, SetupError, UsageError
from taskmill_config.settings import Settings

if TYPE_CHECKING:
    from taskmill.blobs.bucket import Bucket

LARGEST_IN_REDIS = 600  # bytes; a reference to a smaller value would save little
GRACE_S = 3600  # how long a blob may wait for the commit that names it
_REFERENCE = b"\0blob:"
_LITERAL = _REFERENCE + b"="  # stands before a value that starts as a reference does
_NAMES_REMEMBERED = 2048
_AT_ONCE = 1000
_ROOM_A_BYTE = 2  # for a file, and for the text and the journal that come of it


class Storage:
    def __init__(self, connection: Connection, settings: Settings) -> None:
        self._connection, self._redis, self._key = connection, connection.redis, connection.key
        self._private = None if settings.redis_url else str(settings.home / "blobs")
        self._address = settings.storage
        self._bucket: Bucket | None = None
        self._root = ""  # so that two deployments can share an address
        self._has_looked = False
        self._out_of_reach = ""  # why this process can't use the storage that Redis names
        self._lock = threading.Lock()
        self._written: dict[str, None] = {}

    @property
    def bucket(self) -> "Bucket | None":
        """The blob store, or None if all that this process stores stays in Redis."""
        with self._lock:
            if not self._has_looked:
                self._bucket, self._has_looked = self._connect(), True
        return self._bucket

    def put(self, objective_id: str, data: bytes, *, is_paid_for: bool = False) -> str:
        """Write a blob for an objective and return its name, or "" if it is to stay in Redis.

        What has been paid for also stays there while the blob store is away or full.
        """
        if len(data) <= LARGEST_IN_REDIS:
            return ""
        name = f"objectives/{objective_id}/{hashlib.sha256(data).hexdigest()[:32]}"
        try:
            if (bucket := self.bucket) is None:
                return ""
            if name not in self._written:
                bucket.put(f"{self._root}/{name}", data)
        except (ServiceError, SetupError):
            if is_paid_for:
                return ""
            raise
        if len(self._written) >= _NAMES_REMEMBERED:
            self._written = {}
        self._written[name] = None
        return name

    def get(self, name: str) -> bytes:
        return self._required().get(f"{self._root}/{name}")

    def packed(self, objective_id: str, data: bytes, *, is_paid_for: bool = False) -> bytes:
        """Return what Redis is to hold for one of an objective's values."""
        name = self.put(objective_id, data, is_paid_for=is_paid_for)
        return _REFERENCE + name.encode() if name else _literal(data)

    def packed_for_documents(self, values: Sequence[bytes]) -> list[tuple[bytes, str]]:
        """Return what Redis is to hold for each value, and the name of its blob if it has one."""
        bucket = self.bucket
        names = [
            f"documents/{secrets.token_hex(1)}/{secrets.token_hex(8)}"
            if bucket and len(value) > LARGEST_IN_REDIS
            else ""
            for value in values
        ]
        pairs = list(zip(values, names, strict=True))
        if bucket and any(names):
            due_ms = milliseconds(self._redis.time()) + GRACE_S * 1000
            self._redis.zadd(self._key("trash"), dict.fromkeys(filter(None, names), due_ms))
            large = ((f"{self._root}/{name}", value) for value, name in pairs if name)
            bucket.each(lambda blob: bucket.put(*blob), large)
        return [(_REFERENCE + name.encode() if name else _literal(v), name) for v, name in pairs]

    def unpacked(self, stored: bytes) -> bytes:
        name = _blob_in(stored)
        return self.get(name) if name else stored.removeprefix(_LITERAL)

    def all_unpacked(self, stored: Sequence[bytes]) -> list[bytes]:
        if not any(map(_blob_in, stored)):
            return list(map(self.unpacked, stored))
        return self._required().each(self.unpacked, stored)

    def are_whole(self, stored: Sequence[bytes | None]) -> list[bool]:
        """Return whether each value is there, and so is the blob that it names."""

        def is_whole(value: bytes | None) -> bool:
            name = _blob_in(value or b"")
            return bucket.has(f"{self._root}/{name}") if name and bucket else value is not None

        bucket = self.bucket
        return bucket.each(is_whole, stored) if bucket else list(map(is_whole, stored))

    def require_room(self, size: int) -> None:
        """Refuse files of this size if the place where they would be kept can't hold them."""
        if bucket := self.bucket:
            free, where, mend = bucket.free_bytes(), bucket.address, "Free some space there"
        else:
            info, where = self._connection.info(), "Redis"
            most = info.get("maxmemory") or info.get("total_system_memory")
            free = most - info["used_memory"] if most else None
            mend = "Set TASKMILL_STORAGE to a folder or a bucket, raise maxmemory"
        if free is not None and size * _ROOM_A_BYTE > max(free, 10**6):
            raise UsageError(
                f"The documents need about {size * _ROOM_A_BYTE / 10**6:,.0f} MB, and {where} has "
                f"room for {max(0, free) / 10**6:,.0f}. {mend}, or give fewer of them."
            )

    def discard(self, objective_id: str) -> None:
        """Put an objective's blobs in the trash."""
        if self._redis.exists(self._key("storage")):
            self._connection.run(
                "discard", [self._key("trash")], name=f"objectives/{objective_id}/"
            )

    def empty_trash(self) -> None:
        trash, now_ms = self._key("trash"), milliseconds(self._redis.time())
        while due := self._redis.zrangebyscore(trash, "-inf", now_ms, 0, _AT_ONCE):
            bucket = self._required()
            names = [f"{self._root}/{name.decode()}" for name in due]
            for folder in (name for name in names if name.endswith("/")):
                bucket.empty(folder)
            bucket.delete([name for name in names if not name.endswith("/")])
            self._redis.zrem(trash, *due)

    def discard_orphans(self) -> None:
        """Discard the blobs of deleted objectives, which a step wrote just before it died."""
        if (bucket := self.bucket) is None:
            return
        for folder in bucket.folders_in(f"{self._root}/objectives"):
            objective_id = folder.rpartition("/")[2]
            is_gone = not self._redis.exists(self._key("objective", objective_id))
            if is_gone and bucket.last_written(folder) < time.time() - GRACE_S:
                self.discard(objective_id)

    def probe(self) -> None:
        """Make sure that a blob can be written, read and deleted."""
        if self.bucket or self._out_of_reach:
            bucket = self._required()
            name = f"{self._root}/probe-{secrets.token_hex(4)}"
            bucket.put(name, b"probe")
            bucket.get(name)
            bucket.delete([name])

    def _required(self) -> "Bucket":
        if self.bucket is None:  # another process has begun to use one since this one looked
            self._has_looked = False
        if (bucket := self.bucket) is None:
            lost = "Redis names a blob, but no storage. Restore its key `storage`."
            raise SetupError(self._out_of_reach or lost)
        return bucket

    def _connect(self) -> "Bucket | None":
        """Open the store that this Redis uses. The first process that has one decides which."""
        known = decoded(self._redis.hgetall(self._key("storage")))
        if not (address := self._address or self._private or known.get("address")):
            return None
        if known and not self._address and not self._is_private(known):
            address = known["address"]
            if "://" not in address and not os.access(f"{address}/{known['root']}", os.W_OK):
                self._out_of_reach = _elsewhere(address, address)
                return None
        from taskmill.blobs.bucket import Bucket

        bucket = Bucket(address)
        self._root = known.get("root") or self._adopt(bucket)
        if not bucket.has(f"{self._root}/taskmill"):
            if address != self._private:
                raise SetupError(_elsewhere(known.get("address", "another storage"), address))
            bucket.put(f"{self._root}/taskmill", b"")  # so that only what was lost is missing
        return bucket

    def _is_private(self, known: dict[str, str]) -> bool:
        return bool(self._private and known.get("private"))

    def _adopt(self, bucket: "Bucket") -> str:
        root = secrets.token_hex(6)
        bucket.put(f"{root}/taskmill", b"")
        stored = self._connection.run(
            "adopt",
            [self._key("storage")],
            root=root,
            address=bucket.address,
            private="yes" if bucket.address == self._private else "",
        )
        if stored.decode() != root:
            with suppress(ServiceError):
                bucket.empty(root)
        return str(stored.decode())


def _elsewhere(recorded: str, own: str) -> str:
    return (
        f"This Redis keeps its files in {recorded}, and {own} on this machine doesn't hold them. "
        "Set TASKMILL_STORAGE to a place that all commands and workers share, with those files."
    )


def _literal(data: bytes) -> bytes:
    return _LITERAL + data if data.startswith(_REFERENCE) else data


def _blob_in(stored: bytes) -> str:
    is_a_reference = stored.startswith(_REFERENCE) and not stored.startswith(_LITERAL)
    return stored.removeprefix(_REFERENCE).decode() if is_a_reference else ""
