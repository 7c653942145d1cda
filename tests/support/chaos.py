"""Run objectives with and without faults, and compare. benchmarks/chaos.py runs it at full size."""

import json
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import taskmill
from support.processes import RedisProcess, eventually
from support.script import Script, all_met, call, cite, plan, results_in, task, title_of, unmet
from support.server import Fail, ModelServer

KEY = "sk-planted-0123456789abcdef"
SETTLING_S = 1  # a reply is still in flight until its worker has written it to the journal


@dataclass
class Storm:
    objectives: int
    kills: int
    freezes: int
    redis_kills: int
    lease_s: float
    latency_s: float
    gap_s: float  # between faults, on average
    error_share: float = 0.1
    workers: int = 3
    seed: int = 1


@dataclass
class Paid:
    worker: str
    began: float
    ended: float


def busy_script():
    """Parallel and dependent tasks, a search, a TODO and a second round, by the prompt alone."""

    def site(asked):
        return re.search(r"site \d+", asked.text)[0]

    def agent(asked):
        title = title_of(asked)
        if not results_in(asked) and "roof" in title:
            return call("Search", query=f"{site(asked)} gate")
        if not results_in(asked) and "door" in title:
            return call("TODO", tasks=f"Check the lock of {site(asked)}")
        part = re.search(r"the (\w+) of", title)[1]
        return f"The {part} of {site(asked)} passed {cite(asked, f'The {part} ')}."

    script = Script()
    script.plan = lambda asked: plan(
        *(f"Check the {part} of {site(asked)}" for part in ("roof", "door", "wall")),
        task(f"Check the floor of {site(asked)}", after=[1, 3]),
    )
    script.task = agent
    script.review = lambda asked: (
        all_met(asked) if "the gate of" in asked.text else unmet(f"Check the gate of {site(asked)}")
    )
    script.order, script.screen = {"order": ["t3", "t2"]}, {"keep": [1]}
    return script


class Site:
    """A Redis, a model server and worker processes, each of which can be hurt."""

    def __init__(self, folder, storm, *, faults):
        self.folder, self.storm = Path(folder), storm
        self.folder.mkdir(parents=True)
        self.random = random.Random(storm.seed)
        self.redis = RedisProcess(self.folder, "--appendonly", "yes", "--appendfsync", "always")
        self.paid = defaultdict(list)  # by prompt
        self.faults = []  # (kind, worker or None, from, to)
        self.errors = 0
        self._script, self._faulty = busy_script(), faults
        self.model = ModelServer(self._reply)
        self.client = taskmill.Client(redis_url=self.redis.url, model="scripted")
        self.ids, self._started, self._thaws = [], [], []
        self.workers = [self._start_worker() for _ in range(storm.workers)]
        parts = ("roof", "door", "wall", "floor", "lock", "gate")
        (self.folder / "survey.md").write_text(" ".join(f"The {part} passed." for part in parts))

    def close(self):
        for thaw in self._thaws:
            thaw.cancel()
        for worker in self._started:
            worker.kill()
            worker.wait()
        self.redis.kill()
        self.model.close()

    def submit(self, total):
        while len(self.ids) < total:
            objective, docs = f"Inspect site {len(self.ids)}", self.folder / "survey.md"
            self.ids.append(self.client.submit(objective, docs=docs, max_parallel=2))

    def results(self):
        return [self.client.result(i, wait=True, timeout=600) for i in self.ids]

    def await_work(self):
        """A worker that is in a model call; failing that, after a while, any that is up."""
        deadline = time.monotonic() + 3 * self.storm.latency_s

        def victims():
            now = time.monotonic()
            up = [w for w in self.workers if not w.frozen and "slots" in w.log.read_text()]
            calling = {p.worker for paid in list(self.paid.values()) for p in paid if p.ended > now}
            return [w for w in up if w.name in calling] or (now > deadline and up)

        return self.random.choice(eventually(victims, 120))

    def kill(self, worker):
        worker.kill()
        self.faults.append(("kill", worker.name, time.monotonic(), time.monotonic()))
        self.workers[self.workers.index(worker)] = self._start_worker()

    def freeze(self, worker):
        def thaw():
            worker.send_signal(signal.SIGCONT)
            worker.frozen = False

        worker.frozen = True
        worker.send_signal(signal.SIGSTOP)
        self.faults.append(("freeze", worker.name, time.monotonic(), time.monotonic()))
        self._thaws.append(threading.Timer(self.storm.lease_s * 1.5, thaw))
        self._thaws[-1].start()

    def kill_redis(self, _):
        began = time.monotonic()
        self.redis.kill()
        time.sleep(1)
        self.redis.start()
        self.faults.append(("redis", None, began, time.monotonic() + 1))

    def logs(self):
        return "".join(worker.log.read_text() for worker in self._started)

    def _start_worker(self):
        name = f"{KEY}-{len(self._started)}"  # the key tells the server who is calling
        log = self.folder / f"worker-{len(self._started)}.log"
        environment = os.environ | {
            "TASKMILL_REDIS_URL": self.redis.url,
            "TASKMILL_LEASE": str(self.storm.lease_s),
            "TASKMILL_MODEL": "scripted",
            "OPENAI_BASE_URL": f"{self.model.url}/v1",
            "OPENAI_API_KEY": name,
        }
        with log.open("w") as output:
            command = [sys.executable, "-m", "taskmill", "worker"]
            worker = subprocess.Popen(command, env=environment, stderr=output, cwd=self.folder)
        worker.name, worker.log, worker.frozen = name, log, False
        self._started.append(worker)
        return worker

    def _reply(self, asked):
        headers = {name.lower(): value for name, value in asked.headers.items()}
        caller = headers["authorization"].removeprefix("Bearer ")
        if self._faulty and self.random.random() < self.storm.error_share:
            self.errors += 1
            return Fail(self.random.choice([429, 500, 503]), f"Trouble with the key {caller}")
        latency_s = self.storm.latency_s * self.random.uniform(0.5, 1.5) * self._faulty
        self.paid[asked.text].append(Paid(caller, asked.at, time.monotonic() + latency_s))
        time.sleep(latency_s)
        return self._script(asked)


