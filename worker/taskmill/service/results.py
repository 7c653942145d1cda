"""This module reads an objective's status, result and files from the store."""

from taskmill.exports import files
from taskmill.service import from_records, table_views
from taskmill.service.views import Result
from taskmill.store import Store
from taskmill.store.outputs import TABLE_FILES
from taskmill.store.records import Objective
from taskmill.store.schedules import notice_prefix


def status(store: Store, objective_id: str, *, is_worked_here: bool = False) -> Result:
    """Return an objective without the rows of its tables.

    A `run` passes `is_worked_here`: it is alive even if an outage let its heartbeat expire.
    """
    snapshot = store.objectives.snapshot(store.objectives.resolve(objective_id))
    objective = snapshot.objective
    result = from_records.result(
        snapshot,
        store.objectives.outcomes(objective.id, 0, objective.iterations),
        store.objectives.activities(objective),
        _outputs(store, objective),
        abandoned=not is_worked_here and is_abandoned(store, objective.queue),
    )
    prefix = notice_prefix(objective.schedule, objective.id)
    waiting = store.notices.all(prefix) if objective.notify else []
    undelivered = [from_records.notice(n) for n in waiting if n.objective == objective.id]
    return result.model_copy(update={"undelivered": undelivered})


def result(store: Store, objective_id: str) -> Result:
    """Return an objective with every row of its tables."""
    found = status(store, objective_id)
    if found.table is None:
        return found
    return table_views.with_rows(found, store.rows.all(found.id, found.table.counts.rows))


def file(store: Store, objective_id: str, name: str) -> bytes:
    """Return the content of one of an objective's files."""
    found = (result if name in TABLE_FILES else status)(store, objective_id)
    objective, _, deliverable = store.objectives.snapshot(found.id)

    def stored(wanted: str) -> bytes | None:
        copies = (store.outputs.get(owner, wanted) for owner in _owners(objective))
        return next((data for data in copies if data is not None), None)

    checked = deliverable.texts if deliverable and objective.state.finished else {}
    return files.content(found, name, checked, stored)


def is_abandoned(store: Store, queue: str) -> bool:
    """Return whether this is the private queue of a `run` that has ended."""
    return queue != store.queues.shared and not store.queues.listeners(queue)


def _owners(objective: Objective) -> list[str]:
    """Return the ids whose files it shows. A revised report has its objective's charts."""
    turn = objective.turn
    return [objective.id, turn.about] if turn and turn.revises else [objective.id]


def _outputs(store: Store, objective: Objective) -> list[str]:
    own, *inherited = map(store.outputs.names, _owners(objective))
    charts = [name for names in inherited for name in names if name.endswith(".png")]
    return list(dict.fromkeys([*own, *charts]))
