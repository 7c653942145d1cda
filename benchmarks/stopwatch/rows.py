"""This module measures a table of many short documents. No judge runs, so a row is one call."""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import psutil

import taskmill
from stopwatch import watch
from stopwatch.figure import Figure
from stopwatch.stage import Stage
from support import records

_COLUMN = "fee:number=What is the fee?"


def _folder(stage: Stage, rows: int) -> Path:
    folder = stage.folder / f"{rows}-documents"
    if not folder.exists():
        folder.mkdir()
        for number in range(rows):
            said = f"This is agreement {number}. The fee is {number}. It renews each year."
            Path(folder, f"{number:06}.txt").write_text(said)
    return folder


def _submit(stage: Stage, rows: int, latency_s: float, at_once: int) -> str:
    folder = _folder(stage, rows)
    client, name = taskmill.Client(check_claims="code"), f"after-{latency_s}"
    return client.submit("Fees", docs=folder, column=_COLUMN, model=name, max_parallel=at_once)


def _done(stage: Stage, objective_id: str) -> int:
    return stage.store.objectives.load(objective_id).table.done


def _until_done(stage: Stage, objective_id: str, rows: int) -> float:
    return stage.until(objective_id, lambda now: now.table.done >= rows)


def _wrong_rows(stage: Stage, objective_id: str) -> int:
    stage.finish([objective_id])
    table = stage.client.result(objective_id).table
    fees = [row.cells["fee"].value if row.cells else None for row in table.rows]
    miscount = abs(_done(stage, objective_id) - len(fees))
    return miscount + sum(fee != number for number, fee in enumerate(fees))


def _status_seconds(stage: Stage, ids: Sequence[str]) -> list[float]:
    """Return the median time of `status` for each objective.

    The objectives take turns, so that a busy moment slows them alike.
    """
    times: dict[str, list[float]] = {objective_id: [] for objective_id in ids}
    for _ in range(200):
        for objective_id in ids:
            started = time.perf_counter()
            stage.client.status(objective_id)
            times[objective_id].append(time.perf_counter() - started)
    return list(map(median, times.values()))


def scale(stage: Stage, few: int = 1000, slots: int = 64, latency_s: float = 2) -> Iterator[Figure]:
    many, a_row, ids, sizes = few * 10, {}, {}, []
    with stage.workers(1, slots) as (worker,):
        for rows in (few, many):
            ids[rows] = _submit(stage, rows, latency_s, slots)
            started = time.perf_counter()
            first_s = _until_done(stage, ids[rows], 1) - started
            small = stage.client.result(stage.submit(latency_s), wait=True)
            small_s = time.perf_counter() - started - first_s
            while _done(stage, ids[rows]) < rows:
                sizes.append(worker.memory_info().rss / 10**6)
                time.sleep(0.05)
            a_row[rows] = (time.perf_counter() - started) / rows
            stage.drain(lambda: sizes.append(worker.memory_info().rss / 10**6))
    share, basis = 100 * latency_s / slots / a_row[many], f"{1 / a_row[many]:.1f} rows a second"
    yield Figure(f"{many:,} rows on {slots} slots: % of the model's limit", share, basis, least=90)
    yield Figure("That worker's most memory, MB", max(sizes), most=600)
    basis = f"{1000 * a_row[many]:.1f} ms against {1000 * a_row[few]:.1f} ms"
    yield Figure(
        f"Time a row, over that of {few:,} rows", a_row[many] / a_row[few], basis, most=1.15
    )
    yield Figure("Seconds until the first of them is done", first_s, most=10)
    alone_s = small.usage.model_calls * latency_s
    basis = f"{small_s:.1f} s against {alone_s:g} s"
    yield Figure(
        "A small objective meanwhile, over its calls' time", small_s / alone_s, basis, most=3
    )
    large_s, small_s = _status_seconds(stage, [ids[many], ids[few]])
    basis = f"{1000 * large_s:.1f} ms against {1000 * small_s:.1f} ms"
    yield Figure(f"`status`, over that of {few:,} rows", large_s / small_s, basis, most=1.3)
    yield Figure("Rows that are wrong", _wrong_rows(stage, ids[many]), most=0)


