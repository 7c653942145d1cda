"""The client: submit objectives to background workers, follow them and steer them."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Unpack

from taskmill._api import indexing, viewing
from taskmill._api.submission import (
    BudgetOptions,
    Options,
    Source,
    Submission,
    checked_text,
    raised,
)
from taskmill._api.views import Call, Index, Result, Summary
from taskmill.engine import transitions
from taskmill.local import redis_server
from taskmill.store import Store
from taskmill.store.connection import Connection
from taskmill.store.records import Decision, Objective, State
from taskmill_config.errors import NotFound, UsageError
from taskmill_config.loading import load_settings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.tools import BaseTool

_LONGEST_POLL_S = 0.5
_LONGEST_NOTE = 500  # characters


class Client:
    """Keyword arguments are settings, such as `redis_url`, and outrank the environment.

    Wherever an id is asked for, a unique prefix of it will do.
    """

    def __init__(self, **settings: Any) -> None:
        self._settings = load_settings(**settings)
        self._connected: Store | None = None
        self._only_watches = False  # then it doesn't undo `taskmill stop`

    def submit(self, objective: str, **options: Unpack[Options]) -> str:
        """Queue an objective for the background workers, and return its id."""
        text = checked_text(objective)
        return self._submit(Submission(self._settings, options), text)

    def status(self, objective_id: str) -> Result:
        with self._store() as store:
            snapshot = store.objectives.snapshot(store.objectives.resolve(objective_id))
            objective = snapshot.objective
            return viewing.result(
                snapshot,
                store.objectives.outcomes(objective.id, 0, objective.iterations),
                store.objectives.activities(objective),
                store.outputs.names(objective.id),
                abandoned=_abandoned(store, objective.queue),
            )

    def objectives(self, *, limit: int = 50) -> list[Summary]:
        """The newest objectives first."""
        if limit < 1:
            raise UsageError("The limit must be 1 or more.")
        with self._store() as store:
            return summaries(store, store.listing.newest(limit))

    def result(
        self, objective_id: str, *, wait: bool = False, timeout: float | None = None
    ) -> Result:
        """With `wait`, return when it finishes or needs a person, or at the timeout (seconds)."""
        if timeout is not None and not wait:
            raise UsageError("A timeout goes with wait=True. Add that, or leave the timeout out.")
        started = time.monotonic()
        deadline = started + (float("inf") if timeout is None else timeout)
        while wait and self._is_moving(objective_id) and (now := time.monotonic()) < deadline:
            time.sleep(min(_LONGEST_POLL_S, 0.01 + (now - started) / 200, deadline - now))
        return self.status(objective_id)

    def file(self, objective_id: str, name: str) -> bytes:
        """One of the outputs that a result's `files` names."""
        result = self.status(objective_id)
        if name not in result.files:
            raise NotFound(f"{result.id} has no file {name!r}. It has: {', '.join(result.files)}")
        with self._store() as store:
            written = store.outputs.get(result.id, name)
        return result.markdown().encode() if written is None else written

    def trace(self, objective_id: str) -> list[Call]:
        with self._store() as store:
            objective = store.objectives.load(store.objectives.resolve(objective_id))
            entries = store.steps.journal(objective.id)
        priced = objective.model.price is not None
        return [viewing.call(entry, priced=priced) for entry in entries if entry.kind != "read"]

    def pause(self, objective_id: str) -> Result:
        """Calls in flight are finished and kept; no new one starts."""
        return self._change(objective_id, partial(transitions.paused, reason="Paused on request."))

    def resume(self, objective_id: str, **budget: Unpack[BudgetOptions]) -> Result:
        """Hand a paused or partial objective to background workers. Options are new totals."""

        def hand_over(objective: Objective) -> None:
            require_portable(objective)
            queue = self._settings.key_prefix
            transitions.resumed(objective, queue, raised(objective, self._settings, budget))

        return self._change(objective_id, hand_over)

    def cancel(self, objective_id: str) -> Result:
        return self._change(objective_id, transitions.cancelled)

    def delete(self, objective_id: str) -> None:
        """Remove an objective, its journal, and any documents that nothing else uses."""
        with self._store() as store:
            store.delete(store.objectives.resolve(objective_id))

    def steer(self, objective_id: str, note: str) -> Result:
        """Add guidance that holds from the next model call on."""
        note = checked_text(note, "note", _LONGEST_NOTE)
        return self._change(objective_id, partial(transitions.steered, note=note))

    def approve(self, objective_id: str, *, request: str | None = None) -> Result:
        return self._decide(objective_id, request, Decision(approved=True))

    def reject(self, objective_id: str, *, reason: str = "", request: str | None = None) -> Result:
        """The reason goes back to the planner or the agent, which tries another way."""
        reason = reason.strip() and checked_text(reason, "reason", _LONGEST_NOTE)
        return self._decide(objective_id, request, Decision(approved=False, reason=reason))

    def ask(
        self,
        objective_id: str,
        question: str,
        *,
        persona: str | None = None,
        llm: "BaseChatModel | None" = None,
        tools: "Sequence[BaseTool | Callable[..., Any]]" = (),
    ) -> Result:
        """One turn of the conversation on what an objective learned. The reply is its `report`."""
        from taskmill._api.foreground import Foreground

        with Foreground(self, llm, tools) as foreground:
            foreground.ask(objective_id, question, persona)
            foreground.wait()
        return self.status(foreground.id)

    def conversation(self, objective_id: str) -> list[Result]:
        """The turns so far. The `objective` of each is what was asked."""
        with self._store() as store:
            turns = store.objectives.turns(store.objectives.resolve(objective_id))
        return [self.status(turn) for turn in turns]

    def add_index(
        self, name: str, sources: Source | Sequence[Source], *, description: str | None = None
    ) -> Index:
        """Build a collection, or make it match the sources, embedding only what changed."""
        with self._store() as store:
            return Index(**dict(indexing.build(store, self._settings, name, sources, description)))

    def indexes(self) -> list[Index]:
        with self._store() as store:
            return [Index(**dict(index)) for index in store.indexes.all().values()]

    def remove_index(self, name: str) -> None:
        """Objectives that were submitted with it keep their copy."""
        with self._store() as store:
            store.indexes.remove(name)

    def workers(self) -> int:
        """How many background worker processes are alive."""
        with self._store() as store:
            return store.queues.listeners(store.queues.shared)

    def _submit(self, submission: Submission, text: str) -> str:
        submission.hint(text)
        with self._store() as store:
            return submission.create(store, text, store.queues.shared)

    def _is_moving(self, objective_id: str) -> bool:
        """Unlike `status`, this costs the same however many tasks are done."""
        with self._store() as store:
            objective = store.objectives.load(store.objectives.resolve(objective_id))
            return bool(objective.runnable) and not _abandoned(store, objective.queue)

    def _unattended(self, objective_id: str) -> bool:
        """Whether it is ready for the background workers, and there are none."""
        with self._store() as store:
            objective = store.objectives.load(store.objectives.resolve(objective_id))
            ready = bool(objective.runnable) and objective.queue == store.queues.shared
        return ready and not self.workers()

    def _decide(self, objective_id: str, request: str | None, decision: Decision) -> Result:
        def decide(objective: Objective) -> None:
            transitions.decided(objective, request, decision)
            with self._store() as store:  # its `run` is long gone, so background workers carry on
                if _abandoned(store, objective.queue) and _portable(objective):
                    objective.queue = store.queues.shared

        return self._change(objective_id, decide)

    def _change(self, objective_id: str, change: Callable[[Objective], None]) -> Result:
        with self._store() as store:
            before = store.objectives.load(store.objectives.resolve(objective_id))
            after = store.objectives.update(before.id, change)
            if after.queue != before.queue and _abandoned(store, before.queue):
                store.queues.remove(before.queue)
        return self.status(after.id)

    @contextmanager
    def _store(self) -> Iterator[Store]:
        """Connects on first use, so that bad arguments are refused before anything starts."""
        if self._connected and self._only_watches:
            redis_server.revive(self._settings)
        else:
            url = redis_server.url_for(self._settings)
        if self._connected is None:
            connection = Connection(url, self._settings.key_prefix)
            connection.check()
            self._connected = Store(connection)
        with self._connected.connection.explained():
            yield self._connected


def is_moving(result: Summary) -> bool:
    return result.state in (State.QUEUED, State.RUNNING)


def summaries(store: Store, ids: Sequence[str]) -> list[Summary]:
    abandoned = cache(partial(_abandoned, store))
    return [
        viewing.summary(s, abandoned=bool(s.objective.runnable) and abandoned(s.objective.queue))
        for s in store.objectives.snapshots(ids)
    ]


def require_portable(objective: Objective) -> None:
    if not _portable(objective):
        call = f"taskmill.run(resume={objective.id!r}, ...)"
        raise UsageError(f"{objective.id} was given llm= or tools=. Give them again: {call}")


def _portable(objective: Objective) -> bool:
    return not (objective.python_llm or objective.python_tools)


def _abandoned(store: Store, queue: str) -> bool:
    return queue != store.queues.shared and not store.queues.listeners(queue)
