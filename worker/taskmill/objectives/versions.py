"""This module finds the versions of an objective's report: its own, and each revision."""

from taskmill.store import Store
from taskmill.store.objectives import Snapshot


def report_versions(store: Store, own: Snapshot) -> list[Snapshot]:
    """Return the objective and the revisions that gave a report, in the order they were written.

    An objective that was resumed has written its report again, after the revisions until then.
    """
    about = own.objective
    turns = store.objectives.snapshots(store.objectives.turns(about.id))
    revisions = [turn for turn in turns if _is_a_version(store, turn)]
    return [
        *(turn for turn in revisions if turn.objective.settled < about.executed),
        *([own] if about.state.finished and own.deliverable else []),
        *(turn for turn in revisions if turn.objective.settled >= about.executed),
    ]


def latest_report_id(store: Store, objective_id: str) -> str | None:
    """Return the id of the objective or revision that wrote the latest version, if there is one."""
    versions = report_versions(store, store.objectives.snapshot(objective_id))
    return versions[-1].objective.id if versions else None


def _is_a_version(store: Store, snapshot: Snapshot) -> bool:
    turn, _, deliverable = snapshot
    if not (deliverable and turn.turn and turn.turn.revises):
        return False
    return any(outcome.finding.found for outcome in store.objectives.outcomes(turn.id, 0, 1))
