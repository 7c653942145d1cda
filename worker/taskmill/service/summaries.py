"""This module reads the summaries by which objectives are listed."""

from collections.abc import Sequence
from functools import cache, partial

from taskmill.service import from_records, results
from taskmill.service.views import Summary
from taskmill.store import Store
from taskmill.store.records import State


def summaries(store: Store, ids: Sequence[str]) -> list[Summary]:
    abandoned = cache(partial(results.is_abandoned, store))
    return [
        from_records.summary(
            s, abandoned=bool(s.objective.runnable) and abandoned(s.objective.queue)
        )
        for s in store.objectives.snapshots(ids)
    ]


def is_moving(summary: Summary) -> bool:
    """Return whether the objective will go on without a person's help."""
    return summary.state in (State.QUEUED, State.RUNNING)
