"""This module measures how busy workers keep the model, and what that costs them and Redis."""

import time
from collections.abc import Iterator

import psutil

from stopwatch.figure import Figure
from stopwatch.stage import Stage


def throughput(
    stage: Stage, objectives: int = 500, slots: int = 64, latency_s: float = 2
) -> Iterator[Figure]:
    """Measure how near one worker comes to the model's limit, and the resources that this takes.

    Each objective searches documents and cites them, in four steps and five model calls.
    """
    with stage.workers(1, slots) as (worker,):
        sizes = [_megabytes(worker)]
        before, steps, cpu_s = stage.redis.info(), stage.steps(), _cpu_seconds(worker)
        started = time.perf_counter()
        ids = [stage.submit(latency_s, notes=True) for _ in range(objectives)]
        stage.drain(lambda: sizes.append(_megabytes(worker)))
        seconds = time.perf_counter() - started
        after, cpu_s = stage.redis.info(), _cpu_seconds(worker) - cpu_s
    rate, limit, steps = stage.finish(ids) / seconds, slots / latency_s, stage.steps() - steps
    name, basis = f"{objectives} objectives on {slots} slots", f"{rate:.1f} calls a second"
    yield Figure(f"{name}: % of the model's limit", 100 * rate / limit, basis, least=90)
    yield Figure("That worker's most memory, MB", max(sizes), most=600)
    yield Figure("Its processor time a step, ms", 1000 * cpu_s / steps, f"{steps:,} steps")

    def used(*fields: str) -> float:
        return sum(after[field] - before[field] for field in fields)

    redis_ms = 1000 * used("used_cpu_user", "used_cpu_sys") / steps
    basis = f"{used('total_commands_processed') / steps:.0f} commands, counting those in scripts"
    yield Figure("Redis's processor time a step, ms", redis_ms, basis)
    yield Figure("Redis's memory an objective, kB", used("used_memory") / objectives / 1000)
    yield Figure("Redis's connections a slot", after["connected_clients"] / slots)


def processes(stage: Stage, objectives: int = 64, latency_s: float = 2) -> Iterator[Figure]:
    seconds = {}
    for count in (1, 2, 4):
        with stage.workers(count, slots=8):
            started = time.perf_counter()
            stage.finish([stage.submit(latency_s, notes=True) for _ in range(objectives)])
            seconds[count] = time.perf_counter() - started
        if count > 1:
            share = 100 * seconds[1] / seconds[count] / count
            basis = f"{seconds[count]:.1f} s against {seconds[1]:.1f} s on one"
            yield Figure(f"{count} processes of 8 slots: % of linear", share, basis, least=90)


def endurance(stage: Stage, objectives: int = 5000) -> Iterator[Figure]:
    """Measure whether a worker's memory grows, or RQ's keys pile up, over many objectives.

    The first fifth is the warm-up. One objective in ten has documents.
    """
    with stage.workers(1, slots=8) as (worker,):
        sizes = []
        for _ in range(5):
            stage.finish([stage.submit(0, notes=n % 10 == 0) for n in range(objectives // 5)])
            sizes.append(_megabytes(worker))
    basis = f"{', '.join(f'{size:.0f}' for size in sizes)} MB after each fifth"
    name = f"Memory after {objectives:,} objectives over that after {objectives // 5:,}"
    yield Figure(name, sizes[-1] / sizes[0], basis, most=1.05)
    # RQ lets the record of a worker that has stopped expire after a minute.
    keys = [key for key in stage.redis.keys("rq:*") if not 0 <= stage.redis.ttl(key) <= 60]
    left = [key.decode() for key in keys if key != b"rq:queues"]
    yield Figure("RQ keys left, beside its list of queues", len(left), " ".join(left[:3]), most=0)


def idle(stage: Stage, seconds: float = 30, schedules: int = 1000) -> Iterator[Figure]:
    with stage.workers(1, slots=64) as (worker,):
        for number in range(schedules):
            stage.client.add_schedule(f"s{number}", "Wait", cron="0 0 29 2 *", model="after-0")
        time.sleep(1)
        before = _cpu_seconds(worker)
        time.sleep(seconds)
        used = _cpu_seconds(worker) - before
    name = f"An idle worker of 64 slots, with {schedules:,} schedules: % of a core"
    basis = f"{used:.2f} s in {seconds:g} s"
    yield Figure(name, 100 * used / seconds, basis, most=1)


def _megabytes(process: psutil.Process) -> float:
    return process.memory_info().rss / 10**6


def _cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])
