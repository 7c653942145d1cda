"""Names for collections. A name keeps its collection alive, as an objective does."""

from collections.abc import Callable

from taskmill.store.connection import Connection
from taskmill.store.documents import Documents
from taskmill.store.records import IndexRef, Manifest
from taskmill_config.errors import UsageError


class Indexes:
    def __init__(self, connection: Connection, documents: Documents) -> None:
        self._redis, self._key, self._documents = connection.redis, connection.key, documents

    def all(self) -> dict[str, IndexRef]:
        stored = sorted(self._redis.hgetall(self._key("indexes")).items())
        return {name.decode(): IndexRef.model_validate_json(index) for name, index in stored}

    def get(self, name: str) -> IndexRef:
        known = self.all()
        if name.lower() not in known:
            mend = (
                f"There are: {', '.join(known)}."
                if known
                else "Make one with `taskmill index add`."
            )
            raise UsageError(f"There is no index {name!r}. {mend}")
        return known[name.lower()]

    def stage(self, name: str, manifest: Manifest, read: Callable[[str], bytes]) -> str:
        """Upload a new version. If building it is interrupted, the next attempt finds it here."""
        digest = self._documents.pin(manifest, _user(name), read)
        self._redis.sadd(self._key("versions", name), digest)
        return digest

    def publish(self, index: IndexRef) -> None:
        self._redis.hset(self._key("indexes"), index.name, index.model_dump_json())
        self._free(index.name, keep=index.collection)

    def remove(self, name: str) -> None:
        if not self._redis.exists(self._key("versions", name.lower())):
            self.get(name)
        self._redis.hdel(self._key("indexes"), name.lower())
        self._free(name.lower(), keep=None)

    def pin(self, name: str, user: str) -> IndexRef:
        """The index as it stands now, kept for `user` whatever later happens to the name."""
        index = self.get(name)
        if not self._documents.share(index.collection, user):
            raise UsageError(f"The index {name} has just been changed. Try again.")
        return index

    def _free(self, name: str, keep: str | None) -> None:
        key = self._key("versions", name)
        for digest in {stored.decode() for stored in self._redis.smembers(key)} - {keep}:
            self._documents.unpin(digest, _user(name))
            self._redis.srem(key, digest)


def _user(name: str) -> str:
    return f"index:{name}"
