"""Run objectives with and without faults, and compare. benchmarks/chaos.py runs it at full size."""

import json
import statistics
import time
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from support.chaos_site import CAP_TOKENS, KEY, Site


@dataclass
class Storm:
    objectives: int
    kills: int
    freezes: int
    redis_kills: int
    lease_s: float
    latency_s: float
    gap_s: float  # between faults, on average
    bad_spells: int = (
        0  # of each kind: a gateway's errors, a full Redis, a read-only one, and so on
    )
    error_share: float = 0.1
    workers: int = 3
    seed: int = 1
    storage: str = "folder"  # or "s3", or "redis"


def run_storm(folder, storm):
    """The measurements. Every count under "wrong" should be 0."""
    calm = Site(Path(folder) / "calm", storm, faults=False)
    try:
        calm.submit(storm.objectives)
        expected = calm.results(calm.ids)
    finally:
        calm.close()
    site = Site(Path(folder) / "storm", storm, faults=True)
    try:
        started = time.monotonic()
        site.kill_in_a_call()
        faults = [site.kill] * (storm.kills - 1) + [site.freeze] * storm.freezes
        faults += [site.kill_redis] * storm.redis_kills
        spells = [site.fill_redis, site.demote_redis, site.stall_redis]
        spells += [site.break_gateway, site.never_end_a_reply]
        spells += [site.kill_s3] if storm.storage == "s3" else []
        faults += spells * storm.bad_spells
        site.random.shuffle(faults)
        for number, fault in enumerate(faults, start=1):
            site.submit((storm.objectives - storm.bad_spells) * number // len(faults))
            time.sleep(storm.gap_s * site.random.uniform(0.6, 1.4))
            fault(site.await_work())
        site.submit(storm.objectives)
        results, capped = site.results(site.ids), site.results(site.capped)
        measured = _compare(calm, expected, site, results, capped)
        measured["wrong"]["blobs left behind"] = site.delete_all()
        return measured | {"seconds": time.monotonic() - started}
    finally:
        site.close()


def _compare(calm, expected, site, results, capped):
    repeats = [(text, *pair) for text, paid in site.paid.items() for pair in pairwise(paid)]
    causes = [_cause_of(site, *repeat) for repeat in repeats]
    delays = [
        again.began - cause.at
        for (_, _, again), cause in zip(repeats, causes, strict=True)
        if cause and cause.kind == "kill"
    ]
    commits = [site.redis.client.lrange(f"taskmill:outcomes:{i}", 0, -1) for i in site.ids]
    stored = b"".join(path.read_bytes() for path in site.folder.rglob("*.aof")).decode("latin-1")
    payments = Counter((site.folder / "paid").read_text().split())
    return {
        "wrong": {
            "not done": sum(result.state != "done" for result in [*expected, *results]),
            "different": sum(
                _essence(a) != _essence(b) for a, b in zip(expected, results, strict=True)
            ),
            "committed twice": sum(
                len(stored) - len({json.loads(o)["task"]["id"] for o in stored})
                for stored in commits
            ),
            "paid twice without a fault": causes.count(None),
            "usage off without faults": int(_tokens(expected) != calm.model.tokens),
            "usage too low with faults": int(_tokens([*results, *capped]) < site.model.tokens),
            "payments made twice": payments.total() - len(payments),
            "budgets passed": sum(_most_spent(site, result) > CAP_TOKENS for result in capped),
            "keys leaked": (stored + site.logs() + site.blobs_text()).count(KEY),
            "script errors": len(calm.model.errors + site.model.errors),
        },
        "tasks": sum(len(result.tasks) for result in results),
        "calls without faults": len(calm.model.billed),
        "paid twice": len(repeats),
        "workers that exited by themselves": site.exits,
        "model errors": site.errors,
        "usage over the server's count": _tokens([*results, *capped]) / site.model.tokens,
        "payments": len(payments),
        "calls that were put to the user": site.rejected,
        "objectives that ran out of budget": sum(r.stop_reason == "max_tokens" for r in capped),
        "seconds from a kill to the call's repeat": {
            "median": round(statistics.median(delays or [0]), 1),
            "most": round(max(delays, default=0), 1),
            "calls": len(delays),
        },
    }


def _most_spent(site, result):
    """By its own count, or the server's."""
    billed = [
        sent + said for asked, sent, said in site.model.billed if result.objective in asked.text
    ]
    return max(sum(billed), _tokens([result]))


def _cause_of(site, prompt, first, again):
    """A frozen worker may also send its call when it wakes, after another has made it."""
    for fault in site.faults:
        woke = fault.kind == "freeze" and fault.worker == again.worker
        was_hit = prompt.endswith(tuple(fault.in_flight)) and (fault.worker == first.worker or woke)
        if was_hit and fault.at < again.began:
            return fault
    return None


def _essence(result):
    tasks = sorted((t.id, t.title, t.state, t.depends_on, t.result) for t in result.tasks)
    return tasks, result.answer, result.report, result.citations, result.criteria


def _tokens(results):
    return sum(result.usage.input_tokens + result.usage.output_tokens for result in results)
