"""This module sets up a private Redis as any user gets it, the scripted model and real workers."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

import psutil

import taskmill
from stopwatch import model
from taskmill.local import redis_server
from taskmill.store.records import Objective, State

_ROOT = Path(__file__).parents[2]
_LEFT_OUT = ("TASKMILL_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "PYTHONDONTWRITEBYTECODE")
_NOTES = 30
_STUCK_S = 90  # with no change to an objective, or no end to a worker that was told to stop


class Stage:
    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stack.enter_context(chdir(self.folder))
            self.model_url = f"{stack.enter_context(_model_process())}/v1"
            variables = {k: v for k, v in os.environ.items() if not k.startswith(_LEFT_OUT)}
            variables |= {"TASKMILL_HOME": str(self.folder), "OPENAI_BASE_URL": self.model_url}
            stack.enter_context(patch.dict(os.environ, variables, clear=True))
            self.client = taskmill.Client()
            self.settings = self.client._database.settings
            stack.callback(redis_server.stop, self.settings)
            with self.client._database.store() as self.store:
                self.redis = self.store.connection.redis
            (self.folder / "workers.log").touch()
            self._notes = _write_notes(self.folder / "notes")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def start_worker(self, slots: int) -> psutil.Popen:
        command = [sys.executable, "-m", "taskmill", "worker", "--concurrency", str(slots)]
        with (self.folder / "workers.log").open("a") as log:
            return psutil.Popen(command, stderr=log)

    @contextmanager
    def workers(self, count: int, slots: int) -> Iterator[list[psutil.Process]]:
        """Start workers, and yield them once they have loaded their libraries and embedder."""
        started = [self.start_worker(slots) for _ in range(count)]
        try:
            while self.redis.scard("rq:workers") < count * slots:
                if any(process.poll() is not None for process in started):
                    raise RuntimeError((self.folder / "workers.log").read_text())
                time.sleep(0.05)
            self.finish([self.submit(0.2, notes=True) for _ in range(count * min(slots, 8))])
            yield started
        finally:
            for process in started:
                process.terminate()
            _, stuck = psutil.wait_procs(started, timeout=_STUCK_S)
            for process in stuck:
                process.kill()
            if stuck:
                raise RuntimeError(f"A worker didn't stop on SIGTERM.\n{self._last_logged()}")

    def submit(self, latency_s: float, lots: int = 1, *, notes: bool = False, **budget: Any) -> str:
        docs, name = self._notes if notes else None, f"after-{latency_s}"
        return self.client.submit(model.objective(lots), docs=docs, web=False, model=name, **budget)

    def until(self, objective_id: str, reached: Callable[[Objective], object]) -> float:
        """Wait until an objective has reached some point, and return the time.

        Raise an error that gives its state if it stops before that, or no longer changes.
        """
        before, changed_at = None, time.monotonic()
        while True:
            ((objective, meter, _),) = self.store.objectives.snapshots([objective_id])
            if reached(objective):
                return time.perf_counter()
            if (now := (objective, meter.calls)) != before:
                before, changed_at = now, time.monotonic()
            has_stopped = objective.state not in (State.QUEUED, State.RUNNING)
            if has_stopped or time.monotonic() - changed_at > _STUCK_S:
                table = objective.table
                rows = f"{table.worked} of {table.count} rows" if table else "no table"
                raise RuntimeError(
                    f"{objective_id} {'stopped early' if has_stopped else 'is stuck'}: it is "
                    f"{objective.state} ({objective.stop_reason}, {objective.reason}), with {rows} "
                    f"and the steps {list(objective.steps)}.\n{self._last_logged()}"
                )
            time.sleep(0.05)

    def _last_logged(self) -> str:
        return "\n".join((self.folder / "workers.log").read_text().splitlines()[-30:])

    def drain(self, meanwhile: Callable[[], object] = lambda: None) -> None:
        while self.store.queues.unfinished_steps(self.store.queues.shared):
            meanwhile()
            time.sleep(0.05)

    def finish(self, ids: Sequence[str]) -> int:
        """Wait for the work, make sure that it was all done, and count its model calls."""
        self.drain()
        ended = self.store.objectives.snapshots(ids)
        if wrong := [s.objective for s in ended if s.objective.state != "done"]:
            raise RuntimeError(f"{len(wrong)} objectives didn't end as done: {wrong[0]}")
        return sum(snapshot.meter.calls for snapshot in ended)

    def steps(self) -> int:
        return (self.folder / "workers.log").read_text().count(" committed after ")


@contextmanager
def _model_process() -> Iterator[str]:
    path = os.pathsep.join(str(_ROOT / name) for name in ("benchmarks", "tests"))
    with subprocess.Popen(
        [sys.executable, "-m", model.__name__],
        env=os.environ | {"PYTHONPATH": path},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield process.stdout.readline().strip()


def _write_notes(folder: Path) -> Path:
    folder.mkdir()
    for number in range(_NOTES):
        said = f"There are {number + 12} {model.lot(number)}. They were last checked in spring."
        (folder / f"{number}.md").write_text(f"# Lot {number}\n\n{said}\n")
    return folder