def run_storm(folder, storm):
    """The measurements. Every count under "wrong" should be 0."""
    calm = Site(Path(folder) / "calm", storm, faults=False)
    try:
        calm.submit(storm.objectives)
        expected = calm.results()
    finally:
        calm.close()
    site = Site(Path(folder) / "storm", storm, faults=True)
    try:
        started = time.monotonic()
        faults = [site.kill] * storm.kills + [site.freeze] * storm.freezes
        faults += [site.kill_redis] * storm.redis_kills
        site.random.shuffle(faults)
        for number, fault in enumerate(faults, start=1):
            site.submit(-(-storm.objectives * number // len(faults)))
            time.sleep(storm.gap_s * site.random.uniform(0.6, 1.4))
            fault(site.await_work())
        results = site.results()
        return _compare(calm, expected, site, results) | {"seconds": time.monotonic() - started}
    finally:
        site.close()


def _compare(calm, expected, site, results):
    repeats = [(paid[n], paid[n + 1]) for paid in site.paid.values() for n in range(len(paid) - 1)]
    causes = [_fault_during(site, first) for first, _ in repeats]
    delays = [
        again.began - cause[2]
        for (_, again), cause in zip(repeats, causes, strict=True)
        if cause and cause[0] == "kill"
    ]
    commits = [site.redis.client.lrange(f"taskmill:outcomes:{i}", 0, -1) for i in site.ids]
    stored = b"".join(path.read_bytes() for path in site.folder.rglob("*.aof")).decode("latin-1")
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
            "usage too low with faults": int(_tokens(results) < site.model.tokens),
            "keys leaked": (stored + site.logs()).count(KEY),
            "script errors": len(calm.model.errors + site.model.errors),
        },
        "tasks": sum(len(result.tasks) for result in results),
        "calls without faults": len(calm.model.billed),
        "paid twice": len(repeats),
        "model errors": site.errors,
        "usage over the server's count": _tokens(results) / site.model.tokens,
        "seconds from a kill to the call's repeat": {
            "median": round(statistics.median(delays or [0]), 1),
            "most": round(max(delays, default=0), 1),
            "calls": len(delays),
        },
    }


def _fault_during(site, paid):
    for fault in site.faults:
        _, worker, began, ended = fault
        overlaps = paid.began - SETTLING_S <= ended and began <= paid.ended + SETTLING_S
        if overlaps and worker in (None, paid.worker):
            return fault
    return None


def _essence(result):
    tasks = sorted((t.id, t.title, t.state, t.depends_on, t.result) for t in result.tasks)
    return tasks, result.answer, result.report, result.citations, result.criteria


def _tokens(results):
    return sum(result.usage.input_tokens + result.usage.output_tokens for result in results)
