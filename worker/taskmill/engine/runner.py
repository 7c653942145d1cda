"""This module runs one delivered step: it takes the lease, works, and commits or hands back."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from taskmill.engine import transitions
from taskmill.engine.approvals import Parked
from taskmill.engine.context import StepContext
from taskmill.engine.handlers import Commit, Handlers
from taskmill.engine.journal import BudgetSpent, Deferred, Outage
from taskmill.engine.resources import Resources
from taskmill.store.objectives import StepResult
from taskmill.store.records import Objective, State, StepKind
from taskmill.store.steps import Lease, LeaseLost, StepRef
from taskmill_config.errors import NotFound, ServiceError, SetupError, TaskmillError
from taskmill_planner.llm.requests import ModelError, Refused

log = logging.getLogger("taskmill.runner")

_MOST_CRASHES = 5
_UNJOURNALLED_RETRY_S = 15


class Runner:
    def __init__(self, resources: Resources, queue: str, handlers: Handlers) -> None:
        self._resources, self._store, self._queue = resources, resources.store, queue
        self._handlers = handlers
        self.held: dict[str, Lease] = {}  # by token
        self.changed = threading.Event()  # set whenever a step ends
        self.failing_since: float | None = None  # while no step gets past an outage
        self.last_outage = ""

    def run(self, step: StepRef) -> None:
        lease = Lease(step, self._queue, self._resources.settings.lease)
        with self._resources.step_lock.together():
            lease.alone = self._deliver(lease)
        if lease.alone:
            with self._resources.step_lock.alone():
                self._deliver(lease)

    def _deliver(self, lease: Lease) -> bool:
        """Take the step's lease and work on it. Return True instead if it must run alone."""
        if self._resources.stopping.is_set():
            return False
        verdict = self._store.steps.acquire(lease)
        if verdict != "taken":
            return verdict == "suspect"
        self.held[lease.token] = lease
        try:
            with self._store.connection.explained():
                self._work(lease)
        except (LeaseLost, NotFound):
            _log(logging.WARNING, lease, "dropped: it was deleted, or passed to another worker")
            self._discard_if_deleted(lease.step.objective_id)
        except SetupError as error:  # Redis refuses writes; the lease will run out
            _log(logging.ERROR, lease, str(error))
        finally:
            del self.held[lease.token]
            self.changed.set()
        return False

    def _discard_if_deleted(self, objective_id: str) -> None:
        """Remove the blobs that the step wrote after its objective was deleted."""
        with suppress(TaskmillError), self._store.connection.explained():
            if not self._store.objectives.snapshot_if_any(objective_id):
                self._store.storage.discard(objective_id)
                self._store.storage.empty_trash()

    def _work(self, lease: Lease) -> None:
        objective, name = self._store.objectives.load(lease.step.objective_id), lease.step.name
        if objective.state is State.QUEUED:
            objective = self._store.objectives.update(
                objective.id, partial(transitions.begun, now=time.time())
            )
        if name not in objective.steps:  # another step has ended it meanwhile
            self._defer(lease, Deferred())
            return
        started = time.monotonic()
        step = StepContext(self._resources, lease, objective)
        try:
            commit = self._perform(step, lease)
        except Deferred as deferred:
            self._defer(lease, deferred)
        except ServiceError as error:
            self._defer(lease, Outage(_UNJOURNALLED_RETRY_S, self._said(error)))
        except Parked as parked:
            change = partial(transitions.parked, approval=parked.approval)
            self._commit(lease, change, f"waits for approval of request {parked.approval.id}")
        except BudgetSpent as spent:
            budget = step.journal.objective.budget
            change = partial(transitions.out_of_budget, step=name, limit=spent.limit, budget=budget)
            self._commit(lease, change, f"stopped at {spent.limit}")
        except SetupError as error:
            change = partial(transitions.obstructed, step=name, reason=self._said(error))
            self._commit(lease, change, f"paused its objective: {self._said(error)}")
        else:
            self.failing_since = None
            step.journal.working()
            said = f"committed after {time.monotonic() - started:.1f} s"
            self._commit(lease, commit.change, said, commit.result)

    def _perform(self, step: StepContext, lease: Lease) -> Commit:
        handler = self._handlers[step.kind]
        # A crash while waiting for a model counts half, as the step is seldom to blame.
        if lease.crashes - lease.crashes_waiting / 2 >= _MOST_CRASHES:
            reason = f"Its worker died {lease.crashes} times in a row during {step.name}."
            _log(logging.ERROR, lease, f"failed: {reason}")
            return handler.on_failure(step, reason)
        try:
            with self._store.connection.explained(), step.paying_for_embeddings():
                return handler.perform(step)
        except BudgetSpent:
            # These steps must end even with no budget left.
            if step.kind in (StepKind.FINISH, StepKind.ASSEMBLE):
                return handler.on_failure(step, "The budget is spent.")
            raise
        except (Deferred, Parked, LeaseLost, NotFound, ServiceError, SetupError):
            raise
        except Refused as error:
            return handler.on_refusal(step, self._said(error))
        except ModelError as error:
            return handler.on_failure(step, self._said(error))
        except Exception as error:  # a bug: it must not take the objective's other work with it
            log.exception("%s %s hit a bug in Taskmill", *lease.step)
            reason = f"A bug in Taskmill: {type(error).__name__}: {self._said(error)}"
            return handler.on_failure(step, reason)

    def _defer(self, lease: Lease, deferred: Deferred) -> None:
        if isinstance(deferred, Outage):
            self.failing_since = self.failing_since or time.monotonic()
            self.last_outage = deferred.why or ""
        self._store.steps.release(lease, deferred.seconds, deferred.why)
        level = logging.WARNING if isinstance(deferred, Outage) else logging.DEBUG
        _log(
            level,
            lease,
            f"handed back for {deferred.seconds:.0f} s: {deferred.why or 'interrupted'}",
        )

    def _commit(
        self,
        lease: Lease,
        change: Callable[[Objective], None],
        said: str,
        result: StepResult | None = None,
    ) -> None:
        objective = self._store.objectives.update(lease.step.objective_id, change, lease, result)
        if objective.state.finished:
            said += f"; {objective.state} ({objective.stop_reason})"
        _log(logging.INFO, lease, said)

    def _said(self, error: Exception) -> str:
        return self._resources.settings.redact(str(error))


def _log(level: int, lease: Lease, said: str) -> None:
    fields = {"objective": lease.step.objective_id, "step": lease.step.name}
    log.log(level, "%s %s %s", *lease.step, said, extra=fields)
