"""This module stores objectives. Each change is read, decided in Python, and committed by Lua."""

import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakValueDictionary

from taskmill.store.connection import Command, Connection, decoded, milliseconds
from taskmill.store.listing import Listing, list_key
from taskmill.store.migration import read_objective
from taskmill.store.queues import GRACE_MS, Queues
from taskmill.store.records import Entry, Meter, Objective
from taskmill.store.rows import Cells, Row, Rows
from taskmill.store.schedules import Notice, news_of
from taskmill.store.steps import Lease, LeaseLost, StepRef, step_keys
from taskmill.store.timers import Timers
from taskmill_config import errors
from taskmill_config.errors import NotFound, UsageError
from taskmill_planner.deliverable import Deliverable
from taskmill_planner.text.strings import one_line
from taskmill_planner.types import Outcome

_ID_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"
_PARTS = ("objective", "meter", "journal", "outcomes", "steps", "outputs", "urls", "turns")
_PARTS_OF_SOME = ("subjects", "rows", "doubts")


class StepResult(NamedTuple):
    """What a finished step stores, beside its change to the objective."""

    outcome: Outcome | None = None
    deliverable: Deliverable | None = None
    row: Row | None = None
    records: Sequence[Cells] = ()  # the records of the row's document


class Snapshot(NamedTuple):
    objective: Objective
    meter: Meter
    deliverable: Deliverable | None


def new_id() -> str:
    return "".join(secrets.choice(_ID_ALPHABET) for _ in range(8))


