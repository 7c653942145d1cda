"""This module extends `Client` for the command line, the dashboard and the MCP server."""

from taskmill.service import from_records
from taskmill.service.client import Client
from taskmill.service.database import Database
from taskmill.service.views import Notice


class FrontEndClient(Client):
    """This client adds what Taskmill's own front ends need. The additions are not promised."""

    def __init__(self, database: Database) -> None:
        self.database = self._database = database
        self.settings = database.settings

    def is_unattended(self, objective_id: str) -> bool:
        """Return whether the objective waits for a background worker, and none is alive."""
        with self.database.store() as store:
            objective = store.objectives.find(objective_id)
            ready = bool(objective.runnable) and objective.queue == store.queues.shared
        return ready and not self.workers()

    def undelivered(self) -> list[Notice]:
        """Return the notices whose last attempt at delivery failed."""
        with self.database.store() as store:
            return [from_records.notice(n) for n in store.notices.all() if n.error]
