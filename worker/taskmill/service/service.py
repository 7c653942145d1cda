"""The service layer: what the command line, the dashboard and `Client` can all do."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial

from taskmill.engine import transitions
from taskmill.local import folders, redis_server
from taskmill.objectives import rerun
from taskmill.objectives.rerun import Rerun
from taskmill.objectives.spec import BudgetSpec, ObjectiveSpec, Source
from taskmill.objectives.submission import Submission, checked_text, raised
from taskmill.service import from_records, index_build, results
from taskmill.service.views import Call, Index, Notice, Result, Summary
from taskmill.store import Store
from taskmill.store.connection import Connection
from taskmill.store.records import Decision, Objective, State
from taskmill_config.errors import NotFound, ServiceError, TaskmillError, UsageError
from taskmill_config.settings import Settings

log = logging.getLogger("taskmill")

_LONGEST_POLL_S = 0.5
_LONGEST_NOTE = 500  # characters


class Service:
    """Internal, so its methods may change. `Client` is the part of it that is promised."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._connected: Store | None = None

    def prepare(self, options: ObjectiveSpec) -> Submission:
        """Check the options and gather the documents, once for any number of objectives."""
        return Submission(self.settings, options)

    def enqueue(self, submission: Submission, text: str) -> str:
        submission.hint(text)
        with self.store() as store:
            return submission.create(store, text, store.queues.shared)

    def enqueue_all(self, submission: Submission, texts: Sequence[str]) -> list[str]:
        """All or none."""
        queued: list[str] = []
        try:
            for text in texts:
                queued.append(self.enqueue(submission, text))
        except BaseException:  # Ctrl-C too
            self._withdraw(queued)
            raise
        return queued

    def _withdraw(self, queued: list[str]) -> None:
        with suppress(TaskmillError), self.store() as store:
            while queued:
                with suppress(NotFound):
                    store.delete(queued[-1])
                queued.pop()
        if queued:
            log.warning("These were queued, and couldn't be withdrawn: %s", " ".join(queued))
        else:
            log.warning("Nothing was queued.")

    def submit(self, objective: str, options: ObjectiveSpec) -> str:
        text = checked_text(objective)
        return self.enqueue(self.prepare(options), text)

    def prepare_rerun(
        self, objective_id: str, changes: ObjectiveSpec, *, reads_paths: bool
    ) -> Rerun:
        with self.store() as store:
            return rerun.prepare(
                store, self.settings, objective_id, changes, reads_paths=reads_paths
            )

    def rerun(self, objective_id: str, changes: ObjectiveSpec, *, reads_paths: bool = True) -> str:
        """Queue a new objective with the same text and options."""
        earlier, options, again = self.prepare_rerun(objective_id, changes, reads_paths=reads_paths)
        require_portable(earlier)
        return self.enqueue(Submission(self.settings, options, again=again), earlier.text)

    def status(self, objective_id: str, *, is_worked_here: bool = False) -> Result:
        with self.store() as store:
            return results.status(store, objective_id, is_worked_here=is_worked_here)

    def undelivered(self) -> list[Notice]:
        """All those whose last attempt failed."""
        with self.store() as store:
            return [from_records.notice(n) for n in store.notices.all() if n.error]

    def objectives(self, *, limit: int = 50) -> list[Summary]:
        if limit < 1:
            raise UsageError("The limit must be 1 or more.")
        with self.store() as store:
            return summaries(store, store.listing.newest(limit))

    def result(
        self, objective_id: str, *, wait: bool = False, timeout: float | None = None
    ) -> Result:
        if timeout is not None and not wait:
            raise UsageError("A timeout goes with wait=True. Add that, or leave the timeout out.")
        started = time.monotonic()
        deadline = started + (float("inf") if timeout is None else timeout)
        while wait and self._is_moving(objective_id) and (now := time.monotonic()) < deadline:
            time.sleep(min(_LONGEST_POLL_S, 0.01 + (now - started) / 200, deadline - now))
        with self.store() as store:
            return results.result(store, objective_id)

    def file(self, objective_id: str, name: str) -> bytes:
        with self.store() as store:
            return results.file(store, objective_id, name)

    def trace(self, objective_id: str) -> list[Call]:
        with self.store() as store:
            objective = store.objectives.find(objective_id)
            entries = store.steps.journal(objective.id)
        priced = objective.model.price is not None
        return [
            from_records.call(entry, priced=priced) for entry in entries if entry.kind != "read"
        ]

    def pause(self, objective_id: str) -> Result:
        return self.change(objective_id, partial(transitions.paused, reason="Paused on request."))

    def resume(self, objective_id: str, budget: BudgetSpec) -> Result:

        def hand_over(objective: Objective) -> None:
            require_portable(objective)
            queue = self.settings.key_prefix
            transitions.resumed(objective, queue, raised(objective, self.settings, budget))

        return self.change(objective_id, hand_over)

    def cancel(self, objective_id: str) -> Result:
        return self.change(objective_id, transitions.cancelled)

    def delete(self, objective_id: str) -> None:
        with self.store() as store:
            store.delete(store.objectives.resolve(objective_id))
            self.forget_on_disk(store)

    def steer(self, objective_id: str, note: str) -> Result:
        note = checked_text(note, "note", _LONGEST_NOTE)
        return self.change(objective_id, partial(transitions.steered, note=note))

    def approve(self, objective_id: str, *, request: str | None = None) -> Result:
        return self._decide(objective_id, request, Decision(approved=True))

    def reject(self, objective_id: str, *, reason: str = "", request: str | None = None) -> Result:
        reason = reason.strip() and checked_text(reason, "reason", _LONGEST_NOTE)
        return self._decide(objective_id, request, Decision(approved=False, reason=reason))

    def conversation(self, objective_id: str) -> list[Result]:
        with self.store() as store:
            turns = store.objectives.turns(store.objectives.resolve(objective_id))
        return [self.status(turn) for turn in turns]

    def add_index(
        self,
        name: str,
        sources: Source | Sequence[Source],
        *,
        description: str | None = None,
        encoding: str | None = None,
    ) -> Index:
        with self.store() as store:
            built = index_build.build(store, self.settings, name, sources, description, encoding)
        return Index(**dict(built))

    def indexes(self) -> list[Index]:
        with self.store() as store:
            return [Index(**dict(index)) for index in store.indexes.all().values()]

    def remove_index(self, name: str) -> None:
        with self.store() as store:
            store.indexes.remove(name)
            self.forget_on_disk(store)

    def forget_on_disk(self, store: Store) -> None:
        """Another Redis's files are its owner's business."""
        if not self.settings.redis_url:
            store.connection.rewrite_history()

    def workers(self) -> int:
        with self.store() as store:
            return store.queues.listeners(store.queues.shared)

    def _is_moving(self, objective_id: str) -> bool:
        """Unlike `status`, this costs the same however many tasks are done."""
        with self.store() as store:
            objective = store.objectives.find(objective_id)
            return bool(objective.runnable) and not results.is_abandoned(store, objective.queue)

    def is_unattended(self, objective_id: str) -> bool:
        """Whether it is ready for the background workers, and there are none."""
        with self.store() as store:
            objective = store.objectives.find(objective_id)
            ready = bool(objective.runnable) and objective.queue == store.queues.shared
        return ready and not self.workers()

    def _decide(self, objective_id: str, request: str | None, decision: Decision) -> Result:
        def decide(objective: Objective) -> None:
            transitions.decided(objective, request, decision)
            with self.store() as store:  # its `run` is long gone, so background workers carry on
                if results.is_abandoned(store, objective.queue) and _portable(objective):
                    objective.queue = store.queues.shared

        return self.change(objective_id, decide)

    def change(self, objective_id: str, change: Callable[[Objective], None]) -> Result:
        with self.store() as store:
            before = store.objectives.find(objective_id)
            after = store.objectives.update(before.id, change)
            if after.queue != before.queue and results.is_abandoned(store, before.queue):
                store.queues.remove(before.queue)
        return self.status(after.id)

    @contextmanager
    def store(self) -> Iterator[Store]:
        """Connects on first use, so that bad arguments are refused before anything starts."""
        url = self._start_redis()
        if self._connected is None:
            connection = Connection(url, self.settings.key_prefix)
            connection.check()
            self._connected = Store(connection)
        try:
            with self._connected.connection.explained():
                yield self._connected
        except ServiceError:
            if not self.settings.redis_url:  # the private one ends itself when it can't write
                folders.require_room(self.settings.home)
            raise

    def _start_redis(self) -> str:
        """The URL of Redis. The private one is started, unless it is running."""
        return redis_server.url_for(self.settings)


def is_moving(result: Summary) -> bool:
    return result.state in (State.QUEUED, State.RUNNING)


def summaries(store: Store, ids: Sequence[str]) -> list[Summary]:
    abandoned = cache(partial(results.is_abandoned, store))
    return [
        from_records.summary(
            s, abandoned=bool(s.objective.runnable) and abandoned(s.objective.queue)
        )
        for s in store.objectives.snapshots(ids)
    ]


def require_portable(objective: Objective) -> None:
    if not _portable(objective):
        call = f"taskmill.run(resume={objective.id!r}, ...)"
        raise UsageError(f"{objective.id} was given llm= or tools=. Give them again: {call}")


def _portable(objective: Objective) -> bool:
    return not (objective.python_llm or objective.python_tools)
