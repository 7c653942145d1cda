"""This module connects to the Redis that the settings name, or starts the private one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from taskmill.local import folders, redis_server
from taskmill.store import Store
from taskmill.store.connection import Connection
from taskmill_config.errors import ServiceError, SetupError
from taskmill_config.settings import Settings

log = logging.getLogger("taskmill")


class Database:
    """This class opens the store that the settings name.

    It connects on first use, so that bad arguments are refused before anything starts.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._connected: Store | None = None

    @contextmanager
    def store(self) -> Iterator[Store]:
        """Yield the store, and turn Redis's errors within the block into Taskmill's."""
        url = self._start_redis()
        if self._connected is None:
            connection = Connection(url, self.settings.key_prefix)
            connection.check()
            self._connected = Store(connection, self.settings)
        try:
            with self._connected.connection.explained():
                yield self._connected
        except ServiceError:
            if not self.settings.redis_url:  # the private one ends itself when it can't write
                folders.require_room(self.settings.home)
            raise

    def forget_on_disk(self, store: Store) -> None:
        """Erase deleted data from the blob store, and from the private Redis's files."""
        try:
            store.storage.empty_trash()
        except (ServiceError, SetupError) as error:
            log.warning("Its files are still stored, until a worker can remove them. %s", error)
        if not self.settings.redis_url:
            store.connection.rewrite_history()

    def _start_redis(self) -> str:
        """Return the URL of Redis, after starting the private one if it isn't running."""
        return redis_server.url_for(self.settings)
