"""This module reports on the queues, the workers and Redis itself. Nothing here writes."""

from collections import defaultdict
from datetime import datetime
from typing import Any, NamedTuple

from taskmill.store.connection import Connection, decoded, milliseconds
from taskmill.store.queues import Queues
from taskmill.store.steps import StepRef
from taskmill_planner.types import Value

_MOST_LOOKED_AT = 10_000  # steps for each queue, as Redis does nothing else while it looks
_DAY_MS = 86_400_000


class Job(Value):
    objective: str
    description: str
    since: datetime | None


class QueueStatus(Value):
    name: str
    shared: bool  # whether it is the background workers' queue, rather than that of one `run`
    depth: int
    oldest: Job | None


class WorkerStatus(Value):
    """The status of one worker process. RQ lists each of its slots as a worker."""

    name: str
    queue: str
    alive: bool
    slots: int
    last_seen: datetime | None
    jobs: list[Job]


class RedisStatus(Value):
    address: str
    version: str
    memory_bytes: int
    risks: list[str]


class Totals(Value):
    """The tokens and cost of all objectives, deleted ones included."""

    input: int = 0
    output: int = 0
    nanodollars: int = 0


class Backlog(NamedTuple):
    queue: QueueStatus
    delayed: dict[StepRef, str]  # steps that wait out a failed call, each with the reason


class Spent(NamedTuple):
    tokens: int
    nanodollars: int


class Monitor:
    def __init__(self, connection: Connection, queues: Queues) -> None:
        self._connection, self._queues = connection, queues
        self._redis, self._key = connection.redis, connection.key

    def backlogs(self) -> list[Backlog]:
        """Return the backlog of the shared queue, and of the queue of each `run` that is alive."""
        names = [self._queues.shared, *filter(self._queues.listeners, self._private_queues())]
        return list(map(self._backlog, names))

    def abandoned(self) -> list[str]:
        """Return the ids of the objectives with steps on the queue of a `run` that has died."""
        dead = [name for name in self._private_queues() if not self._queues.listeners(name)]
        steps = [
            step for name in dead for step in self._redis.zrange(self._key("due", name), 0, -1)
        ]
        return list(dict.fromkeys(step.decode().partition(":")[0] for step in steps))

    def runs_alive(self) -> bool:
        return any(map(self._queues.listeners, self._private_queues()))

    def workers(self, queue: str) -> list[WorkerStatus]:
        from rq import Worker

        source = self._queues.rq(queue)
        processes: dict[str, list[Any]] = defaultdict(list)
        for slot in Worker.all(queue=source, serializer="json"):
            processes[_process_of(slot.name)].append(slot)
        started = self._fetch(source.started_job_registry.get_job_ids(cleanup=False))
        listening = self._listening(queue)
        return [
            WorkerStatus(
                name=name,
                queue=queue,
                alive=name in listening,
                slots=len(slots),
                last_seen=max((s.last_heartbeat for s in slots if s.last_heartbeat), default=None),
                jobs=[_view(job) for job in started if _process_of(job.worker_name) == name],
            )
            for name, slots in sorted(processes.items())
        ]

    def redis(self) -> RedisStatus:
        info = self._connection.info()
        return RedisStatus(
            address=self._connection.address,
            version=str(info.get("valkey_version") or info.get("redis_version", "unknown")),
            memory_bytes=info.get("used_memory", 0),
            risks=self._connection.risks(),
        )

    def totals(self) -> Totals:
        return Totals.model_validate(decoded(self._redis.hgetall(self._key("totals"))))

    def today(self) -> Spent:
        """Return what all workers have spent since midnight UTC."""
        day = self._redis.hgetall(self._key("day", str(self._now_ms() // _DAY_MS)))
        return Spent(int(day.get(b"tokens", 0)), int(day.get(b"nanodollars", 0)))

    def _private_queues(self) -> list[str]:
        from rq import Queue

        known = (queue.name for queue in Queue.all(self._redis, serializer="json"))
        return sorted(name for name in known if name.startswith(f"{self._queues.shared}."))

    def _backlog(self, queue: str) -> Backlog:
        depth, delayed = self._connection.run(
            "backlog",
            [self._key("due", queue)],
            step_prefix=self._key("step", ""),
            most=_MOST_LOOKED_AT,
        )
        status = QueueStatus(
            name=queue,
            shared=queue == self._queues.shared,
            depth=depth,
            oldest=self._oldest(queue) if depth else None,
        )
        reasons = {StepRef(*step.decode().split(":")): why.decode() for step, why in delayed}
        return Backlog(status, reasons)

    def _oldest(self, queue: str) -> Job | None:
        """Return the job that has waited longest.

        It isn't simply the first, because a dead worker's steps go to the front of the queue.
        """
        source = self._queues.rq(queue)
        ids = source.get_job_ids(0, _MOST_LOOKED_AT)
        if not self._listening(queue):  # so nobody has requeued dead workers' steps
            ids = source.started_job_registry.get_job_ids(cleanup=False) + ids
        jobs = [
            job for job in self._fetch(self._queues.still_due(queue, ids, 100)) if job.enqueued_at
        ]
        return _view(min(jobs, key=lambda job: job.enqueued_at)) if jobs else None

    def _listening(self, queue: str) -> set[str]:
        names = self._redis.zrangebyscore(self._key("listeners", queue), self._now_ms(), "+inf")
        return {name.decode() for name in names}

    def _fetch(self, ids: list[str]) -> list[Any]:
        from rq.job import Job as RqJob

        return [job for job in RqJob.fetch_many(ids, self._redis, serializer="json") if job]

    def _now_ms(self) -> int:
        return milliseconds(self._redis.time())


def _process_of(slot_name: str | None) -> str:
    return (slot_name or "").rpartition(".")[0]


def _view(job: Any) -> Job:
    since = job.started_at or job.enqueued_at
    return Job(objective=job.id.partition("-")[0], description=job.description or "", since=since)
