"""Records and atomic operations: the only Redis commands in the project."""

from contextlib import suppress

from taskmill.store.connection import Connection
from taskmill.store.documents import Documents
from taskmill.store.indexes import Indexes
from taskmill.store.listing import Listing
from taskmill.store.monitor import Monitor
from taskmill.store.objectives import Objectives
from taskmill.store.outputs import Outputs
from taskmill.store.queues import Queues
from taskmill.store.rows import Rows
from taskmill.store.schedules import Notice, Schedule, notice_prefix
from taskmill.store.steps import Steps
from taskmill.store.timers import Timers
from taskmill_config.errors import NotFound


class Store:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.queues = Queues(connection)
        self.listing = Listing(connection)
        self.schedules = Timers(connection, "schedule", Schedule)
        self.notices = Timers(connection, "notice", Notice)
        self.objectives = Objectives(connection, self.queues, self.listing, self.notices)
        self.monitor = Monitor(connection, self.queues)
        self.steps = Steps(connection)
        self.rows = Rows(connection)
        self.outputs = Outputs(connection)
        self.documents = Documents(connection)
        self.indexes = Indexes(connection, self.documents)

    def abandon(self, objective_id: str, collections: list[str]) -> None:
        """Undo a submission that was interrupted, however far it had come."""
        with suppress(NotFound):
            self.delete(objective_id)
        self.rows.forget(objective_id)
        for collection in collections:
            self.documents.unpin(collection, objective_id)

    def delete(self, objective_id: str) -> None:
        """Remove an objective and everything that only it used."""
        for turn in self.objectives.turns(objective_id):
            with suppress(NotFound):
                self.delete(turn)
        objective = self.objectives.delete(objective_id)
        for collection in (*objective.collections, *objective.borrowed):
            self.documents.unpin(collection, objective.id)
        for notice in (
            self.notices.all(notice_prefix(None, objective.id)) if objective.notify else ()
        ):
            with suppress(NotFound):
                self.notices.remove(notice.name)
        if not self.queues.listeners(objective.queue):
            self.queues.remove(objective.queue)
