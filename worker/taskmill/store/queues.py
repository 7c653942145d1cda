"""This module keeps the RQ queues, the steps that are due on each, and who listens to them."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from redis.exceptions import OutOfMemoryError

from taskmill.store.connection import Connection, milliseconds
from taskmill.store.schedules import WorkerCapabilities
from taskmill.store.steps import StepRef

if TYPE_CHECKING:
    from rq import Queue

JOB_FUNCTION = "taskmill.step"  # a label: workers never import what a job names
GRACE_MS = 3000  # after this long, a step that nobody took is looked for in its queue
_FAILED_JOB_TTL_S = 600


class Queues:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.shared = connection.prefix
        self._being_taken: set[str] = set()  # the jobs being taken at the last `tidy`

    def new_private(self) -> str:
        """Return a new name for the queue of one `run`.

        A key prefix has no dot, so this can't be the name of another deployment's shared queue.
        """
        return f"{self.shared}.run-{secrets.token_hex(4)}"

    def rq(self, name: str) -> "Queue":
        from rq import Queue

        return Queue(name, connection=self._connection.redis, serializer="json")

    def enqueue(
        self, queue: str, jobs: Sequence[tuple[StepRef, str]], *, at_front: bool = False
    ) -> None:
        """Queue a job for each pair of a step and its description for people."""
        if not jobs:
            return
        target = self.rq(queue)
        pipeline = self._connection.redis.pipeline()
        for step, description in jobs:
            target.enqueue_call(
                JOB_FUNCTION,
                args=tuple(step),
                job_id=f"{_job_stem(step)}-{secrets.token_hex(4)}",
                description=description,
                timeout=-1,  # a thread can't be killed; each call has its own deadline
                result_ttl=0,
                failure_ttl=_FAILED_JOB_TTL_S,
                at_front=at_front,
                pipeline=pipeline,
            )
        with suppress(OutOfMemoryError):  # they are due, so a reconciler queues them once it can
            pipeline.execute()

    def wake(self, queue: str, slots: int) -> None:
        """End the blocking reads of a private queue's workers, with jobs that do nothing."""
        for _ in range(slots):
            self.rq(queue).enqueue_call(JOB_FUNCTION, description="stop", timeout=-1, result_ttl=0)

    def overdue(self, queue: str) -> dict[StepRef, bool]:
        """Return the steps that are due, but that no worker holds and no queued job names.

        Each is mapped to whether a worker died holding it.
        """
        members = self._connection.run(
            "overdue",
            [self._connection.key("due", queue)],
            step_prefix=self._connection.key("step", ""),
            grace_ms=GRACE_MS,
        )
        if not members:
            return {}
        queued = {job_id.rpartition("-")[0] for job_id in self.rq(queue).get_job_ids()}
        steps = {StepRef(*member.decode().split(":")): bool(lost) for member, lost in members}
        return {step: lost for step, lost in steps.items() if _job_stem(step) not in queued}

    def still_due(self, queue: str, job_ids: Sequence[str], most: int) -> list[str]:
        """Return the first of these jobs whose steps haven't been paused, cancelled or deleted."""
        key, found = self._connection.key("due", queue), list[str]()
        for start in range(0, len(job_ids), most):
            some = job_ids[start : start + most]
            pipeline = self._connection.redis.pipeline(transaction=False)
            for job_id in some:
                pipeline.zscore(key, str(_step_of(job_id)))
            found += [i for i, due in zip(some, pipeline.execute(), strict=True) if due is not None]
            if len(found) >= most:
                break
        return found

    def slots(self, queue: str) -> int:
        """Return how many steps the queue's workers can run at once."""
        return int(self._connection.redis.scard(f"rq:workers:{queue}"))

    def unfinished_steps(self, queue: str) -> int:
        return int(self._connection.redis.zcard(self._connection.key("due", queue)))

    def tidy(self) -> None:
        """Clear away the jobs and slots that dead workers left on the shared queue.

        RQ's own clean-up marks each job that a slot is just taking, with a key that lasts a day.
        """
        from rq.registry import clean_registries
        from rq.worker_registration import clean_worker_registry

        target = self.rq(self.shared)
        clean_registries(target)
        clean_worker_registry(target)
        being_taken = set(target.intermediate_queue.get_job_ids())
        for job_id in being_taken & self._being_taken:
            self._connection.redis.delete(target.job_class.key_for(job_id))
            target.intermediate_queue.remove(job_id)
        self._being_taken = being_taken

    def remove(self, queue: str) -> None:
        """Remove a private queue, with whatever a dead `run` left in it."""
        if queue == self.shared:
            return
        target, redis = self.rq(queue), self._connection.redis
        job_ids = target.intermediate_queue.get_job_ids()
        job_ids += target.started_job_registry.get_job_ids(cleanup=False)
        target.delete(delete_jobs=True)
        leftovers = [target.intermediate_queue_key, target.started_job_registry.key]
        redis.delete(*leftovers, f"rq:workers:{queue}", *map(target.job_class.key_for, job_ids))

    def announce(self, queue: str, worker_id: str, seconds: float) -> None:
        """Say that a worker process listens on the queue or, with 0 seconds, that it has left."""
        key = self._connection.key("listeners", queue)
        self._connection.run("announce", [key], worker=worker_id, ttl_ms=int(seconds * 1000))

    def offer(self, worker_id: str, offer: WorkerCapabilities, seconds: int) -> None:
        self._connection.redis.set(
            self._connection.key("offer", worker_id), offer.model_dump_json(), ex=seconds
        )

    def offers(self) -> list[WorkerCapabilities]:
        """Return the capabilities of each background worker that is alive."""
        redis, key = self._connection.redis, self._connection.key
        names = redis.zrangebyscore(
            key("listeners", self.shared), milliseconds(redis.time()), "+inf"
        )
        stored = redis.mget([key("offer", name.decode()) for name in names]) if names else []
        return [WorkerCapabilities.model_validate_json(offer) for offer in stored if offer]

    def everyone_listening(self) -> dict[str, str]:
        """Return each live worker process's queue, under any key prefix. This scans every key."""
        redis = self._connection.redis
        now_ms = milliseconds(redis.time())
        return {
            name.decode(): key.decode().rpartition(":")[2]
            for key in redis.scan_iter("*:listeners:*", 10_000, "zset")
            for name in redis.zrangebyscore(key, now_ms, "+inf")
        }

    def listeners(self, queue: str) -> int:
        return int(self._connection.run("announce", [self._connection.key("listeners", queue)]))


def _step_of(job_id: str) -> StepRef:
    objective_id, _, name = job_id.rpartition("-")[0].partition("-")
    return StepRef(objective_id, name.replace("_", "."))


def _job_stem(step: StepRef) -> str:
    return f"{step.objective_id}-{step.name.replace('.', '_')}"  # RQ allows no dot
