"""This module adapts an RQ worker to run as one thread among many."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rq import Queue, SimpleWorker
from rq.exceptions import DequeueTimeout
from rq.executions import Execution
from rq.job import Job
from rq.timeouts import TimerDeathPenalty
from rq.utils import now
from rq.worker import WorkerStatus

from taskmill.store.queues import JOB_FUNCTION
from taskmill.store.steps import StepRef

_POLL_S = 15
_WORKER_TTL_S = 30

_rq_log = logging.getLogger("taskmill.rq")
_rq_log.setLevel(logging.WARNING)  # the runner logs each step itself, in fewer lines


class _StepJob(Job):
    run_step: Callable[[StepRef], None]

    def _execute(self) -> None:
        """Run the job's step.

        A job can name any function, but the name is never imported: only steps run here.
        """
        if self.func_name != JOB_FUNCTION:
            raise ValueError(f"This queue is for Taskmill's steps, not for {self.func_name}.")
        if self.args:  # a job without arguments only wakes its worker
            self.run_step(StepRef(*map(str, self.args)))


class Slot(SimpleWorker):
    death_penalty_class = TimerDeathPenalty

    def __init__(self, queue: Queue, name: str, run_step: Callable[[StepRef], None]) -> None:
        super().__init__(
            [queue],
            name=name,
            connection=queue.connection,
            serializer="json",
            job_class=_StepJob,
            worker_ttl=_WORKER_TTL_S,
        )
        self.log, self._run_step = _rq_log, run_step

    def prepare_execution(self, job: Job) -> Execution:
        """Prepare the execution as RQ does, but don't record it as the worker's current job.
        rq-dashboard reads a worker's current job as a pickle, which breaks its page of workers.

        So the job names its worker, but not the other way round.
        """
        execution = super().prepare_execution(job)
        self.connection.delete(self.executions_key)
        return execution

    def handle_job_success(
        self, job: Job, queue: Queue, started_job_registry: Any, execution: Execution
    ) -> None:
        """Count the job as successful and delete it, in one round trip.

        A step's job has no result, dependent or repeat, which RQ would take nine calls to learn.
        """
        with self.connection.pipeline() as pipeline:
            self.increment_successful_job_count(pipeline)
            self.increment_total_working_time(now() - execution.created_at, pipeline)
            self.cleanup_execution(job, pipeline, execution)
            pipeline.delete(job.key)
            pipeline.execute()

    def serve(self, stopping: threading.Event) -> None:
        """Run jobs until `stopping` is set.

        This replaces RQ's own loop, which needs the main thread for its signals, quits at the first
        error, and writes two heartbeats a job. Here the process sends the heartbeats and cleans up
        for all of its slots.
        """
        self.set_state(WorkerStatus.IDLE)
        while not stopping.is_set():
            with suppress(DequeueTimeout):
                job, queue = self._dequeue()
                job.run_step = self._run_step
                self.execute_job(job, queue)

    def _dequeue(self) -> Any:
        return Queue.dequeue_any(
            self.queues, _POLL_S, self.connection, _StepJob, "json", TimerDeathPenalty
        )
