"""This module watches the memory and the processor time of the processes that a measure starts."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Ended(NamedTuple):
    output: str
    most_mb: float
    seconds: float


def command(*arguments: object) -> Ended:
    """Run a command of Taskmill to its end, and watch its own memory."""
    started, most = time.perf_counter(), 0.0
    with open("output", "w+") as output, open("commands.log", "a") as log:  # noqa: PTH123
        line = [sys.executable, "-m", "taskmill", *map(str, arguments)]
        process = psutil.Popen(line, stdout=output, stderr=log, stdin=subprocess.DEVNULL)
        while process.poll() is None:
            most = max(most, megabytes(process))
            time.sleep(0.05)
        if process.returncode:
            raise RuntimeError(f"{line} ended with {process.returncode}. See {log.name}.")
        return Ended(
            os.pread(output.fileno(), 1000, 0).decode(), most, time.perf_counter() - started
        )


def megabytes(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        return process.memory_info().rss / 10**6
    return 0


def processor_seconds(process: psutil.Process) -> float:
    """Return the time of a process, and of its children that live or have ended."""
    return sum(sum(one.cpu_times()[:4]) for one in (process, *process.children(recursive=True)))
