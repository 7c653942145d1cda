"""This module stores the leases on steps, and the journal entries that their holders write."""

import math
import secrets
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from taskmill.store import pace
from taskmill.store.connection import Connection, decoded
from taskmill.store.entries import Entries
from taskmill.store.pace import Demand
from taskmill.store.records import LOST, UNKNOWN, Entry, StopReason

_SUSPECT_AFTER_CRASHES = 2


class LeaseLost(Exception):
    """The step has passed to another worker, or its objective was deleted."""


class StepRef(NamedTuple):
    objective_id: str
    name: str

    def __str__(self) -> str:
        return f"{self.objective_id}:{self.name}"


@dataclass
class Lease:
    step: StepRef
    queue: str
    seconds: float
    token: str = field(default_factory=lambda: secrets.token_hex(12))
    off_the_clock: bool = False  # waiting, which spends none of the time budget
    alone: bool = False  # its worker runs nothing else meanwhile
    failures: int = 0  # attempts at the current call
    crashes: int = 0  # holders that vanished since the step last made progress
    crashes_waiting: int = 0  # those of them that were only waiting for a model's reply
    records: dict[int, Entry] = field(default_factory=dict)
    has_lost_calls: bool = False


class Allowance(NamedTuple):
    """The totals that an objective's meter must stay within.

    The first three are those of the current phase's share of the budget.
    """

    tokens: int
    nanodollars: int | None
    ms: int
    all_tokens: int  # of the whole budget, which even the worst case must fit
    all_nanodollars: int | None
    day_tokens: int | None = None  # and those of the day, over all objectives
    day_nanodollars: int | None = None


class Begun(NamedTuple):
    call: str
    seconds_left: float


class Wait(NamedTuple):
    cause: Literal["crowded", "paced", "max_tokens_per_day", "max_cost_per_day"]
    seconds: float


def step_keys(connection: Connection, step: StepRef, queue: str) -> list[str]:
    """Return the Redis keys that the Lua scripts' prelude expects."""
    return [
        connection.key("step", str(step)),
        connection.key("meter", step.objective_id),
        connection.key("journal", step.objective_id),
        connection.key("due", queue),
    ]


