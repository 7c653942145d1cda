"""Run a background worker until it is told to stop or, in a burst, until the work runs out."""

import logging
import threading
import time
from contextlib import suppress

from taskmill._api.service import Service
from taskmill.engine.worker import Worker
from taskmill.models import catalog
from taskmill.store import Store
from taskmill_config.errors import ServiceError, TaskmillError

log = logging.getLogger("taskmill.worker")

_GRACE_S = 7  # within the 10 s that Docker allows between SIGTERM and SIGKILL


def serve(service: Service, stop: threading.Event, *, burst: bool) -> None:
    settings = service.settings
    with service.store() as store:
        store.connection.require_writable()
        worker = Worker(settings, store.connection.url)
        for risk in store.connection.risks():
            log.warning("Redis at %s can lose data: %s.", store.connection.address, risk)
    with suppress(TaskmillError):  # each objective names its own model, and will say what it lacks
        log.info("Default model: %s", catalog.describe(catalog.choose(settings).name, settings))
    worker.start(settings.concurrency)
    log.info("%s has %d slots on queue %s.", worker.name, settings.concurrency, worker.queue)
    try:
        while not stop.wait(0.1 if burst else 1):
            worker.require_whole()
            if not burst:
                continue
            if _drained(store, worker):
                return
            since = worker.runner.failing_since
            if since and time.monotonic() - since > settings.outage_wait:
                raise ServiceError(
                    "The model is still away. The work stays queued for a later burst."
                )
    finally:
        worker.resources.stopping.set()
        log.info("Stopping: calls in flight get %d s to end.", _GRACE_S)
        worker.stop(_GRACE_S)
        log.info("%s has stopped.", worker.name)


def _drained(store: Store, worker: Worker) -> bool:
    with suppress(ServiceError), store.connection.explained():
        return not store.queues.unfinished_steps(worker.queue)
    return False
