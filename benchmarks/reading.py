"""How well and how fast files are read, beside the readers of the first release.

    .venv/bin/python benchmarks/reading.py FOLDER

The folder holds docs/, of PDF files, and labels.jsonl, whose lines have a `source` and `cells`,
each with `quotes`. It needs the test tools (scripts/install dev), git and a quiet machine.
It exits with 1 if a target is missed.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from stopwatch.figure import Figure  # noqa: E402
from support import files, readings  # noqa: E402
from taskmill.documents.kinds import File  # noqa: E402
from taskmill.documents.readers import read_files  # noqa: E402

FIRST_RELEASE = "71f000a"
_RUNS = 3
# Each release reads as its workers do, in child processes; today's on every core.
_TIMED = """
import json, os, sys, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
{reader}
paths = sorted(map(Path, sys.argv[1:]))
started, before = time.perf_counter(), sum(os.times()[:4])
texts = [[passage.text for passage in extract.passages] for extract in read(paths)]
seconds = [time.perf_counter() - started, sum(os.times()[:4]) - before]
print(json.dumps([*seconds, dict(zip((path.name for path in paths), texts))]))
"""
_THEN = """
from taskmill.knowledge.readers import read_files
def read(paths):
    return read_files([(path.read_bytes(), ".pdf") for path in paths])
"""
_NOW = """
from taskmill.documents import readers
from taskmill.documents.gathered import Gathered
def read(paths):
    gathered = Gathered()
    for path in paths:
        gathered.add(path.name, path.read_bytes(), ".pdf", path.read_bytes)
    manifest = gathered.manifest()
    batches = map(manifest.batch, range(len(manifest.batch_ends)))
    groups = [list(map(gathered.file, batch)) for batch in batches]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return sum(pool.map(readers.read_files, groups), [])
"""


class Reading(NamedTuple):
    seconds: float
    processor_seconds: float
    passages: dict[str, list[str]]  # by file


def samples() -> Iterator[Figure]:
    wrong = [name for name in readings.EXPECTED if readings.faults(name)]
    basis = f"of {len(readings.EXPECTED)} {' '.join(wrong)}".strip()
    yield Figure("Sample files that are misread", len(wrong), basis, most=0)


def contracts(folder: Path) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as old:
        archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        then = _read(folder, Path(old), _THEN)
    now = _read(folder, ROOT, _NOW)
    name = f"{len(now.passages)} PDFs: speed over the first release's"
    basis = f"{now.seconds:.1f} s against {then.seconds:.1f} s"
    yield Figure(name, then.seconds / now.seconds, basis, least=3)
    basis = f"{now.processor_seconds:.1f} s against {then.processor_seconds:.1f} s"
    yield Figure(
        "The same, by processor time", then.processor_seconds / now.processor_seconds, basis
    )
    labelled = [
        (label["source"], quote)
        for label in map(json.loads, (folder / "labels.jsonl").read_text("utf-8").splitlines())
        for cell in label["cells"].values()
        for quote in cell["quotes"]
    ]
    found, before = (
        sum(_squashed(quote) in _squashed(" ".join(texts[name])) for name, quote in labelled)
        for texts in (now.passages, then.passages)
    )
    yield Figure("Labelled quotes found whole", found, f"of {len(labelled)}", least=before)


def _read(folder: Path, code: Path, reader: str) -> Reading:
    path = os.pathsep.join(str(code / part) for part in ("config", "planner", "worker"))
    command = [sys.executable, "-c", _TIMED.format(reader=reader), *folder.glob("docs/*.pdf")]
    runs = [
        json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path}))
        for _ in range(_RUNS)
    ]
    return Reading(*sorted(runs, key=lambda run: run[0])[_RUNS // 2])


def _squashed(text: str) -> str:
    """The labels have their own spaces and quotation marks, and a mark where a page ended."""
    return re.sub(r"<omitted>|\W", "", text)


def growth(few: int = 100) -> Iterator[Figure]:
    def seconds(pages: int) -> float:
        clauses = "Clause {0}.{1} says that the tenant of lot {0} pays {1} euros for each crate. "
        texts = ("".join(clauses.format(page, n) for n in range(30)) for page in range(pages))
        file, times = File(files.pdf(*texts), ".pdf"), []
        for _ in range(_RUNS):
            started = time.perf_counter()
            read_files([file])
            times.append(time.perf_counter() - started)
        return min(times)

    short, long = seconds(few), seconds(few * 10)
    basis = f"{long:.2f} s against {short:.2f} s"
    yield Figure(f"Time for {few * 10:,} pages over that for {few}", long / short, basis, most=11)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if not (folder / "labels.jsonl").is_file():
        parser.error(f"{folder} has no labels.jsonl.")
    print("| Measure | Figure | Target | From |\n|---|---|---|---|")
    figures = [*growth(), *contracts(folder), *samples()]
    print("\n".join(figure.row() for figure in figures))
    return int(not all(figure.met for figure in figures))


if __name__ == "__main__":
    sys.exit(main())
