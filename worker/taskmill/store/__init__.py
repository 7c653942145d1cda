"""This package holds the records and their atomic operations. No other speaks to Redis."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from taskmill.store.connection import Connection, milliseconds
from taskmill.store.documents import Documents
from taskmill.store.entries import Entries
from taskmill.store.indexes import Indexes
from taskmill.store.listing import Listing
from taskmill.store.monitor import Monitor
from taskmill.store.objectives import Objectives
from taskmill.store.outputs import Outputs
from taskmill.store.pace import Pace
from taskmill.store.queues import Queues
from taskmill.store.reviews import Reviews
from taskmill.store.rows import Rows
from taskmill.store.schedules import Notice, Schedule, notice_prefix
from taskmill.store.steps import Steps
from taskmill.store.storage import Storage
from taskmill.store.timers import Timers
from taskmill.store.web import WebStore
from taskmill_config.errors import NotFound, TaskmillError
from taskmill_config.settings import Settings

_LONGEST_SUBMISSION_MS = 24 * 3600 * 1000


class Store:
    def __init__(self, connection: Connection, settings: Settings) -> None:
        self.connection = connection
        self.storage = Storage(connection, settings)
        self.queues = Queues(connection)
        self.listing = Listing(connection)
        self.schedules = Timers(connection, "schedule", Schedule)
        self.notices = Timers(connection, "notice", Notice)
        self.rows = Rows(connection, self.storage)
        self.reviews = Reviews(connection)
        self.objectives = Objectives(connection, self.queues, self.listing, self.notices, self.rows)
        self.monitor = Monitor(connection, self.queues)
        self.entries = Entries(connection, self.storage)
        self.steps = Steps(connection, self.entries)
        self.pace = Pace(connection)
        self.outputs = Outputs(connection, self.storage)
        self.documents = Documents(connection, self.storage)
        self.indexes = Indexes(connection, self.documents)

    @contextmanager
    def submitting(self, objective_id: str) -> Iterator[Callable[..., None]]:
        """Undo a submission if the block raises.

        It yields a function to call before anything is stored, with any collection to be pinned.
        If the process is killed, `sweep` undoes the submission a day later.
        """
        redis, key = self.connection.redis, self.connection.key("submissions")
        collections: list[str] = []

        def announce(*more: str) -> None:
            collections.extend(more)
            due_ms = milliseconds(redis.time()) + _LONGEST_SUBMISSION_MS
            redis.hset(key, objective_id, json.dumps([due_ms, collections]))

        try:
            yield announce
        except BaseException:  # Ctrl-C too
            with suppress(TaskmillError), self.connection.explained():
                self.abandon(objective_id, collections)
            raise
        redis.hdel(key, objective_id)

    def delete(self, objective_id: str) -> None:
        """Remove an objective and everything that only it used."""
        for turn in self.objectives.turns(objective_id):
            with suppress(NotFound):
                self.delete(turn)
        objective = self.objectives.delete(objective_id)
        WebStore(self.connection).forget(objective.id)
        for collection in (*objective.collections, *objective.borrowed):
            self.documents.unpin(collection, objective.id)
        for notice in (
            self.notices.all(notice_prefix(None, objective.id)) if objective.notify else ()
        ):
            with suppress(NotFound):
                self.notices.remove(notice.name)
        if not self.queues.listeners(objective.queue):
            self.queues.remove(objective.queue)
        self.storage.discard(objective.id)

    def sweep(self) -> None:
        """Remove what killed processes left behind, and the blobs that nothing names any more."""
        redis, key = self.connection.redis, self.connection.key("submissions")
        for objective_id, stored in redis.hgetall(key).items():
            due_ms, collections = json.loads(stored)
            if self.objectives.snapshot_if_any(objective_id.decode()):
                redis.hdel(key, objective_id)
            elif due_ms < milliseconds(redis.time()):
                self.abandon(objective_id.decode(), collections)
        self.storage.discard_orphans()
        self.storage.empty_trash()

    def abandon(self, objective_id: str, collections: Sequence[str]) -> None:
        """Undo a submission that was interrupted, however far it had come."""
        with suppress(NotFound):
            self.delete(objective_id)
        self.rows.forget(objective_id)
        for collection in collections:
            self.documents.unpin(collection, objective_id)
        self.connection.redis.hdel(self.connection.key("submissions"), objective_id)
        self.storage.discard(objective_id)
        self.storage.empty_trash()
