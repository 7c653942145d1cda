"""Uploaded files, stored once by content, and the collections that pin them."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from itertools import chain

from taskmill.store.connection import Connection
from taskmill.store.migration import read_manifest
from taskmill.store.records import Manifest

_UPLOAD_BATCH_BYTES = 8_000_000
_SHARE = "return redis.call('EXISTS', KEYS[1]) == 1 and 1 + redis.call('SADD', KEYS[2], ARGV[1])"
_PUT = "if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('HSET', KEYS[1], unpack(ARGV)) end"
_UPLOAD = (
    "if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('HSET', KEYS[2], 'data', ARGV[1]) end"
)


def digest_of(manifest: Manifest) -> str:
    return hashlib.sha256(manifest.model_dump_json().encode()).hexdigest()


class Documents:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._redis, self._key = connection.redis, connection.key

    def pin(self, manifest: Manifest, user: str, read: Callable[[str], bytes]) -> str:
        """Keep a collection for `user`, uploading what is missing. Returns its digest.

        Pins are placed before the upload, so that another user's delete can't take part of it away.
        """
        stored, digest = manifest.model_dump_json(), digest_of(manifest)
        key = self._key("collection", digest)
        pipeline = self._redis.pipeline()
        pipeline.sadd(f"{key}:users", user).hset(key, "manifest", stored).hexists(key, "whole")
        try:
            if not pipeline.execute()[-1]:
                self._upload(digest, list(dict.fromkeys(manifest.digests)), read)
                self._redis.eval(_PUT, 1, key, "whole", 1)
        except BaseException:
            self.unpin(digest, user)
            raise
        return digest

    def share(self, digest: str, user: str) -> bool:
        """Keep a stored collection for one more user. False if it is gone."""
        key = self._key("collection", digest)
        return bool(self._redis.eval(_SHARE, 2, key, f"{key}:users", user))

    def unpin(self, digest: str, user: str) -> None:
        key = self._key("collection", digest)
        self._connection.run("unpin", [key], prefix=self._key(""), digest=digest, user=user)

    def manifest(self, digest: str) -> Manifest:
        stored = self._redis.hget(self._key("collection", digest), "manifest")
        return read_manifest(stored) if stored else Manifest(documents=())

    def get(self, digests: Sequence[str], fields: Sequence[str]) -> list[bytes | None]:
        """Return a field of each document: its `data`, or what a worker derived from that."""
        pipeline = self._redis.pipeline(transaction=False)
        for digest, field in zip(digests, fields, strict=True):
            pipeline.hget(self._key("document", digest), field)
        return list(pipeline.execute())

    def put(self, digest: str, fields: Mapping[str, bytes]) -> None:
        """Store what was derived from a document, all at once, unless it has been freed."""
        self._redis.eval(_PUT, 1, self._key("document", digest), *chain(*fields.items()))

    def _upload(self, collection: str, digests: list[str], read: Callable[[str], bytes]) -> None:
        """Upload what is missing. Data that arrives for a freed collection is dropped."""
        pipeline, owner = (
            self._redis.pipeline(transaction=False),
            self._key("collection", collection),
        )
        for digest in digests:
            key = self._key("document", digest)
            pipeline.eval(_SHARE, 2, owner, f"{key}:users", collection).hexists(key, "data")
        size = 0
        for digest, present in zip(digests, pipeline.execute()[1::2], strict=True):
            if not present:
                key, data = self._key("document", digest), read(digest)
                pipeline.eval(_UPLOAD, 2, f"{key}:users", key, data)
                size += len(data)
            if size > _UPLOAD_BATCH_BYTES:
                pipeline.execute()
                size = 0
        pipeline.execute()