class Objectives:
    def __init__(
        self,
        connection: Connection,
        queues: Queues,
        listing: Listing,
        notices: Timers[Notice],
        rows: Rows,
    ) -> None:
        self._notices, self._rows = notices, rows
        self._connection, self._queues, self._listing = connection, queues, listing
        self._redis, self._key = connection.redis, connection.key
        # Many rows end at once. Within a process they take turns, instead of each trying again.
        self._turns: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()

    def create(self, objective: Objective) -> None:
        if self._commit(objective.id, "", self.creation(objective)):
            self.start(objective)

    def creation(self, objective: Objective) -> list[Command]:
        """Return the writes that create an objective, to be committed with the caller's own."""
        now_ms = milliseconds(self._redis.time())
        commands: list[Command] = [
            ("HSETNX", self._key("objective", objective.id), "write", "first"),
            ("ZADD", self._key("ids"), 0, objective.id),
            *self._listing.writes(objective, None),
            *self._writes(objective, objective.queue, [], now_ms),
        ]
        if objective.turn:
            commands.append(("RPUSH", self._key("turns", objective.turn.about), objective.id))
        if objective.first_run:
            runs = self._key("series", objective.series)
            commands.append(("SADD", runs, objective.first_run, objective.id))
        return commands

    def start(self, objective: Objective) -> None:
        self._queues.enqueue(objective.queue, jobs_for(objective, objective.runnable))

    def tracing(self, objective_id: str | None, entry: Entry) -> list[Command]:
        """Return the write that adds an entry to an objective's journal, if that still exists."""
        key = self._key("journal", objective_id or "")
        return [("RPUSHX", key, entry.model_dump_json())]

    def update(
        self,
        objective_id: str,
        change: Callable[[Objective], None],
        lease: Lease | None = None,
        result: StepResult | None = None,
    ) -> Objective:
        """Apply `change`, which may be called again if another writer got in between.

        A lease is checked and given up in the same commit. With a result, its step is over;
        without one, the step keeps its journal for a later replay.
        """
        rows = {}
        if lease and result:
            rows = self._rows.fields(objective_id, lease.step.name, result.row, result.records)
        with self._turns.setdefault(objective_id, threading.Semaphore()):
            while True:
                objective, after, now_ms = self._read(objective_id)
                queue, before, stood = (
                    objective.queue,
                    list(objective.runnable),
                    list_key(objective),
                )
                unchanged = objective.model_copy(deep=True) if objective.notify else None
                change(objective)
                kept = before if objective.queue == queue else []
                commands = list(self._writes(objective, queue, before, now_ms))
                commands += self._listing.writes(objective, stood)
                if unchanged:
                    commands += self._news(objective, unchanged, now_ms / 1000, lease)
                if lease:
                    commands += self._step_writes(lease, result, rows, objective.state.finished)
                if self._commit(objective_id, after, commands, lease):
                    break
        fresh = [step for step in objective.runnable if step not in kept]
        self._queues.enqueue(objective.queue, jobs_for(objective, fresh))
        return objective

    def delete(self, objective_id: str) -> Objective:
        while True:
            objective, after, _ = self._read(objective_id)
            names = [
                name.decode() for name in self._redis.smembers(self._key("steps", objective_id))
            ]
            steps = [str(StepRef(objective_id, name)) for name in names]
            commands: list[Command] = [
                *(("ZREM", self._key("due", objective.queue), step) for step in steps),
                *(("UNLINK", self._key("step", step)) for step in steps),
                *(("ZREM", self._key(i), objective_id) for i in ("ids", "finished")),
                *self._listing.removals(objective),
                (
                    "UNLINK",
                    *(self._key(part, objective_id) for part in (*_PARTS, *_PARTS_OF_SOME)),
                ),
            ]
            if objective.turn:
                commands.append(("LREM", self._key("turns", objective.turn.about), 0, objective_id))
            if self._commit(objective_id, after, commands):
                self._leave_its_series(objective)
                return objective

    def _leave_its_series(self, objective: Objective) -> None:
        """Take a run out of its series, and delete the shared log of reviews if it was the last."""
        runs, log = (self._key(part, objective.series) for part in ("series", "reviews"))
        self._redis.srem(runs, objective.id)
        others = [self._key("objective", run.decode()) for run in self._redis.smembers(runs)]
        if not (others and self._redis.exists(*others)):
            self._redis.unlink(runs, log)

    def load(self, objective_id: str) -> Objective:
        return _parse(
            objective_id, self._redis.hget(self._key("objective", objective_id), "record")
        )

    def find(self, prefix: str) -> Objective:
        """Load an objective by its id, or by the start of that."""
        return self.load(self.resolve(prefix))

    def snapshot(self, objective_id: str) -> Snapshot:
        if (found := self.snapshot_if_any(objective_id)) is None:
            raise _gone(objective_id)
        return found

    def snapshot_if_any(self, objective_id: str | None) -> Snapshot | None:
        return next(iter(self.snapshots([objective_id])), None) if objective_id else None

    def snapshots(self, ids: Sequence[str]) -> list[Snapshot]:
        """Return the snapshots of those objectives that still exist."""
        # A full Redis may refuse a transaction, even one that only reads.
        pipeline = self._redis.pipeline(transaction=False)
        for objective_id in ids:
            pipeline.hmget(self._key("objective", objective_id), "record", "deliverable")
            pipeline.hgetall(self._key("meter", objective_id))
        replies = pipeline.execute()
        return [
            Snapshot(
                read_objective(record),
                Meter.model_validate(decoded(meter)),
                Deliverable.model_validate_json(deliverable) if deliverable else None,
            )
            for (record, deliverable), meter in zip(replies[::2], replies[1::2], strict=True)
            if record
        ]

    def meter(self, objective_id: str) -> Meter:
        return Meter.model_validate(decoded(self._redis.hgetall(self._key("meter", objective_id))))

    def outcomes(self, objective_id: str, start: int, stop: int) -> list[Outcome]:
        """Return a slice of the executed tasks, in the order of their commits."""
        key = self._key("outcomes", objective_id)
        stored = self._redis.lrange(key, start, stop - 1) if stop > start else []
        return [Outcome.model_validate_json(outcome) for outcome in stored]

    def activities(self, objective: Objective) -> dict[str, str]:
        """Return what each of the objective's steps is doing."""
        pipeline = self._redis.pipeline(transaction=False)
        for name in objective.runnable:
            pipeline.hget(self._key("step", str(StepRef(objective.id, name))), "doing")
        doing = zip(objective.runnable, pipeline.execute(), strict=True)
        return {name: text.decode() for name, text in doing if text}

    def resolve(self, prefix: str) -> str:
        start = b"[" + prefix.strip().lower().encode(errors="replace")
        found = self._redis.zrangebylex(self._key("ids"), start, start + b"\xff", 0, 5)
        ids = [item.decode() for item in found] if prefix.strip() else []
        if len(ids) > 1:
            raise UsageError(f"{prefix} could be {' or '.join(ids)}. Give more of the id.")
        if not ids:
            raise _gone(prefix)
        return str(ids[0])

    def turns(self, objective_id: str) -> list[str]:
        return [
            turn.decode() for turn in self._redis.lrange(self._key("turns", objective_id), 0, -1)
        ]

    def finished_before(self, seconds_ago: float) -> list[str]:
        cutoff = milliseconds(self._redis.time()) - seconds_ago * 1000
        found = self._redis.zrangebyscore(self._key("finished"), "-inf", cutoff, 0, 100)
        return [item.decode() for item in found]

    def _read(self, objective_id: str) -> tuple[Objective, str, int]:
        pipeline = self._redis.pipeline(transaction=False)
        pipeline.hmget(self._key("objective", objective_id), "record", "write").time()
        (record, write), now = pipeline.execute()
        return _parse(objective_id, record), write.decode(), milliseconds(now)

    def _writes(
        self, objective: Objective, old_queue: str, before: list[str], now_ms: int
    ) -> Iterator[Command]:
        """Store the record, and make the schedule match the steps that it lets run."""
        key = self._key("objective", objective.id)
        yield "HSET", key, "record", objective.model_dump_json()
        kept = set(before) & set(objective.runnable) if objective.queue == old_queue else set()
        for name in set(before) - kept:
            yield "ZREM", self._key("due", old_queue), str(StepRef(objective.id, name))
        for name in set(objective.runnable) - kept:
            step = str(StepRef(objective.id, name))
            yield "SADD", self._key("steps", objective.id), name
            yield "HDEL", self._key("step", step), "not_before", "failures", "failing_since"
            yield "ZADD", self._key("due", objective.queue), now_ms + GRACE_MS, step
        if not objective.state.finished:
            yield "ZREM", self._key("finished"), objective.id
        # A turn goes with its objective, and a scheduled run with its schedule.
        elif not (objective.turn or objective.schedule):
            yield "ZADD", self._key("finished"), "NX", now_ms, objective.id

    def _news(
        self, objective: Objective, before: Objective, now: float, lease: Lease | None
    ) -> Iterator[Command]:
        for notice in news_of(objective, before, now, by_a_step=lease is not None):
            yield from self._notices.writes(notice, now)

    def _step_writes(
        self, lease: Lease, result: StepResult | None, rows: dict[str, bytes], finished: bool
    ) -> Iterator[Command]:
        objective_id, key = lease.step.objective_id, self._key("step", str(lease.step))
        if result is None:
            yield "HDEL", key, "token", "until", "doing"
            return
        yield "DEL", key
        yield "SREM", self._key("steps", objective_id), lease.step.name
        if result.outcome:
            yield "RPUSH", self._key("outcomes", objective_id), result.outcome.model_dump_json()
        for field, packed in rows.items():
            yield "HSET", self._key("rows", objective_id), field, packed.decode()
        if result.deliverable and finished:
            stored = result.deliverable.model_dump_json()
            yield "HSET", self._key("objective", objective_id), "deliverable", stored

    def _commit(
        self, objective_id: str, after: str, commands: list[Command], lease: Lease | None = None
    ) -> bool:
        step = lease.step if lease else StepRef(objective_id, "")
        verdict = self._connection.run(
            "commit",
            [*step_keys(self._connection, step, ""), self._key("objective", objective_id)],
            write=secrets.token_hex(8),
            after=after,
            token=lease and lease.token,
            commands=[list(map(str, command)) for command in commands],
        )
        if verdict == b"stale":
            raise LeaseLost
        return bool(verdict == b"done")


def jobs_for(objective: Objective, steps: Sequence[str]) -> list[tuple[StepRef, str]]:
    titles = {task.id: task.title for task in objective.open}
    subjects = {step: one_line(titles.get(step, objective.text))[:80] for step in steps}
    return [
        (StepRef(objective.id, step), f"{objective.id} {step}: {subjects[step]}") for step in steps
    ]


def _parse(objective_id: str, record: bytes | None) -> Objective:
    if record is None:
        raise _gone(objective_id)
    return read_objective(record)


def _gone(objective_id: str) -> NotFound:
    return NotFound(
        f"There is no objective {objective_id!r}. If there was, it has been deleted.",
        errors.Command("`taskmill status` lists them."),
    )
