"""This module reports on the queues, the workers, the failed steps and the day's spending."""

from collections.abc import Iterator

from taskmill.engine import transitions
from taskmill.store import Store
from taskmill.store.monitor import QueueStatus, RedisStatus, WorkerStatus
from taskmill.store.records import Objective
from taskmill.store.steps import StepRef
from taskmill_config.settings import Settings
from taskmill_planner.types import Value

FAILING_A_PAGE = 50
MOST_FAILURES = transitions.MOST_FAILURES  # the most that are kept of one objective


class FailedStep(Value):
    objective: str
    step: str
    title: str
    reason: str
    retrying: bool  # it will be tried again by itself
    can_retry: bool


class Day(Value):
    """What all workers have spent since midnight in UTC, and the lowest of their caps."""

    tokens: int
    cost_usd: float
    max_tokens: int | None
    max_cost: float | None


class QueueOverview(Value):
    queues: list[QueueStatus]
    workers: list[WorkerStatus]
    failed: list[FailedStep]  # those of 50 objectives, from `offset` on
    failing_objectives: int  # in all
    today: Day
    redis: RedisStatus


def overview(store: Store, settings: Settings, offset: int) -> QueueOverview:
    backlogs = store.monitor.backlogs()
    queues = [backlog.queue for backlog in backlogs]
    delays = {step: why for backlog in backlogs for step, why in backlog.delayed.items()}
    delayed = sorted({step.objective_id for step in delays})
    failing = list(dict.fromkeys([*delayed, *store.listing.failing()]))
    shown = store.objectives.snapshots(failing[offset : offset + FAILING_A_PAGE])
    return QueueOverview(
        queues=queues,
        workers=[found for queue in queues for found in store.monitor.workers(queue.name)],
        failed=[step for objective, _, _ in shown for step in _failed(objective, delays)],
        failing_objectives=len(failing),
        today=today(store, settings),
        redis=store.monitor.redis(),
    )


def today(store: Store, settings: Settings) -> Day:
    """Return today's spending and caps. With no worker alive, the caps are this process's."""
    spent, offers = store.monitor.today(), store.queues.offers()
    token_caps = [o.max_tokens_per_day for o in offers] or [settings.max_tokens_per_day]
    cost_caps = [o.max_cost_per_day for o in offers] or [settings.max_cost_per_day]
    return Day(
        tokens=spent.tokens,
        cost_usd=spent.nanodollars / 10**9,
        max_tokens=min(filter(None, token_caps), default=None),
        max_cost=min(filter(None, cost_caps), default=None),
    )


def _failed(objective: Objective, delays: dict[StepRef, str]) -> Iterator[FailedStep]:
    for step in objective.runnable:
        if reason := delays.get(StepRef(objective.id, step)):
            yield FailedStep(
                objective=objective.id,
                step=step,
                title=_title(objective, step),
                reason=reason,
                retrying=True,
                can_retry=True,
            )
    for failure in objective.failures:
        yield FailedStep(
            objective=objective.id,
            step=failure.step,
            title=failure.task.title if failure.task else _title(objective, failure.step),
            reason=failure.reason,
            retrying=False,
            can_retry=transitions.can_retry(objective, failure),
        )


def _title(objective: Objective, step: str) -> str:
    return next((task.title for task in objective.open if task.id == step), objective.text)
