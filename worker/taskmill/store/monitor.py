"""A look at the queues, the workers and Redis itself. Nothing here writes."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from taskmill.store.connection import Connection, decoded, milliseconds
from taskmill.store.queues import Queues
from taskmill.store.steps import StepRef
from taskmill_planner.types import Value

_MOST_DELAYS = 200


class Job(Value):
    objective: str
    description: str
    since: datetime | None


class QueueStatus(Value):
    name: str
    shared: bool  # that of the background workers, rather than of one `run`
    depth: int
    oldest: Job | None


class WorkerStatus(Value):
    """One process. RQ lists each of its slots as a worker."""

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
    """Of all objectives, deleted ones included."""

    input: int = 0
    output: int = 0
    nanodollars: int = 0


class Monitor:
    def __init__(self, connection: Connection, queues: Queues) -> None:
        self._connection, self._queues = connection, queues
        self._redis, self._key = connection.redis, connection.key

    def queues(self) -> list[QueueStatus]:
        from rq import Queue

        shared = self._queues.shared
        known = (queue.name for queue in Queue.all(self._redis, serializer="json"))
        names = [shared, *sorted(name for name in known if name.startswith(f"{shared}."))]
        return [
            QueueStatus(
                name=queue.name,
                shared=queue.name == shared,
                depth=queue.count,
                oldest=self._oldest(queue.get_job_ids(0, 100)),
            )
            for queue in map(self._queues.rq, names)
        ]

    def workers(self, queue: str) -> list[WorkerStatus]:
        from rq import Worker

        source = self._queues.rq(queue)
        processes: dict[str, list[Any]] = defaultdict(list)
        for slot in Worker.all(queue=source, serializer="json"):
            processes[_process_of(slot.name)].append(slot)
        started = self._fetch(source.started_job_registry.get_job_ids(cleanup=False))
        listening = self._redis.zrangebyscore(self._key("listeners", queue), self._now_ms(), "+inf")
        return [
            WorkerStatus(
                name=name,
                queue=queue,
                alive=name.encode() in listening,
                slots=len(slots),
                last_seen=max((s.last_heartbeat for s in slots if s.last_heartbeat), default=None),
                jobs=[_view(job) for job in started if _process_of(job.worker_name) == name],
            )
            for name, slots in sorted(processes.items())
        ]

    def delayed(self, queue: str) -> dict[StepRef, str]:
        """Steps that wait out a failed call, each with the reason."""
        due = self._key("due", queue)
        members = self._redis.zrevrangebyscore(due, "+inf", self._now_ms(), 0, _MOST_DELAYS)
        pipeline = self._redis.pipeline(transaction=False)
        for member in members:
            pipeline.hmget(self._key("step", member.decode()), "failures", "doing", "token")
        return {
            StepRef(*member.decode().split(":")): why.decode()
            for member, (failures, why, token) in zip(members, pipeline.execute(), strict=True)
            if failures and why and not token
        }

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

    def _oldest(self, ids: list[str]) -> Job | None:
        """Not simply the first, as a dead worker's steps go to the front."""
        jobs = [job for job in self._fetch(ids) if job.enqueued_at]
        return _view(min(jobs, key=lambda job: job.enqueued_at)) if jobs else None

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
