"""A look at the queues, the workers and Redis itself. Nothing here writes."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from taskmill.store.connection import Connection, decoded
from taskmill.store.queues import Queues
from taskmill.store.steps import StepRef
from taskmill_planner.values import Value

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
                oldest=min(self._jobs(queue.get_job_ids(0, 100)), key=_waiting_since, default=None),
            )
            for queue in map(self._queues.rq, names)
        ]

    def workers(self, queue: str) -> list[WorkerStatus]:
        from rq import Worker

        processes: dict[str, list[Any]] = defaultdict(list)
        for slot in Worker.all(queue=self._queues.rq(queue), serializer="json"):
            processes[slot.name.rpartition(".")[0]].append(slot)
        listening = self._redis.zrangebyscore(self._key("listeners", queue), self._now_ms(), "+inf")
        return [
            WorkerStatus(
                name=name,
                queue=queue,
                alive=name.encode() in listening,
                slots=len(slots),
                last_seen=max((s.last_heartbeat for s in slots if s.last_heartbeat), default=None),
                jobs=self._jobs([job for slot in slots if (job := slot.get_current_job_id())]),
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
        info = self._redis.info()
        return RedisStatus(
            address=self._connection.address,
            version=str(info.get("valkey_version") or info["redis_version"]),
            memory_bytes=info["used_memory"],
            risks=self._connection.risks(),
        )

    def totals(self) -> Totals:
        return Totals.model_validate(decoded(self._redis.hgetall(self._key("totals"))))

    def _jobs(self, ids: list[str]) -> list[Job]:
        from rq.job import Job as RqJob

        return [
            Job(
                objective=job.id.partition("-")[0],
                description=job.description or "",
                since=job.started_at or job.enqueued_at,
            )
            for job in RqJob.fetch_many(ids, self._redis, serializer="json")
            if job
        ]

    def _now_ms(self) -> int:
        seconds, microseconds = self._redis.time()
        return int(seconds * 1000 + microseconds // 1000)


def _waiting_since(job: Job) -> datetime:
    return job.since or datetime.now(UTC)
