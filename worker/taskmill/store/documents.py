"""This module stores uploaded files, each once, and the collections that pin them."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, Protocol

from taskmill.store.connection import Connection
from taskmill.store.manifest import Manifest
from taskmill.store.migration import read_manifest
from taskmill.store.storage import Storage
from taskmill_config.errors import ServiceError

_FILES_AT_ONCE = 200
_BYTES_AT_ONCE = 8_000_000
_MANIFESTS_KEPT = 4
_SHARE = "return redis.call('EXISTS', KEYS[1]) == 1 and 1 + redis.call('SADD', KEYS[2], ARGV[1])"


class Contents(Protocol):
    """The files of a collection that is being uploaded, by their digests."""

    def size_of(self, digest: str) -> int: ...

    def read(self, digest: str) -> bytes | None:
        """Return a file, or None if it can no longer be had."""


def digest_of(manifest: Manifest) -> str:
    return hashlib.sha256(manifest.model_dump_json().encode()).hexdigest()


class Documents:
    def __init__(self, connection: Connection, storage: Storage) -> None:
        self._connection, self._storage = connection, storage
        self._redis, self._key = connection.redis, connection.key
        self._manifests = lru_cache(_MANIFESTS_KEPT)(self._manifest)

    def pin(
        self,
        manifest: Manifest,
        user: str,
        contents: Contents,
        report: Callable[[int, int], None] = lambda done, total: None,
    ) -> list[str]:
        """Keep a collection for `user`, upload what is missing, and return what couldn't be read.

        Pins are placed before the upload, so that another user's delete can't take part of it away.
        """
        digest = digest_of(manifest)
        key = self._key("collection", digest)
        pipeline = self._redis.pipeline()
        pipeline.sadd(f"{key}:users", user).hset(key, "manifest", manifest.model_dump_json())
        try:
            pipeline.execute()
            missing = list(self._claim(digest, list(dict.fromkeys(manifest.digests))))
            self._storage.require_room(sum(map(contents.size_of, missing)))
            return list(self._upload(missing, contents, report))
        except BaseException:
            self.unpin(digest, user)
            raise

    def share(self, digest: str, user: str) -> bool:
        """Keep a stored collection for one more user. Return False if it is gone."""
        key = self._key("collection", digest)
        return bool(self._redis.eval(_SHARE, 2, key, f"{key}:users", user))

    def unpin(self, digest: str, user: str) -> None:
        key = self._key("collection", digest)
        self._connection.run("unpin", [key], prefix=self._key(""), digest=digest, user=user)

    def manifest(self, digest: str) -> Manifest:
        exists = self._redis.hexists(self._key("collection", digest), "manifest")
        return self._manifests(digest) if exists else Manifest(documents=())

    def get(self, digests: Sequence[str], fields: Sequence[str]) -> Iterator[bytes | None]:
        """Yield a field of each document: its `data`, or what a worker derived from that."""
        for stored in self._each("HGET", digests, fields):
            yield None if stored is None else self._storage.unpacked(stored)

    def field(self, digest: str, field: str) -> bytes | None:
        return next(self.get([digest], [field]))

    def have(self, digests: Sequence[str], fields: Sequence[str]) -> list[bool]:
        return list(map(bool, self._each("HEXISTS", digests, fields)))

    def put(self, digest: str, fields: Mapping[str, bytes]) -> None:
        """Store what was derived from a document, all at once, unless it has been freed."""
        packed = self._storage.packed_for_documents(list(fields.values()))
        self._attach(digest, dict(zip(fields, packed, strict=True)))

    def _manifest(self, digest: str) -> Manifest:
        stored = self._redis.hget(self._key("collection", digest), "manifest")
        return read_manifest(stored) if stored else Manifest(documents=())

    def _each(self, command: str, digests: Sequence[str], fields: Sequence[str]) -> Iterator[Any]:
        for start in range(0, len(digests), _FILES_AT_ONCE):
            pipeline = self._redis.pipeline(transaction=False)
            some = slice(start, start + _FILES_AT_ONCE)
            for digest, field in zip(digests[some], fields[some], strict=True):
                pipeline.execute_command(command, self._key("document", digest), field)
            yield from pipeline.execute()

    def _claim(self, collection: str, digests: list[str]) -> Iterator[str]:
        """Pin the documents for a collection, and yield those that aren't stored."""
        for start in range(0, len(digests), _FILES_AT_ONCE):
            some = digests[start : start + _FILES_AT_ONCE]
            found = self._connection.run(
                "hold",
                [self._key("collection", collection)],
                prefix=self._key("document", ""),
                collection=collection,
                digests=some,
            )
            are_whole = self._storage.are_whole(found)
            yield from (digest for digest, whole in zip(some, are_whole, strict=True) if not whole)

    def _upload(
        self, digests: list[str], contents: Contents, report: Callable[[int, int], None]
    ) -> Iterator[str]:
        group: dict[str, bytes] = {}
        size = 0
        for done, digest in enumerate(digests, 1):
            if (data := contents.read(digest)) is None:
                yield digest
            else:
                group[digest], size = data, size + len(data)
            if size > _BYTES_AT_ONCE or len(group) == _FILES_AT_ONCE or done == len(digests):
                packed = self._storage.packed_for_documents(list(group.values()))
                for name, value in zip(group, packed, strict=True):
                    self._attach(name, {"data": value})
                group, size = {}, 0
                report(done, len(digests))

    def _attach(self, digest: str, fields: Mapping[str, tuple[bytes, str]]) -> None:
        keys = [self._key("document", digest), self._key("trash")]
        values = chain(*((field.encode(), value) for field, (value, _) in fields.items()))
        blobs = [name for _, name in fields.values() if name]
        if not self._connection.run("attach", keys, *values, blobs=blobs):
            raise ServiceError("A file took over an hour to be stored. Try again.")
