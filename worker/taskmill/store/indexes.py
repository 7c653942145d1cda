"""This module stores named collections. A name keeps its collection alive, as an objective does."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import RedisError

from taskmill.store.connection import Connection
from taskmill.store.documents import Documents
from taskmill.store.records import IndexRef
from taskmill_config.errors import Command, UsageError

_BUILDING_S = 30  # after its builder dies, a staged version is spared for this long


class Indexes:
    def __init__(self, connection: Connection, documents: Documents) -> None:
        self._connection, self._documents = connection, documents
        self._redis, self._key = connection.redis, connection.key

    def all(self) -> dict[str, IndexRef]:
        stored = sorted(self._redis.hgetall(self._key("indexes")).items())
        return {name.decode(): IndexRef.model_validate_json(index) for name, index in stored}

    def get(self, name: str) -> IndexRef:
        known = self.all()
        if name.lower() not in known:
            make_one = Command("Make one with `taskmill index add`.")
            mend = f" There are: {', '.join(known)}." if known else make_one
            raise UsageError(f"There is no index {name!r}.", mend)
        return known[name.lower()]

    @contextmanager
    def staged(self, name: str, digest: str) -> Iterator[None]:
        """Keep other commands from freeing a new version while it is being built.

        If building it is interrupted, the next attempt finds it here.
        """
        ended = threading.Event()
        building = self._key("building", name, digest)

        def keep_saying_so() -> None:
            while not ended.wait(_BUILDING_S / 6):
                with suppress(RedisError):
                    self._redis.set(building, 1, ex=_BUILDING_S)

        self._redis.set(building, 1, ex=_BUILDING_S)
        threading.Thread(target=keep_saying_so, daemon=True).start()
        try:
            self._redis.sadd(self._key("versions", name), digest)
            yield
        finally:
            ended.set()
            with suppress(RedisError):
                self._redis.delete(building)

    def publish(self, index: IndexRef) -> None:
        if not self._switch(index.name, digest=index.collection, index=index.model_dump_json()):
            mend = "Run the command again."
            raise UsageError(f"The index {index.name} was removed while it was built. {mend}")

    def remove(self, name: str) -> None:
        if not self._redis.exists(self._key("versions", name.lower())):
            self.get(name)
        self._switch(name.lower())

    def pin(self, name: str, user: str) -> IndexRef:
        """Return the index as it is now, and keep that version for `user` even if it changes."""
        index = self.get(name)
        if not self._documents.share(index.collection, user):
            raise UsageError(f"The index {name} has just been changed. Try again.")
        return index

    def _switch(self, name: str, **version: str) -> bool:
        switched = self._connection.run(
            "publish",
            [self._key("indexes"), self._key("versions", name)],
            name=name,
            user=user_of(name),
            prefix=self._key(""),
            building_prefix=self._key("building", name, ""),
            **version,
        )
        return bool(switched)


def user_of(name: str) -> str:
    return f"index:{name}"
