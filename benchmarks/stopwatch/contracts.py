"""This module measures tables and a report on copies of real contracts, with an instant model."""

import os
import random
import time
from collections.abc import Iterator
from pathlib import Path

from stopwatch import model, watch
from stopwatch.figure import Figure
from stopwatch.stage import Stage
from taskmill.documents import kinds, readers

_SETTINGS = {"CONTEXT_TOKENS": "200000", "INPUT_PRICE": "3", "OUTPUT_PRICE": "15"}


def _copies(stage: Stage, source: Path, count: int) -> Path:
    """Write copies of the contracts in random order. A comment at its end makes each distinct."""
    os.environ |= {f"TASKMILL_{name}": value for name, value in _SETTINGS.items()}
    originals, chance = sorted(source.glob("docs/*.pdf")), random.Random(count)
    (folder := stage.folder / f"{count}-contracts").mkdir()
    for number in range(count):
        data = chance.choice(originals).read_bytes() + f"\n% {count} {number}\n".encode()
        (folder / f"{number:05}.pdf").write_bytes(data)
    return folder


def _submit(source: Path, folder: Path, *more: object) -> watch.Ended:
    table = ("--docs", folder, "--columns", source / "columns.jsonl", "--max-cost", 10_000)
    return watch.command("submit", model.CONTRACTS, "--model", "after-0", *table, *more)


def _parsing_seconds(folder: Path) -> float:
    files = [kinds.File(path.read_bytes(), ".pdf") for path in sorted(folder.iterdir())[::10]]
    readers.read(files[0])
    started = time.process_time()
    for file in files:
        readers.read(file)
    return (time.process_time() - started) / len(files)


def table(stage: Stage, source: Path, count: int = 2000) -> Iterator[Figure]:
    folder, sizes = _copies(stage, source, count), []
    size = sum(path.stat().st_size for path in folder.iterdir())
    with stage.workers(1, slots=8) as (worker,):
        held, spent_s = stage.redis.info()["used_memory"], watch.processor_seconds(worker)
        submitted = _submit(source, folder, "--sample", min(10, count // 2))
        objective_id = submitted.output.strip()
        estimate = stage.client.result(objective_id, wait=True).table.estimate.cost_usd
        stage.client.resume(objective_id)
        stage.drain(lambda: sizes.append(watch.megabytes(worker)))
        stage.finish([objective_id])
        a_row_s = (watch.processor_seconds(worker) - spent_s) / count
        held = stage.redis.info()["used_memory"] - held
    basis = f"{held / 10**6:.1f} MB against {size / 10**6:,.0f} MB"
    name = f"{count:,} contracts, 6 columns: % of their size that Redis holds"
    yield Figure(name, 100 * held / size, basis, most=5)
    yield Figure("The worker's most memory, MB", max(sizes), most=600)
    yield Figure("The submitter's most memory, MB", submitted.most_mb, most=200)
    parsing_s = _parsing_seconds(folder)
    basis = f"{1000 * a_row_s:.0f} ms against {1000 * parsing_s:.0f} ms"
    yield Figure("Processor time a row, over parsing alone", a_row_s / parsing_s, basis, most=1.5)
    cost = stage.client.status(objective_id).usage.cost_usd
    name, basis = "% by which a sample's estimate is off", f"${estimate:,.2f} against ${cost:,.2f}"
    yield Figure(name, 100 * abs(estimate - cost) / cost, basis, most=20)


def submission(stage: Stage, source: Path, count: int = 10_000) -> Iterator[Figure]:
    folder = _copies(stage, source, count)
    with stage.workers(1, slots=8):
        submitted, started = _submit(source, folder), time.perf_counter()
        objective_id = submitted.output.strip()
        while not stage.client.status(objective_id).table.counts.done:
            time.sleep(0.05)
        first_s = time.perf_counter() - started
        stage.client.cancel(objective_id)
    name = f"Submitting {count:,} contracts: most memory, MB"
    yield Figure(name, submitted.most_mb, f"in {submitted.seconds:.0f} s", most=200)
    yield Figure("Seconds after that until the first row is done", first_s, most=15)


def report(stage: Stage, source: Path, count: int = 400) -> Iterator[Figure]:
    folder = _copies(stage, source, count)
    with stage.workers(1, slots=8):
        started = time.time()
        options = ("--docs", folder, "--model", "after-0")
        objective_id = watch.command("submit", model.objective(1), *options).output.strip()
        stage.finish([objective_id])
        ended_s = time.time() - started
    calls = [call for call in stage.client.trace(objective_id) if call.kind == "model"]
    name = f"A report on {count} contracts: seconds from the command to the first model call"
    basis = f"done after {ended_s:.0f} s"
    yield Figure(name, calls[0].started_at.timestamp() - started, basis, most=10)
