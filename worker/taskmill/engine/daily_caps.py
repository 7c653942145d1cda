"""This module finds the daily caps that hold for a worker, and tells when work waits on one."""

import math
import time

from taskmill.store import Store
from taskmill.store.records import Objective
from taskmill.store.schedules import WorkerCapabilities, notices_for
from taskmill_config.settings import Settings

_FRESH_S = 1


class DailyCaps:
    """The lowest caps among this process's settings and those of every live background worker."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._offers: list[WorkerCapabilities] = []
        self._read_at = -math.inf

    @property
    def max_tokens_per_day(self) -> int | None:
        return min(filter(None, (one.max_tokens_per_day for one in self._all())), default=None)

    @property
    def max_cost_per_day(self) -> float | None:
        return min(filter(None, (one.max_cost_per_day for one in self._all())), default=None)

    def tell(self, objective: Objective, why: str, seconds_left: float) -> None:
        """Notify the objective's targets that work waits on a cap, at most once a day each."""
        body = f"Work waits for {why}.\n\nSee: taskmill status {objective.id}"
        for notice in notices_for(
            objective.notify,
            self._store.notices.now(),
            objective=objective.id,
            schedule=objective.schedule,
            text=("Taskmill: the daily cap is reached", body),
        ):
            self._store.notices.add_once(notice, f"daily-cap.{notice.target}", seconds_left)

    def _all(self) -> list[Settings | WorkerCapabilities]:
        if (now := time.monotonic()) - self._read_at > _FRESH_S:
            self._offers, self._read_at = self._store.queues.offers(), now
        return [self._settings, *self._offers]