def largest(stage: Stage, few: int = 1000, many: int = 100_000) -> Iterator[Figure]:
    """Compare a very large table with a small one, in time a row and in memory.

    The model answers at once, so that the time is Taskmill's own.
    """
    os.environ["TASKMILL_CHECK_CLAIMS"], a_row = "code", {}
    with stage.workers(2, slots=8) as workers:
        for rows in (few, many):
            options = ("--column", _COLUMN, "--model", "after-0", "--max-parallel", 16)
            submitted = watch.command("submit", "Fees", "--docs", _folder(stage, rows), *options)
            objective_id, sizes, started = submitted.output.strip(), [], time.perf_counter()
            while stage.store.queues.unfinished_steps(stage.store.queues.shared):
                sizes += map(watch.megabytes, workers)
                time.sleep(0.1)
            a_row[rows] = (time.perf_counter() - started) / rows
            stage.finish([objective_id])
    most = {"`submit`": submitted.most_mb, "a worker": max(sizes)}
    most["Redis"] = watch.megabytes(psutil.Process(stage.redis.info()["process_id"]))
    most["`result --out`"] = watch.command("result", objective_id, "--out", "out").most_mb
    most["`result --json`"] = watch.command("result", objective_id, "--json").most_mb
    most["`ask`"] = watch.command("ask", objective_id, "Hello").most_mb
    basis = f"{1000 * a_row[many]:.1f} ms against {1000 * a_row[few]:.1f} ms"
    name = f"{many:,} short documents: time a row, over that of {few:,}"
    yield Figure(name, a_row[many] / a_row[few], basis, most=1.15)
    basis = "; ".join(f"{name} {size:.0f}" for name, size in most.items())
    yield Figure("The most memory of any process, MB", max(most.values()), basis, most=600)


def many_records(stage: Stage, few: int = 2000) -> Iterator[Figure]:
    seconds, lost = {}, 0
    os.environ["TASKMILL_CONTEXT_TOKENS"] = "128000"
    with stage.workers(1, slots=8):
        for count in (few, 10 * few):
            path = stage.folder / f"{count}.md"
            path.write_text(records.invoice(count, range(count)))
            options, started = {"each": "record", "column": records.COLUMNS}, time.perf_counter()
            objective_id = stage.client.submit("Lines", docs=path, model="after-0", **options)
            stage.finish([objective_id])
            seconds[count] = time.perf_counter() - started
            lost += abs(stage.client.status(objective_id).table.counts.done - count)
    name = f"Time for {10 * few:,} records of one document, over that for {few:,}"
    basis = f"{seconds[10 * few]:.1f} s against {seconds[few]:.1f} s"
    yield Figure(name, seconds[10 * few] / seconds[few], basis, most=11)
    yield Figure("Records lost or doubled", lost, most=0)


def processes(stage: Stage, rows: int = 256, latency_s: float = 2) -> Iterator[Figure]:
    seconds = {}
    for count in (1, 2, 4):
        with stage.workers(count, slots=16):
            objective_id = _submit(stage, rows * count, latency_s, 16 * count)
            started = time.perf_counter()
            seconds[count] = _until_done(stage, objective_id, rows * count) - started
            stage.finish([objective_id])
        if count > 1:
            basis = f"{seconds[count]:.1f} s for {count} times the rows, against {seconds[1]:.1f} s"
            share = 100 * seconds[1] / seconds[count]
            yield Figure(
                f"Rows on {count} processes of 16 slots: % of linear", share, basis, least=90
            )


def kills(
    stage: Stage, rows: int = 900, count: int = 20, latency_s: float = 0.5
) -> Iterator[Figure]:
    """Count the rows that are lost or committed twice while workers are killed.

    At even steps through the table, the older of two workers is killed and replaced.
    """
    with stage.workers(2, slots=8) as workers:
        objective_id = _submit(stage, rows, latency_s, 64)
        for number in range(1, count + 1):
            _until_done(stage, objective_id, rows * number // (count + 2))
            workers.pop(0).kill()
            workers.append(stage.start_worker(slots=8))
        wrong = _wrong_rows(stage, objective_id)
    yield Figure(
        f"Rows lost or committed twice, through {count} kills", wrong, f"of {rows}", most=0
    )
