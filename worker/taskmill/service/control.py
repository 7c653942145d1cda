"""This module changes a stored objective at a user's request."""

from collections.abc import Callable

from taskmill.service import results
from taskmill.service.database import Database
from taskmill.service.views import Result
from taskmill.store.records import Objective
from taskmill_config.errors import UsageError


def change(database: Database, objective_id: str, apply: Callable[[Objective], None]) -> Result:
    """Apply a transition to an objective, and return its new status."""
    with database.store() as store:
        before = store.objectives.find(objective_id)
        after = store.objectives.update(before.id, apply)
        if after.queue != before.queue and results.is_abandoned(store, before.queue):
            store.queues.remove(before.queue)
        return results.status(store, after.id)


def decide(database: Database, objective_id: str, answer: Callable[[Objective], None]) -> Result:
    """Answer a pending request. If the objective's `run` has ended, background workers go on."""

    def apply(objective: Objective) -> None:
        answer(objective)
        with database.store() as store:
            if results.is_abandoned(store, objective.queue) and _is_portable(objective):
                objective.queue = store.queues.shared

    return change(database, objective_id, apply)


def require_portable(objective: Objective) -> None:
    """Refuse an objective whose model or tools are Python objects, which no worker has."""
    if not _is_portable(objective):
        call = f"taskmill.run(resume={objective.id!r}, ...)"
        raise UsageError(f"{objective.id} was given llm= or tools=. Give them again: {call}")


def _is_portable(objective: Objective) -> bool:
    return not (objective.python_llm or objective.python_tools)
