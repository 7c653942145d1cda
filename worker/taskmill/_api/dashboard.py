"""The service layer, with what only the dashboard needs: pages of lists, and the queue."""

from functools import partial
from typing import NamedTuple

from taskmill._api import from_records
from taskmill._api.service import Service, require_portable, summaries
from taskmill._api.turns import Message, Said
from taskmill._api.views import Call, Result, Summary
from taskmill.engine import transitions
from taskmill.local import redis_server
from taskmill.store import Store
from taskmill.store.monitor import QueueStatus, RedisStatus, Totals, WorkerStatus
from taskmill.store.records import Objective, State
from taskmill.store.steps import StepRef
from taskmill_planner.text.strings import clean
from taskmill_planner.types import Value

_MOST_FAILING = 50


class FailedStep(Value):
    objective: str
    step: str
    title: str
    reason: str
    retrying: bool  # it will be tried again by itself
    can_retry: bool


class QueueOverview(Value):
    queues: list[QueueStatus]
    workers: list[WorkerStatus]
    failed: list[FailedStep]
    redis: RedisStatus


class Timeline(NamedTuple):
    calls: dict[int, Call]  # by their position in the journal
    first: int  # the position at which this stretch starts


class DashboardService(Service):
    def page(self, state: State | None, search: str, offset: int, limit: int) -> list[Summary]:
        with self.store() as store:
            return summaries(store, store.listing.page(state, search, offset, limit))

    def counts(self) -> dict[State, int]:
        with self.store() as store:
            return store.listing.counts()

    def totals(self) -> Totals:
        with self.store() as store:
            return store.monitor.totals()

    def timeline(self, objective_id: str, before: int | None, entries: int) -> Timeline:
        """The calls among some entries of the journal, by default the latest."""
        with self.store() as store:
            objective = store.objectives.load(store.objectives.resolve(objective_id))
            end = before or store.steps.journal_length(objective.id)
            first = max(0, end - entries)
            found = store.steps.journal(objective.id, first, end - 1) if end else []
        view = partial(from_records.call, priced=objective.model.price is not None)
        calls = {at: view(entry) for at, entry in enumerate(found, first) if entry.kind != "read"}
        return Timeline(calls, first)

    def queue_question(self, objective_id: str, said: Said) -> Result:
        """Queue a turn of the conversation for the background workers."""
        with self.store() as store:
            message = Message(store, objective_id, said)
            require_portable(message.about)
            return self.status(message.create(store, store.queues.shared))

    def retry(self, objective_id: str, step: str) -> Result:
        with self.store() as store:
            objective = store.objectives.load(store.objectives.resolve(objective_id))
            if store.steps.hurry(StepRef(objective.id, clean(step)), objective.queue):
                return self.status(objective.id)

        def again(objective: Objective) -> None:
            require_portable(objective)
            transitions.retried(objective, step, self.settings.key_prefix)

        return self.change(objective_id, again)

    def overview(self) -> QueueOverview:
        with self.store() as store:
            queues = store.monitor.queues()
            return QueueOverview(
                queues=queues,
                workers=[found for queue in queues for found in store.monitor.workers(queue.name)],
                failed=[*_delayed(store, queues), *_failed(store)],
                redis=store.monitor.redis(),
            )

    def _start_redis(self) -> str:
        """A page that is left open must not undo `taskmill stop`."""
        if self._connected is None:
            return super()._start_redis()
        redis_server.revive(self.settings)
        return self._connected.connection.url


def _delayed(store: Store, queues: list[QueueStatus]) -> list[FailedStep]:
    reasons = {step: why for q in queues for step, why in store.monitor.delayed(q.name).items()}
    ids = list(dict.fromkeys(step.objective_id for step in reasons))[:_MOST_FAILING]
    return [
        FailedStep(
            objective=objective.id,
            step=step,
            title=_title(objective, step),
            reason=reason,
            retrying=True,
            can_retry=True,
        )
        for objective, _, _ in store.objectives.snapshots(ids)
        for step in objective.runnable
        if (reason := reasons.get(StepRef(objective.id, step)))
    ]


def _failed(store: Store) -> list[FailedStep]:
    return [
        FailedStep(
            objective=objective.id,
            step=failure.step,
            title=failure.task.title if failure.task else _title(objective, failure.step),
            reason=failure.reason,
            retrying=False,
            can_retry=transitions.can_retry(objective, failure),
        )
        for objective, _, _ in store.objectives.snapshots(store.listing.failing(_MOST_FAILING))
        for failure in objective.failures
    ]


def _title(objective: Objective, step: str) -> str:
    return next((task.title for task in objective.open if task.id == step), objective.text)
