"""This module runs a worker: it serves slots, renews leases, and queues lost steps again."""

import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from taskmill.engine.handlers import Handlers
from taskmill.engine.resources import Resources
from taskmill.engine.runner import Runner
from taskmill.engine.slot import Slot
from taskmill.local import redis_server
from taskmill.store import Store
from taskmill.store.connection import Connection
from taskmill.store.liveness import Liveness, renewal_interval
from taskmill.store.objectives import jobs_for
from taskmill_config.errors import NotFound, ServiceError, TaskmillError
from taskmill_config.settings import Settings

log = logging.getLogger("taskmill.worker")

_RECONCILE_S = 0.5
_RQ_HEARTBEAT_S = 20
_TIDY_S = 600
_GOODBYE_S = 2
_REPEAT_ERROR_S = 60


class Worker:
    """A worker serves one queue: the shared one, or a private one for a `run`."""

    def __init__(
        self,
        settings: Settings,
        redis_url: str,
        handlers: Handlers,
        *,
        private: bool = False,
        llm: BaseChatModel | None = None,
        tools: Mapping[str, BaseTool] | None = None,
    ) -> None:
        self._settings = settings
        self._renew_s = renewal_interval(settings.lease)
        self._closed = threading.Event()
        self._contact = Liveness(settings.lease)
        connection = Connection(redis_url, settings.key_prefix, self._on_outage, self._contact)
        self._store = Store(connection, settings)
        self.queue = self._store.queues.new_private() if private else self._store.queues.shared
        self.name = f"{socket.gethostname()}.{os.getpid()}.{secrets.token_hex(3)}"
        self.resources = Resources(settings, self._store, llm, tools)
        self.runner = Runner(self.resources, self.queue, handlers)
        self._private = private
        self._slots: dict[Slot, threading.Thread] = {}
        self._other_duties: list[tuple[Callable[[], None], float]] = []
        self._duties: list[threading.Thread] = []
        self._last_outage = -float("inf")

    def start(self, slots: int) -> None:
        """Start the slots and the duties.

        A fault in the user's tools or storage raises SetupError, before any step is taken.
        """
        try:
            self.resources.tool_registry.load()
        except BaseException:
            self.resources.tool_registry.close()
            raise
        with self._store.connection.explained():
            with suppress(ServiceError):  # work waits for a store that is away
                self._store.storage.probe()
            self._announce(self._settings.lease)
        self.grow_to(slots)
        self._repeat(self._keep_leases, self._renew_s, until=self._closed)
        self._repeat(self._keep_slots_listed, _RQ_HEARTBEAT_S, until=self._closed)
        self._repeat(self._reconcile, _RECONCILE_S, until=self.resources.stopping)
        for duty, every_s in self._other_duties:
            self._repeat(duty, every_s, until=self.resources.stopping)
        if self._private:
            return
        self._repeat(self._store.queues.tidy, _TIDY_S, until=self.resources.stopping)
        self._repeat(self._store.sweep, _TIDY_S, until=self.resources.stopping)
        if retention_s := self._settings.retention:
            expire = partial(self._expire, retention_s)
            self._repeat(expire, min(60, retention_s), until=self.resources.stopping)

    def grow_to(self, slots: int) -> None:
        self.resources.readers.slots = max(slots, len(self._slots))
        queue = self._store.queues.rq(self.queue)
        for number in range(len(self._slots) + 1, slots + 1):
            slot = Slot(queue, f"{self.name}.{number}", self.runner.run)
            with self._store.connection.explained():
                slot.register_birth()
            serve = partial(slot.serve, self.resources.stopping)
            self._slots = {**self._slots, slot: self._repeat(serve, 1, self.resources.stopping)}

    @property
    def store(self) -> Store:
        """The worker's store, whose commands wait for Redis to return from an outage."""
        return self._store

    def add_duty(self, duty: Callable[[], None], every_s: float) -> None:
        """Have the worker repeat another duty, once it has started."""
        self._other_duties.append((duty, every_s))

    def require_threads_alive(self) -> None:
        """Raise an error if a thread has died, so that the worker no longer counts as alive."""
        if not all(duty.is_alive() for duty in self._duties):
            raise ServiceError("A thread of this worker has died. Start the worker again.")

    def stop(self, grace_s: float) -> None:
        """Let calls in flight end and be recorded, then hand every step back."""
        self.resources.stopping.set()
        deadline = time.monotonic() + grace_s
        try:
            while self.runner.held and time.monotonic() < deadline:
                time.sleep(0.01)
        finally:
            leaving = threading.Thread(target=self._leave, daemon=True)  # Redis may be away
            leaving.start()
            leaving.join(_GOODBYE_S)
            self._closed.set()
            # Last, so that a call cut short isn't recorded as failed.
            self.resources.tool_registry.close()

    def _leave(self) -> None:
        with suppress(TaskmillError), self._store.connection.explained():
            abandoned = list(self.runner.held.values())
            for lease in abandoned:
                self._store.steps.release(lease)
            self._closed.set()
            self._announce(0)
            if self._private:
                self._store.queues.wake(self.queue, len(self._slots))
                while sum(t.is_alive() for t in self._slots.values()) > len(abandoned):
                    time.sleep(0.005)
                self._store.queues.remove(self.queue)
            for slot in self._slots:
                slot.register_death()

    def _repeat(
        self, duty: Callable[[], None], every_s: float, until: threading.Event
    ) -> threading.Thread:
        def loop() -> None:
            said, said_at = "", 0.0
            while not until.is_set():
                try:
                    with self._store.connection.explained():
                        duty()
                except Exception as error:  # a duty outlives any fault
                    is_news = str(error) != said or time.monotonic() - said_at > _REPEAT_ERROR_S
                    if is_news and not until.is_set():
                        said, said_at = str(error), time.monotonic()
                        # A fault in a log handler mustn't end the duty either.
                        with suppress(Exception):
                            log.error("%s", error, exc_info=log.isEnabledFor(logging.DEBUG))
                until.wait(every_s)

        thread = threading.Thread(target=loop, daemon=True, name="taskmill")
        thread.start()
        self._duties.append(thread)
        return thread

    def _announce(self, seconds: float) -> None:
        self._store.queues.announce(self.queue, self.name, seconds)

    def _keep_leases(self) -> None:
        for lease in list(self.runner.held.values()):
            self._store.steps.renew(lease)
            self._contact.note_renewal()
        self._announce(0 if self._closed.is_set() else self._settings.lease)
        self._contact.note_renewal()

    def _keep_slots_listed(self) -> None:
        with self._store.connection.redis.pipeline() as pipeline:
            for slot in self._slots:
                slot.heartbeat(pipeline=pipeline)
            pipeline.execute()

    def _reconcile(self) -> None:
        """Enqueue each step whose job was lost, whose lease ran out, or whose delay is over."""
        for step, interrupted in self._store.queues.overdue(self.queue).items():
            with suppress(NotFound):
                objective = self._store.objectives.load(step.objective_id)
                jobs = jobs_for(objective, [step.name])
                self._store.queues.enqueue(self.queue, jobs, at_front=interrupted)

    def _expire(self, retention_s: float) -> None:
        while expired := self._store.objectives.finished_before(retention_s):
            for objective_id in expired:
                with suppress(NotFound):
                    self._store.delete(objective_id)
                    log.info("%s deleted: its retention has ended", objective_id)
            self._store.storage.empty_trash()
            if not self._settings.redis_url:
                self._store.connection.rewrite_history()

    def _on_outage(self, failures: int) -> None:
        if self._closed.is_set():
            raise ServiceError("Redis is away, and the worker has stopped.")
        before, self._last_outage = self._last_outage, time.monotonic()
        if self._last_outage - before > 10:
            log.warning(
                "Redis at %s is away, or read-only. Waiting for it.", self._store.connection.address
            )
        redis_server.revive(self._settings)
