"""Records and atomic operations: the only Redis commands in the project."""

from taskmill.store.connection import Connection
from taskmill.store.documents import Documents
from taskmill.store.objectives import Objectives
from taskmill.store.outputs import Outputs
from taskmill.store.queues import Queues
from taskmill.store.steps import Steps


class Store:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.queues = Queues(connection)
        self.objectives = Objectives(connection, self.queues)
        self.steps = Steps(connection)
        self.outputs = Outputs(connection)
        self.documents = Documents(connection)

    def delete(self, objective_id: str) -> None:
        """Remove an objective and everything that only it used."""
        objective = self.objectives.delete(objective_id)
        for collection in objective.collections:
            self.documents.unpin(collection, objective.id)
        if not self.queues.listeners(objective.queue):
            self.queues.remove(objective.queue)
