"""A private Redis as any user gets it, the scripted model and real worker processes."""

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

_ROOT = Path(__file__).parents[2]
_LEFT_OUT = ("TASKMILL_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "PYTHONDONTWRITEBYTECODE")
_NOTES = 30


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
        """Warm ones: each has loaded its libraries and its embedder."""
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
            psutil.wait_procs(started)

    def submit(self, latency_s: float, lots: int = 1, *, notes: bool = False, **budget: Any) -> str:
        docs, name = self._notes if notes else None, f"after-{latency_s}"
        return self.client.submit(model.objective(lots), docs=docs, web=False, model=name, **budget)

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
