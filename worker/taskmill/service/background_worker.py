"""This module runs a background worker until it is stopped or, in a burst, has no work left."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from taskmill.engine.worker import Worker
from taskmill.internet.notifying import require_usable_targets
from taskmill.models import catalog
from taskmill.schedules.firing import Firing
from taskmill.schedules.sender import Sender
from taskmill.service.database import Database
from taskmill.steps.kinds import HANDLERS
from taskmill.store import Store
from taskmill.store.schedules import LONGEST_LOOK_S, WorkerCapabilities
from taskmill_config.errors import ServiceError, TaskmillError
from taskmill_config.settings import Settings

log = logging.getLogger("taskmill.worker")

_GRACE_S = 7  # within the 10 s that Docker allows between SIGTERM and SIGKILL
_LOOK_S = 0.5
_OFFER_S = 600


def serve(database: Database, stop: threading.Event, *, burst: bool) -> None:
    settings = database.settings
    require_usable_targets(settings)
    with database.store() as store:
        store.connection.require_writable()
        worker = Worker(settings, store.connection.url, HANDLERS)
        for risk in store.connection.risks():
            log.warning("Redis at %s can lose data: %s.", store.connection.address, risk)
        attend = _start_schedules_and_notices(worker, settings, burst=burst)
    with suppress(TaskmillError):  # each objective names its own model, and will say what it lacks
        log.info("Default model: %s", catalog.describe(catalog.choose(settings).name, settings))
    worker.start(settings.concurrency)
    log.info("%s has %d slots on queue %s.", worker.name, settings.concurrency, worker.queue)
    try:
        while not stop.wait(0.1 if burst else 1):
            worker.require_threads_alive()
            if not burst:
                continue
            if _drained(store, worker) and attend() and _drained(store, worker):
                return
            since = worker.runner.failing_since
            if since and time.monotonic() - since > settings.outage_wait:
                why = worker.runner.last_outage.rstrip(".")
                raise ServiceError(
                    f"The work is still held up ({why}). It stays queued for a later burst."
                )
    finally:
        worker.resources.stopping.set()
        log.info("Stopping: calls in flight get %d s to end.", _GRACE_S)
        worker.stop(_GRACE_S)
        log.info("%s has stopped.", worker.name)


def _start_schedules_and_notices(
    worker: Worker, settings: Settings, *, burst: bool
) -> Callable[[], bool]:
    """Have the worker fire schedules and deliver notices, and return a function that does it once.

    In a burst, only that function does it. The function returns whether the burst may end.
    """
    store = worker.store
    folders = tuple(map(os.path.realpath, settings.watched_folders))
    offer = WorkerCapabilities(
        folders=folders,
        targets=tuple(settings.notify),
        tool_sources=tuple(settings.tool_sources),
        tools=tuple(worker.resources.tool_registry.load()),
        max_cost_per_day=settings.max_cost_per_day,
        max_tokens_per_day=settings.max_tokens_per_day,
    )
    firing, delivery = Firing(store, settings, offer), Sender(store, settings)
    announce = partial(store.queues.offer, worker.name, offer, _OFFER_S)
    announce()
    worker.add_duty(announce, _OFFER_S / 10)
    if not burst:
        worker.add_duty(firing.attend_to_those_due, _LOOK_S)
        worker.add_duty(delivery.attend_to_those_due, _LOOK_S)

    def attend() -> bool:
        with suppress(ServiceError), store.connection.explained():
            could_take_over = store.connection.is_steady()
            firing.attend_to_those_due(LONGEST_LOOK_S)
            delivery.attend_to_those_due()
            return could_take_over or not (store.schedules.due() or store.notices.due())
        return False

    return attend


def _drained(store: Store, worker: Worker) -> bool:
    with suppress(ServiceError), store.connection.explained():
        return not store.queues.unfinished_steps(worker.queue)
    return False