class Steps:
    def __init__(self, connection: Connection, entries: Entries) -> None:
        self._connection, self._entries = connection, entries

    def acquire(self, lease: Lease) -> Literal["taken", "busy", "suspect"]:
        """Try to take a step's lease, and return how that went.

        A step whose workers keep dying is a "suspect". Only a worker that runs it alone gets it.
        """
        verdict, *rest = self._run(
            "acquire",
            lease,
            lease_ms=int(lease.seconds * 1000),
            suspect_after=_SUSPECT_AFTER_CRASHES,
            alone=lease.alone,
            may_take_over=self._connection.is_steady(),
        )
        if verdict != b"taken":
            return "busy" if verdict == b"busy" else "suspect"
        self._restore(lease, decoded(dict(zip(rest[0][::2], rest[0][1::2], strict=True))))
        return "taken"

    def renew(self, lease: Lease, doing: str | None = None, *, progressed: bool = False) -> bool:
        """Extend a lease, and return False if it has passed to another worker.

        Callers may ignore the result, because the old holder's next write is refused.
        """
        lease_ms = int(lease.seconds * 1000)
        return bool(
            self._run(
                "renew",
                lease,
                lease_ms=lease_ms,
                doing=doing,
                progressed=progressed,
                off_the_clock=lease.off_the_clock,
            )
        )

    def release(self, lease: Lease, delay_s: float = 0, why: str | None = None) -> None:
        delay_ms = int(delay_s * 1000)
        self._run("release", lease, delay_ms=delay_ms, why=why, off_the_clock=lease.off_the_clock)

    def begin(
        self,
        lease: Lease,
        intent: Entry,
        doing: str,
        allowance: Allowance,
        *,
        demand: Demand | None = None,
        has_effects: bool = False,
    ) -> Begun | Wait | StopReason:
        """Reserve the cost of `intent`, which is the entry that will stand if the call is lost.

        A call to a model has a `demand`, and also needs its turn.
        """
        call, most = secrets.token_hex(8), _amounts(intent)
        verdict, *rest = self._run(
            "begin",
            lease,
            self._connection.key("pace", demand.model if demand else ""),
            call=call,
            position=intent.position,
            intent=self._entries.packed(lease.step.objective_id, intent, is_paid_for=False),
            doing=doing,
            effect=_effect(intent) if has_effects else None,
            billable=int(any(most.values())),
            hold=most,
            likely_tokens=demand.tokens if demand else most["input"] + most["output"],
            likely_cost=demand.nanodollars if demand else intent.nanodollars,
            all_tokens=allowance.all_tokens,
            all_cost=allowance.all_nanodollars,
            max_tokens=allowance.tokens,
            max_cost=allowance.nanodollars,
            max_time=allowance.ms,
            day_tokens=allowance.day_tokens,
            day_cost=allowance.day_nanodollars,
            minute_ms=pace.MINUTE_MS,
            requests=demand and demand.requests,
            requests_per_minute=demand and demand.requests_per_minute,
            tokens_per_minute=demand and demand.tokens_per_minute,
        )
        match verdict.decode():
            case "stale":
                raise LeaseLost
            case "begun":
                return Begun(call, rest[0] / 1000)
            case "crowded" | "paced" | "max_tokens_per_day" | "max_cost_per_day" as cause:
                return Wait(cause, rest[0] / 1000 if rest else 0)
            case limit:
                return StopReason(limit)

    def settle(
        self, lease: Lease, entry: Entry, call: str | None, *, final: bool, is_charged: bool = False
    ) -> float:
        """Store an entry, and return for how many seconds the attempts at its call have failed.

        The entry is charged if it closes a `call`, or if `is_charged` says so.
        """
        billed = entry.tokens.input > 0
        verdict, *rest = self._run(
            "settle",
            lease,
            call=call,
            position=entry.position,
            entry=self._entries.packed(lease.step.objective_id, entry, is_paid_for=True),
            spent=_amounts(entry),
            calls=int(billed),
            estimated=int(billed and entry.tokens.estimated),
            took_ms=int(entry.seconds * 1000),
            final=final,
            charged=is_charged,
            doubt=_effect(entry) if entry.error_type == UNKNOWN else None,
        )
        if verdict == b"stale":
            raise LeaseLost
        lease.failures, lease.crashes = rest[0], 0 if final else lease.crashes
        return float(rest[1] / 1000)

    def prepay(self, lease: Lease, intent: Entry, allowance: Allowance) -> StopReason | Wait | None:
        """Charge for a call that is made within another, or return the limit that forbids it."""
        limits = {"max_tokens": allowance.tokens, "max_cost": allowance.nanodollars}
        limits |= {"day_tokens": allowance.day_tokens, "day_cost": allowance.day_nanodollars}
        verdict = self._run(
            "charge", lease, charge=secrets.token_hex(8), **_amounts(intent), **limits
        ).decode()
        if verdict == "stale":
            raise LeaseLost
        if verdict.endswith("_per_day"):
            return Wait(verdict, math.inf)
        return None if verdict == "done" else StopReason(verdict)

    def refund(self, lease: Lease, intent: Entry, entry: Entry) -> None:
        """Record a prepaid call, and give back what it didn't cost."""
        self._run(
            "charge",
            lease,
            charge=secrets.token_hex(8),
            entry=entry.model_dump_json(),
            estimated=int(entry.tokens.estimated),
            input=entry.tokens.input - intent.tokens.input,
            nanodollars=entry.nanodollars - intent.nanodollars,
        )

    def doubts(self, objective_id: str) -> list[Entry]:
        """Return the objective's calls with side effects whose outcome nobody knows."""
        stored = self._connection.redis.hvals(self._connection.key("doubts", objective_id))
        return sorted(map(Entry.model_validate_json, stored), key=lambda entry: entry.at)

    def clear_doubt(self, objective_id: str, entry: Entry) -> None:
        self._connection.redis.hdel(self._connection.key("doubts", objective_id), _effect(entry))

    def lost_calls(self, lease: Lease) -> list[Entry]:
        """Return the step's tool calls that were begun and never settled."""
        if not lease.has_lost_calls:
            return []
        entries = self._entries.tool_calls(lease.step.objective_id)
        return [entry for entry in entries if (entry.step, entry.error) == (lease.step.name, LOST)]

    def hurry(self, step: StepRef, queue: str) -> bool:
        """End the step's back-off, and return False if it wasn't in one."""
        keys = step_keys(self._connection, step, queue)
        return bool(self._connection.run("hurry", keys, member=str(step)))

    def _restore(self, lease: Lease, fields: dict[str, str]) -> None:
        def numbered(kind: str) -> dict[int, int]:
            names = (name for name in fields if name.startswith(kind))
            return {int(name.removeprefix(kind)): int(fields[name]) for name in names}

        lease.crashes = int(fields.get("crashes", 0))
        lease.crashes_waiting = int(fields.get("crashes_waiting", 0))
        lease.failures = int(fields.get("failures", 0))
        lease.has_lost_calls = bool(numbered("lost:"))
        indexes = numbered("record:")
        pipeline = self._connection.redis.pipeline(transaction=False)
        for index in indexes.values():
            pipeline.lindex(self._connection.key("journal", lease.step.objective_id), index)
        stored = zip(indexes, pipeline.execute(), strict=True)
        lease.records = {at: Entry.model_validate_json(entry) for at, entry in stored if entry}

    def _run(self, script: str, lease: Lease, *more_keys: str, **arguments: object) -> Any:
        keys = [*step_keys(self._connection, lease.step, lease.queue), *more_keys]
        return self._connection.run(
            script, keys, token=lease.token, member=str(lease.step), **arguments
        )


def _effect(entry: Entry) -> str:
    return f"{entry.name}:{entry.digest}"


def _amounts(entry: Entry) -> dict[str, int]:
    tokens = entry.tokens
    return {"input": tokens.input, "output": tokens.output, "nanodollars": entry.nanodollars}
