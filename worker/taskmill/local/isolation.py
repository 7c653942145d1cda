"""This module calls a function in a process of its own, which unlike a thread can be killed."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

import psutil

from taskmill.local.processes import environment_without_secrets

T = TypeVar("T")

_IDLE_S = 20  # how long an idle warm process is kept
_PATIENCE_S = 1  # how long to wait for a warm process before starting another
_LARGEST_KEPT_MB = 300
_VARIABLES = ("PYTHON", "TMP", "TZ", "LANG", "LC_", "MPL")  # the prefixes of the variables' names


class Killed(Exception):
    """The call was killed or crashed. The message says why, and is worded to follow "it"."""


def isolated(function: Callable[..., T], *arguments: Any, seconds: float, memory_mb: int) -> T:
    """Return the result of a call that runs in a new process, within limits of time and memory.

    The function must be importable by name. What it raises is raised here.
    """
    with closing(_Child()) as child:
        return child.call(function, arguments, seconds, memory_mb)


class WarmProcesses:
    """Like `isolated`, but a process serves later calls too, and so imports its libraries once.

    Use it only for functions that leave nothing behind in their process.
    """

    def __init__(self) -> None:
        self._most = os.cpu_count() or 1
        self._cores = threading.Semaphore(self._most)
        self._idle: dict[_Child, threading.Timer] = {}
        self._lock = threading.Lock()

    def call(
        self, function: Callable[..., T], *arguments: Any, seconds: float, memory_mb: int
    ) -> T:
        has_a_core = self._cores.acquire(timeout=_PATIENCE_S)
        try:
            child = self._take()
            try:
                result = child.call(function, arguments, seconds, memory_mb)
            except BaseException:
                child.close()
                raise
            self._keep(child)
            return result
        finally:
            if has_a_core:
                self._cores.release()

    def _take(self) -> "_Child":
        while True:
            with self._lock:
                if not self._idle:
                    break
                child, timer = self._idle.popitem()
            timer.cancel()
            if child.is_reusable():
                return child
            child.close()
        return _Child()

    def _keep(self, child: "_Child") -> None:
        with self._lock:
            if len(self._idle) < self._most and child.is_reusable():
                self._idle[child] = timer = threading.Timer(_IDLE_S, self._retire, [child])
                timer.daemon = True
                timer.start()
                return
        child.close()

    def _retire(self, child: "_Child") -> None:
        with self._lock:
            was_idle = self._idle.pop(child, None)
        if was_idle:
            child.close()


class _Child:
    def __init__(self) -> None:
        self._environment = _relevant_environment()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment_without_secrets(),
            start_new_session=True,  # Ctrl-C goes only to the worker, which lets calls finish
        )

    def call(
        self, function: Callable[..., T], arguments: tuple[Any, ...], seconds: float, memory_mb: int
    ) -> T:
        process, done = self._process, threading.Event()
        assert process.stdin is not None
        assert process.stdout is not None
        verdict: list[str] = []
        watch = (process, done, verdict, seconds, memory_mb)
        threading.Thread(target=_watch, args=watch, daemon=True).start()
        try:
            pickle.dump((function, arguments), process.stdin)
            process.stdin.flush()
            succeeded, value = pickle.load(process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise Killed(verdict[0] if verdict else f"crashed (status {process.wait()})") from None
        finally:
            done.set()
        if not succeeded:
            raise value
        result: T = value
        return result

    def is_reusable(self) -> bool:
        with suppress(psutil.Error):
            if self._process.poll() is None and self._environment == _relevant_environment():
                process = psutil.Process(self._process.pid)
                is_small = bool(process.memory_info().rss < _LARGEST_KEPT_MB * 10**6)
                return is_small and Path(process.cwd()).is_dir()
        return False

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process as process:
            process.kill()


def _relevant_environment() -> dict[str, str]:
    """Return those of the environment's variables that bear on what a child does."""
    return {name: value for name, value in os.environ.items() if name.startswith(_VARIABLES)}


def _watch(
    child: "subprocess.Popen[bytes]",
    done: threading.Event,
    verdict: list[str],
    seconds: float,
    memory_mb: int,
) -> None:
    deadline = time.monotonic() + seconds
    with suppress(psutil.Error):
        process = psutil.Process(child.pid)
        while not verdict and not done.wait(0.05):
            if time.monotonic() > deadline:
                verdict.append(f"took over {seconds:g} s")
            elif process.memory_info().rss > memory_mb * 10**6:
                verdict.append(f"needed over {memory_mb:,} MB of memory")
        if verdict:
            with suppress(OSError):  # the child has just ended
                os.killpg(child.pid, signal.SIGKILL)


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os.killpg(0, signal.SIGKILL)  # also kills whatever this process has started


def _serve() -> None:
    threading.Thread(target=_die_with, args=(os.getppid(),), daemon=True).start()
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever the function prints must not mix with its result
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        results.write(_outcome(*pickle.load(sys.stdin.buffer)))
        results.flush()
    os._exit(0)


def _outcome(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    try:
        return pickle.dumps((True, function(*arguments)))
    except Exception as error:
        try:
            pickle.loads(outcome := pickle.dumps((False, error)))
        except Exception:  # not every exception survives pickling
            outcome = pickle.dumps((False, RuntimeError(f"{type(error).__name__}: {error}")))
        return outcome


if __name__ == "__main__":
    _serve()
