"""This module keeps a step's journal.

A call that was recorded is replayed. A new one is reserved, made and recorded.
"""

import hashlib
import json
import random
import time
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from taskmill.engine import budget, transitions
from taskmill.engine.budget import Share
from taskmill.engine.resources import Resources
from taskmill.local import weights
from taskmill.store.pace import Demand
from taskmill.store.records import LOST, Entry, ModelRef, Objective, StopReason
from taskmill.store.steps import Allowance, Begun, Lease, Wait
from taskmill_config.errors import ServiceError, SetupError, Throttled

T = TypeVar("T", bound=BaseModel)
Kind = Literal["model", "tool", "read"]

_LONGEST_SLEEP_S = 2  # a longer wait frees the slot, and becomes a due time
_SHORTEST_KEY = 16
_LOOK_AT_THE_DAY_S = 60


class Deferred(Exception):
    """The step must be handed back, to be delivered again after a while."""

    def __init__(self, seconds: float = 0, why: str | None = None) -> None:
        self.seconds, self.why = seconds, why


class Outage(Deferred):
    """The step is deferred because a service is away, or the day's cap is reached."""


class BudgetSpent(Exception):
    def __init__(self, limit: StopReason) -> None:
        self.limit = limit


def digest_of(request: object) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True, default=str).encode()).hexdigest()


