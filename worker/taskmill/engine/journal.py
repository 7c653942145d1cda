"""A step's journal. What was recorded is replayed; what is new is reserved, done and recorded."""

import hashlib
import json
import random
import time
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from taskmill.engine import budget
from taskmill.engine.toolkit import Toolkit
from taskmill.engine.transitions import Step
from taskmill.store.records import Approval, Decision, Entry, Objective, StopReason
from taskmill.store.steps import Begun, Lease, Wait
from taskmill_config.errors import ServiceError, SetupError

T = TypeVar("T", bound=BaseModel)
Kind = Literal["model", "tool", "read"]

_LONGEST_SLEEP_S = 2  # a longer wait frees the slot, and becomes a due time
_SHORTEST_KEY = 16


class Deferred(Exception):
    """The step must be handed back, to be delivered again after a while."""

    def __init__(self, seconds: float = 0, why: str | None = None) -> None:
        self.seconds, self.why = seconds, why


class Outage(Deferred):
    """Deferred because a service is away."""


class Parked(Exception):
    def __init__(self, approval: Approval) -> None:
        self.approval = approval


class BudgetSpent(Exception):
    def __init__(self, limit: StopReason) -> None:
        self.limit = limit


class Journal:
    """Records are keyed by their position in the step, never by their content."""

    def __init__(self, toolkit: Toolkit, lease: Lease, objective: Objective) -> None:
        self.objective = objective  # as it was last seen
        self._toolkit, self._steps, self._lease = toolkit, toolkit.store.steps, lease
        self._position = 0

    def read(self, name: str, kind: type[T], produce: Callable[[], T]) -> T:
        """Read something that can change, so that a replay sees what the first run saw."""
        entry = self.replay("read", name)
        if entry is None:
            entry = self.entry("read", name, output=produce().model_dump(mode="json"))
            entry = self.record(entry, None)
        return kind.model_validate(entry.output)

    def replay(self, kind: Kind, name: str) -> Entry | None:
        entry = self._lease.records.get(self._position)
        if entry and (entry.kind, entry.name) != (kind, name):
            self._steps.forget_from(self._lease, self._position)
            return None
        self._position += entry is not None
        return entry

    def entry(self, kind: Kind, name: str, **fields: Any) -> Entry:
        step, position = self._lease.step.name, self._position
        return Entry(step=step, position=position, kind=kind, name=name, at=time.time(), **fields)

    def checkpoint(self) -> None:
        """Between calls: notice a pause, a cancel, a takeover, a new note or a new budget."""
        self.objective = self._toolkit.store.objectives.load(self.objective.id)
        mine = self.objective.queue == self._lease.queue
        wanted = self._lease.step.name in self.objective.runnable
        # A suspect runs alone until it makes progress, and the others make way for it.
        in_the_way = not self._lease.crashes if self._lease.alone else self._toolkit.gate.clearing
        if self._toolkit.stopping.is_set() or in_the_way or not (mine and wanted):
            raise Deferred

    def progress(self, doing: str) -> None:
        """Show what a step that makes no calls is doing, and let it be interrupted."""
        self._steps.renew(self._lease, doing, progressed=True)
        self._lease.crashes = 0
        self.checkpoint()
        used_ms = self._toolkit.store.objectives.meter(self.objective.id).ms
        if used_ms >= budget.allowance(self.objective, finishing=False).ms:
            raise BudgetSpent(StopReason.MAX_TIME)

    def waiting(self, doing: str) -> None:
        """Stop the objective's clock until `working`, and let the step be interrupted meanwhile."""
        if not self._lease.off_the_clock:
            self._steps.renew(self._lease, doing)
            self._lease.off_the_clock = True
        self.checkpoint()

    def working(self) -> None:
        if self._lease.off_the_clock:
            self._steps.renew(self._lease)
            self._lease.off_the_clock = False

    def begin(self, intent: Entry, doing: str) -> Begun:
        """Reserve the intent's cost, waiting a little for neighbours to settle or for our turn."""
        lost = intent.model_copy(update={"error": "Lost: its worker stopped during the call."})
        pace = self.objective.model.name, self._toolkit.settings.requests_per_minute
        waited_s = 0.0
        while True:
            allowed = budget.allowance(
                self.objective, finishing=self._lease.step.name == Step.FINISH
            )
            verdict = self._steps.begin(self._lease, self._redacted(lost), doing, allowed, pace)
            if isinstance(verdict, Begun):
                return verdict
            if not isinstance(verdict, Wait):
                raise BudgetSpent(verdict)
            pause_s = max(verdict.seconds, 0.05)
            if (waited_s := waited_s + pause_s) > _LONGEST_SLEEP_S:
                cause = "the rate limit" if verdict.cause == "paced" else "room in the budget"
                raise Deferred(max(pause_s, 1), f"waiting for {cause}")
            time.sleep(pause_s)
            self.checkpoint()

    def record(self, entry: Entry, begun: Begun | None) -> Entry:
        """Store the outcome at this position. Returns it as a replay will see it."""
        entry = self._redacted(entry)
        self._steps.settle(self._lease, entry, begun and begun.call, final=True)
        self._position += 1
        return entry

    def record_attempt(self, entry: Entry, begun: Begun, failure: Exception) -> None:
        """Store and charge a failed attempt. If a service is away, back off before the next."""
        failing_s = self._steps.settle(self._lease, self._redacted(entry), begun.call, final=False)
        if not isinstance(failure, ServiceError):
            return
        # An attempt that may have been billed eats the budget, so those are spaced further apart.
        growth, longest_s = (4, 600) if failure.maybe_billed else (2, 60)
        backoff_s = min(0.2 * growth ** min(self.failures, 10), longest_s)
        delay_s = max(failure.retry_after_s or 0, backoff_s * random.uniform(0.5, 1))
        why = self._toolkit.settings.redact(str(failure))
        attended = self._lease.queue != self._toolkit.store.queues.shared
        if attended and failing_s + delay_s > self._toolkit.settings.outage_wait:
            raise SetupError(f"{why} Resume when it is back.")
        if delay_s > _LONGEST_SLEEP_S:
            raise Outage(delay_s, f"will try again: {why}")
        self._steps.renew(self._lease, f"trying again: {why}")
        time.sleep(delay_s)

    @property
    def failures(self) -> int:
        """How many attempts at the call at this position have failed."""
        return self._lease.failures

    @property
    def interrupted(self) -> int:
        """How often the call at this position was begun and never settled."""
        return self._lease.lost_calls.get(self._position, 0)

    def decision(self, tool: str | None, arguments: dict[str, Any], reason: str) -> Decision:
        """The user's answer; until there is one, the step is parked. It holds for one attempt.

        The request's id covers the arguments, so a replay that goes another way asks again.
        """
        step = self._lease.step.name
        asked = json.dumps([self._position, self.interrupted, tool, arguments], sort_keys=True)
        request = f"{step}-{hashlib.sha256(asked.encode()).hexdigest()[:8]}"
        if request not in self.objective.decisions:
            raise Parked(
                Approval(id=request, step=step, tool=tool, arguments=arguments, reason=reason)
            )
        return self.objective.decisions[request]

    def _redacted(self, entry: Entry) -> Entry:
        redact = self._toolkit.settings.redact
        if entry.error:
            entry = entry.model_copy(update={"error": redact(entry.error)})
        return Entry.model_validate_json(redact(entry.model_dump_json(), shortest=_SHORTEST_KEY))
