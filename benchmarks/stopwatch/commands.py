"""This module times the quick commands, against a Python that only imports the Redis client."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from stopwatch.figure import Figure
from stopwatch.stage import Stage

_COMMANDS = {
    "`--help`": ["--help"],
    "`status` of 50 objectives": ["status"],
    "`submit` for the built-in model": ["submit", "Write a haiku", "--model", "local"],
    "`submit` for a priced model": ["submit", "Write a haiku", "--model", "gpt-5.4-mini"],
}


def start_up(stage: Stage, repeats: int = 11) -> Iterator[Figure]:
    for _ in range(50):
        stage.submit(0)
    program = str(Path(sys.executable).with_name("taskmill"))
    lines = [[sys.executable, "-c", "import redis"], *([program, *c] for c in _COMMANDS.values())]
    rounds = [[_milliseconds(line) for line in lines] for _ in range(repeats)]
    bare, *medians = map(median, zip(*rounds, strict=True))
    for name, ms in zip(_COMMANDS, medians, strict=True):
        basis = f"{ms:.0f} ms against {bare:.0f} ms"
        yield Figure(f"{name}, over `import redis`", ms / bare, basis, most=3)


def _milliseconds(line: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(line, check=True, capture_output=True)
    return (time.perf_counter() - started) * 1000