class Journal:
    """The record of one step's calls, from which a later run of the step replays them.

    A record is replayed once, and only for the very request that it answered. So a step that newer
    code picks up pays for its new questions, and gets no old replies to them. No record is ever
    dropped: one that isn't asked for again may be of a call that had an effect.
    """

    def __init__(self, resources: Resources, lease: Lease, objective: Objective) -> None:
        self.objective = objective  # as it was last seen
        self.unused = [_with_digest(entry) for _, entry in sorted(lease.records.items())]
        self.used: list[Entry] = []  # replayed or recorded by this run of the step
        self._resources, self._steps, self._lease = resources, resources.store.steps, lease
        self._entries = resources.store.entries
        self._next_position = max(lease.records, default=-1) + 1

    def read(self, name: str, kind: type[T], produce: Callable[[], T]) -> T:
        """Read something that can change, so that a replay sees what the first run saw."""
        digest = _digest_of_shape(kind)
        entry = self.replay("read", name, digest)
        if entry is None:
            output = produce().model_dump(mode="json")
            entry = self.record(self.entry("read", name, digest, output=output), None)
        return kind.model_validate(entry.output)

    def replay(self, kind: Kind, name: str, digest: str) -> Entry | None:
        for entry in self.unused:
            if (entry.kind, entry.name, entry.digest) == (kind, name, digest):
                self.used.append(self._entries.with_output(entry))
                self.unused.remove(entry)
                return self.used[-1]
        return None

    def can_replay(self, name: str, digest: str) -> bool:
        return any((entry.name, entry.digest) == (name, digest) for entry in self.unused)

    def entry(self, kind: Kind, name: str, digest: str, **fields: Any) -> Entry:
        place: dict[str, Any] = {"step": self._lease.step.name, "position": self._next_position}
        return Entry(kind=kind, name=name, digest=digest, at=time.time(), **place, **fields)

    def checkpoint(self) -> None:
        """Check, between calls, for a pause, a cancel, a takeover, a new note or a new budget."""
        self.objective = self._resources.store.objectives.load(self.objective.id)
        mine = self.objective.queue == self._lease.queue
        wanted = self._lease.step.name in self.objective.runnable
        # A suspect runs alone until it makes progress, and the others make way for it.
        in_the_way = (
            not self._lease.crashes if self._lease.alone else self._resources.step_lock.clearing
        )
        if self._resources.stopping.is_set() or in_the_way or not (mine and wanted):
            raise Deferred

    def mark_notes_used(self) -> None:
        """Mark as seen the notes that were sent with the last call."""
        if notes := self.objective.unused_notes:
            change = partial(transitions.notes_used, notes=notes)
            self._resources.store.objectives.update(self.objective.id, change)

    def mark_text_only(self, model: ModelRef) -> None:
        """Record that a model takes no pictures, so that steps leave them out and say so."""
        if model.name not in self.objective.text_only_models:
            change = partial(transitions.found_text_only, model=model.name)
            self._resources.store.objectives.update(self.objective.id, change)

    def progress(self, doing: str) -> None:
        """Show what a step is reading, and let it be interrupted. Reading is off the clock."""
        self._steps.renew(self._lease, doing, progressed=True)
        self._lease.crashes, self._lease.off_the_clock = 0, True
        self.checkpoint()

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

    def begin(
        self,
        intent: Entry,
        doing: str,
        share: Share = Share.WORKING,
        *,
        demand: Demand | None = None,
        has_effects: bool = False,
    ) -> Begun:
        """Reserve a call's cost, waiting briefly for room in the budget or for the rate limit.

        If the wait would be long, the step is deferred instead.
        """
        lost = self._redacted(intent.model_copy(update={"error": LOST}))
        waited_s = 0.0
        self.working()
        while True:
            allowed = self.allowance(share)
            verdict = self._steps.begin(
                self._lease, lost, doing, allowed, demand=demand, has_effects=has_effects
            )
            if isinstance(verdict, Begun):
                return verdict
            if not isinstance(verdict, Wait):
                raise BudgetSpent(verdict)
            if verdict.cause.endswith("_per_day"):
                raise self.until_tomorrow(verdict, intent)
            pause_s = max(verdict.seconds, 0.05)
            if (waited_s := waited_s + pause_s) > _LONGEST_SLEEP_S:
                cause = "the rate limit" if verdict.cause == "paced" else "room in the budget"
                raise Deferred(max(pause_s, 1), f"waiting for {cause}")
            time.sleep(pause_s)
            self.checkpoint()

    def can_afford(self, entry: Entry, share: Share) -> bool:
        meter, most = (
            self._resources.store.objectives.meter(self.objective.id),
            self.allowance(share),
        )
        tokens = meter.input + meter.output + entry.tokens.input + entry.tokens.output
        cost = meter.nanodollars + entry.nanodollars
        return tokens <= most.tokens and cost <= (most.nanodollars or cost)

    def allowance(self, share: Share) -> Allowance:
        caps = self._resources.daily_caps
        dollars = caps.max_cost_per_day
        return budget.allowance(self.objective, share)._replace(
            day_tokens=caps.max_tokens_per_day,
            day_nanodollars=None if dollars is None else int(dollars * 10**9),
        )

    def until_tomorrow(self, wait: Wait, intent: Entry) -> Exception:
        """Return the exception to raise at a daily cap.

        A deferred step looks again each minute, in case the cap has been raised.
        """
        if (cap := getattr(self._resources.daily_caps, wait.cause)) is None:
            return Deferred()  # the worker that had the cap has just left
        tokens, dollars = intent.tokens.input + intent.tokens.output, intent.nanodollars / 10**9
        needed, named = tokens if "tokens" in wait.cause else dollars, f"{wait.cause} ({cap:,})"
        if needed > cap:
            return SetupError(f"One call reserves {needed:,}, which is over {named}. Raise it.")
        why = f"the next day (UTC), as {named} is reached"
        if self._lease.queue != self._resources.store.queues.shared:
            return SetupError(f"It must wait for {why}. Resume it, and a worker will do so.")
        self._resources.daily_caps.tell(self.objective, why, wait.seconds)
        return Outage(min(wait.seconds, _LOOK_AT_THE_DAY_S), f"waiting for {why}")

    def require_price(self, model: ModelRef) -> None:
        is_capped = self._resources.daily_caps.max_cost_per_day is not None
        if is_capped and model.price is None and not weights.is_self_hosted(model.name):
            mend = "Submit it with TASKMILL_INPUT_PRICE and TASKMILL_OUTPUT_PRICE set."
            raise SetupError(
                f"max_cost_per_day can't be kept, as {model.name} has no price. {mend}"
            )

    def record(self, entry: Entry, begun: Begun | None) -> Entry:
        """Store the outcome at this position. Returns it as a replay will see it."""
        entry = self._redacted(entry)
        self._steps.settle(self._lease, entry, begun and begun.call, final=True)
        self.used.append(entry)
        self._next_position += 1
        return entry

    def record_ahead(self, entry: Entry, begun: Begun, *, is_the_last: bool) -> None:
        """Store and charge one of several calls that share a reservation, to be replayed later."""
        entry = self._redacted(entry.model_copy(update={"position": self._next_position}))
        is_final = not entry.error or bool(entry.error_type)
        call = begun.call if is_the_last else None
        self._steps.settle(self._lease, entry, call, final=is_final, is_charged=True)
        if is_final:
            self.unused.append(entry)
            self._next_position += 1

    def record_attempt(self, entry: Entry, begun: Begun, failure: Exception) -> None:
        """Store and charge a failed attempt. If a service is away, back off before the next."""
        failing_s = self._steps.settle(self._lease, self._redacted(entry), begun.call, final=False)
        if not isinstance(failure, ServiceError) or isinstance(failure, Throttled):
            return  # a call that was throttled waits for its turn as it begins again
        # An attempt that may have been billed eats the budget, so those are spaced further apart.
        growth, longest_s = (4, 600) if failure.maybe_billed else (2, 60)
        backoff_s = min(0.2 * growth ** min(self.failures, 10), longest_s)
        delay_s = max(failure.retry_after_s or 0, backoff_s * random.uniform(0.5, 1))
        why = self._resources.settings.redact(str(failure))
        self.pause_if_failing_too_long(failing_s + delay_s, failure)
        if delay_s > _LONGEST_SLEEP_S:
            raise Outage(delay_s, f"will try again: {why}")
        self._steps.renew(self._lease, f"trying again: {why}")
        time.sleep(delay_s)

    def pause_if_failing_too_long(self, failing_s: float, failure: Exception) -> None:
        """Pause a foreground `run`, by raising, if a service has been failing for too long."""
        settings = self._resources.settings
        attended = self._lease.queue != self._resources.store.queues.shared
        if attended and failing_s > settings.outage_wait:
            raise SetupError(f"{settings.redact(str(failure))} Resume when it is back.")

    @property
    def failures(self) -> int:
        """How many attempts at the call at this position have failed."""
        return self._lease.failures

    def lost(self, name: str) -> list[Entry]:
        """Return the calls to this tool that were begun and never settled."""
        return [entry for entry in self._lost if entry.name == name]

    def earlier_attempts(self, name: str) -> list[Entry]:
        """Return this step's calls to a tool from before the step failed and was started afresh."""
        if not self.objective.has_retries:
            return []
        own = {(entry.position, entry.at) for entry in (*self.used, *self.unused)}
        return [
            entry
            for entry in self._entries.tool_calls(self.objective.id)
            if (entry.step, entry.name) == (self._lease.step.name, name)
            and (entry.position, entry.at) not in own
        ]

    def doubts(self, name: str) -> list[Entry]:
        """Return the calls to this tool, by any step, whose outcome is unknown."""
        return [entry for entry in self._steps.doubts(self.objective.id) if entry.name == name]

    def clear_doubt(self, entry: Entry) -> None:
        self._steps.clear_doubt(self.objective.id, entry)

    @cached_property
    def _lost(self) -> list[Entry]:
        return list(map(_with_digest, self._steps.lost_calls(self._lease)))

    def _redacted(self, entry: Entry) -> Entry:
        redact = self._resources.settings.redact
        if entry.error:
            entry = entry.model_copy(update={"error": redact(entry.error)})
        return Entry.model_validate_json(redact(entry.model_dump_json(), shortest=_SHORTEST_KEY))


@cache
def _digest_of_shape(kind: type[BaseModel]) -> str:
    """Return a digest of a type's JSON schema, so that a value of another shape is read afresh.

    The schema includes the docstrings of the type and of the models within it.
    """
    return digest_of(kind.model_json_schema())


def _with_digest(entry: Entry) -> Entry:
    """Give a digest to an entry of format 1, which had none. It is made from the input alone."""
    return entry if entry.digest else entry.model_copy(update={"digest": digest_of(entry.input)})
