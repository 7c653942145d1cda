"""This module calls a function in a process of its own, which unlike a thread can be killed."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import psutil

from taskmill.local.processes import environment_without_secrets

T = TypeVar("T")


class Killed(Exception):
    """The call was killed or crashed. The message says why, and is worded to follow "it"."""


def isolated(function: Callable[..., T], *arguments: Any, seconds: float, memory_mb: int) -> T:
    """Call the function in a child process, within limits of time and memory, and return its
    result.

    The function must be importable by name. What it raises is raised here.
    """
    payload = pickle.dumps((function, arguments))
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment_without_secrets(),
        start_new_session=True,  # Ctrl-C goes only to the worker, which lets calls finish
    ) as child:
        done = threading.Event()
        verdict: list[str] = []
        watch = (child, done, verdict, seconds, memory_mb)
        threading.Thread(target=_watch, args=watch, daemon=True).start()
        try:
            output, _ = child.communicate(payload)
        finally:
            done.set()
            child.kill()
    if child.returncode:
        raise Killed(verdict[0] if verdict else f"crashed (status {child.returncode})")
    succeeded, value = pickle.loads(output)
    if not succeeded:
        raise value
    result: T = value
    return result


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
    function, arguments = pickle.load(sys.stdin.buffer)
    try:
        outcome = pickle.dumps((True, function(*arguments)))
    except Exception as error:
        try:
            pickle.loads(outcome := pickle.dumps((False, error)))
        except Exception:  # not every exception survives pickling
            outcome = pickle.dumps((False, RuntimeError(f"{type(error).__name__}: {error}")))
    results.write(outcome)
    results.close()
    os._exit(0)


if __name__ == "__main__":
    _serve()
