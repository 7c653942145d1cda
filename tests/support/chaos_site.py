"""A deployment with work to do, and the ways in which a storm can hurt it."""

import os
import random
import re
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import taskmill
from support.processes import RedisProcess, eventually
from support.s3 import S3Process
from support.script import Script, all_met, call, cite, plan, results_in, task, title_of, unmet
from support.server import Endless, Fail, ModelServer, Unbilled, message_of
from support.till import TOOL_TIMEOUT_S, goes_unanswered
from taskmill.store.records import Entry

KEY = "sk-planted-0123456789abcdef"
CAP_TOKENS = 9000  # of the objectives that are meant to run out
BAD_SPELL_S = 5
MOST_LOSSES = 4  # of one call. Workers that die in it again and again make its step fail.


@dataclass
class Paid:
    worker: str
    began: float
    ended: float


@dataclass
class Fault:
    kind: str
    worker: str
    at: float
    in_flight: set  # the ends of the prompts that were begun and not yet in the journal


@dataclass
class Hold:
    """A time in which the model keeps its replies back."""

    callers: set  # the workers that wait for one
    is_over: threading.Event


def busy_script():
    """Parallel and dependent tasks, a search, a TODO, payments and a second round."""

    def site(asked):
        return re.search(r"site \d+", asked.text)[0]

    def agent(asked):
        title = title_of(asked)
        if not results_in(asked) and "roof" in title:
            return call("Search", query=f"{site(asked)} gate")
        if not results_in(asked) and "door" in title:
            return call("TODO", tasks=f"Check the lock of {site(asked)}")
        number = int(site(asked).split()[1])
        pays = "wall" in title or ("floor" in title and goes_unanswered(number))
        if not results_in(asked) and pays:
            return call("pay", site=number)
        part = re.search(r"the (\w+) of", title)[1]
        if f"] The {part} passed" not in asked.text:
            return call("Search", query=f"{site(asked)} {part}")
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
        self.faults = []  # those that may lose a call. No fault of Redis should.
        self.errors, self._gateway_back_at, self._endless = 0, 0, 0
        self.capped, self.rejected, self.exits = [], 0, 0
        self._script, self._faulty = busy_script(), faults
        self._hold = None
        self.model = ModelServer(self._reply)
        self._s3 = S3Process(self.folder) if storm.storage == "s3" else None
        os.environ |= self._s3.variables if self._s3 else {}
        places = {"folder": str(self.folder / "blobs"), "s3": "s3://blobs/chaos", "redis": None}
        self.client = taskmill.Client(
            redis_url=self.redis.url, model="scripted", storage=places[storm.storage]
        )
        with self.client._database.store() as self._store:
            self._bucket = self._store.storage.bucket  # which the workers then learn from Redis
        self.ids, self._started, self._thaws = [], [], []
        self.workers = [self._start_worker() for _ in range(storm.workers)]
        parts = ("roof", "door", "wall", "floor", "lock", "gate")
        said = " ".join(f"The {part} passed." for part in parts)
        (self.folder / "survey.md").write_text(said + "\n" * 1000)  # so that it is a blob

    def close(self):
        for thaw in self._thaws:
            thaw.cancel()
        for worker in self._started:
            worker.kill()
            worker.wait()
        self.redis.kill()
        self.model.close()
        if self._s3:
            self._s3.kill()

    def submit(self, total):
        while len(self.ids) < total:
            objective, docs = f"Inspect site {len(self.ids)}", self.folder / "survey.md"
            self.ids.append(self.client.submit(objective, docs=docs, max_parallel=2))
            if self._faulty and len(self.ids) % 10 == 0:
                objective = f"Inspect site {10**6 + len(self.ids) + 1}"
                self.capped.append(self.client.submit(objective, docs=docs, max_tokens=CAP_TOKENS))

    def results(self, ids):
        """Each call that might repeat a payment is rejected."""

        def reject_all():
            self._supervise()
            results = [self.client.status(one) for one in ids]
            for result in results:
                for request in result.pending:
                    with suppress(taskmill.UsageError):  # its budget has ended it meanwhile
                        self.client.reject(result.id, request=request.id)
                        self.rejected += 1
            time.sleep(0.5)
            return all(r.state not in ("queued", "running", "waiting") for r in results)

        eventually(reject_all, 900)
        return [self.client.result(one) for one in ids]

    def await_work(self):
        """A worker that is in a model call; failing that, after a while, any that is up."""
        deadline = time.monotonic() + 3 * self.storm.latency_s

        def victims():
            self._supervise()
            now = time.monotonic()
            awake = [w for w in self.workers if not w.frozen]
            up = [w for w in awake if "slots" in w.log.read_text()]
            unanswered = [
                paid for paid in list(self.paid.values()) if paid and paid[-1].ended > now
            ]
            calling = {paid[-1].worker for paid in unanswered}
            spared = {paid[-1].worker for paid in unanswered if len(paid) > MOST_LOSSES}
            aimed_at = [w for w in awake if w.name in calling] or (up if now > deadline else [])
            return [w for w in aimed_at if w.name not in spared]

        return self.random.choice(eventually(victims, 120))

    def _supervise(self):
        """A worker refuses to start while Redis is away, full or read-only. Start it again."""
        for at, worker in enumerate(self.workers):
            if worker.poll() is not None:
                self.workers[at] = self._start_worker()
                self.exits += 1

    def kill(self, worker):
        worker.kill()
        self._note_fault("kill", worker)
        self.workers[self.workers.index(worker)] = self._start_worker()

    def kill_in_a_call(self):
        """So that a call is lost, wherever the other faults happen to fall."""
        with self._holding_a_call() as worker:
            self.kill(worker)

    def freeze(self, worker):
        def thaw():
            worker.send_signal(signal.SIGCONT)
            worker.frozen = False

        worker.frozen = True
        worker.send_signal(signal.SIGSTOP)
        self._note_fault("freeze", worker)
        self._thaws.append(threading.Timer(self.storm.lease_s * 1.5, thaw))
        self._thaws[-1].start()

    def kill_redis(self, _):
        self.redis.kill()
        time.sleep(1)
        self.redis.start()

    def kill_s3(self, _):
        self._s3.kill()
        self._s3.start()

    def blobs_text(self):
        return (
            b"".join(map(self._bucket.get, self._blobs())).decode("latin-1") if self._bucket else ""
        )

    def delete_all(self):
        """Delete every objective, and return how many blobs are left."""
        for objective_id in (*self.ids, *self.capped):
            self.client.delete(objective_id)
        for name in self.redis.client.zrange("taskmill:trash", 0, -1):  # as if an hour had passed
            self.redis.client.zadd("taskmill:trash", {name: 0})
        self._store.sweep()
        return len(self._blobs()) if self._bucket else 0

    def _blobs(self):
        names = (blob["path"] for blob in self._bucket._store.list().collect())
        return [name for name in names if not name.endswith("/taskmill")]

    def fill_redis(self, _):
        self.redis.client.config_set("maxmemory", 1)
        time.sleep(BAD_SPELL_S)
        self.redis.client.config_set("maxmemory", 0)

    def demote_redis(self, _):
        self.redis.demote()
        time.sleep(self.storm.lease_s / 2)
        self.redis.promote()

    def stall_redis(self, _):
        with self._holding_a_call():
            self.redis.stall(self.storm.lease_s * 1.5)
            time.sleep(1)  # in which a rival could take the step

    def break_gateway(self, _):
        self._gateway_back_at = time.monotonic() + BAD_SPELL_S

    def never_end_a_reply(self, _):
        self._endless += 1

    def logs(self):
        return "".join(worker.log.read_text() for worker in self._started)

    @contextmanager
    def _holding_a_call(self):
        """Gives a worker that waits for a reply, which is held back until the block ends."""

        def caller():
            self._supervise()
            return next((w for w in self.workers if w.name in hold.callers and not w.frozen), None)

        hold = self._hold = Hold(set(), threading.Event())
        try:
            self.submit(min(len(self.ids) + 1, self.storm.objectives))
            yield eventually(caller, 120)
        finally:
            self._hold = None
            hold.is_over.set()

    def _note_fault(self, kind, worker):
        at, redis = time.monotonic(), self.redis.client
        stored = [redis.hget(step, "intent") for step in redis.keys("taskmill:step:*")]
        intents = [Entry.model_validate_json(intent) for intent in stored if intent]
        sent = [self._store.entries.whole(one).input for one in intents if one.kind == "model"]
        prompts = {"\n".join(message_of(one)[1] for one in messages) for messages in sent}
        self.faults.append(Fault(kind, worker.name, at, prompts))

    def _start_worker(self):
        name = f"{KEY}-{len(self._started)}"  # the key tells the server who is calling
        log = self.folder / f"worker-{len(self._started)}.log"
        environment = os.environ | {
            "TASKMILL_REDIS_URL": self.redis.url,
            "TASKMILL_LEASE": str(self.storm.lease_s),
            "TASKMILL_MODEL": "scripted",
            "OPENAI_BASE_URL": f"{self.model.url}/v1",
            "OPENAI_API_KEY": name,
            "TASKMILL_TOOLS": "support.till:pay",
            "TASKMILL_TOOL_TIMEOUT": str(TOOL_TIMEOUT_S),
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        log.touch()
        has_a_full_disk = self._faulty and len(self._started) % 7 == 2
        with Path("/dev/full" if has_a_full_disk else log).open("w") as output:
            command = [sys.executable, "-m", "taskmill", "worker"]
            worker = subprocess.Popen(command, env=environment, stderr=output, cwd=self.folder)
        worker.name, worker.log, worker.frozen = name, log, False
        self._started.append(worker)
        return worker

    def _reply(self, asked):
        headers = {name.lower(): value for name, value in asked.headers.items()}
        caller = headers["authorization"].removeprefix("Bearer ")
        if time.monotonic() < self._gateway_back_at:
            self.errors += 1
            return Unbilled(self.random.choice([b"<html>502</html>", b'{"error": "overloaded"}']))
        if self._endless:
            self._endless -= 1
            return Endless()
        if self._faulty and self.random.random() < self.storm.error_share:
            self.errors += 1
            return Fail(self.random.choice([429, 500, 503]), f"Trouble with the key {caller}")
        latency_s = self.storm.latency_s * self.random.uniform(0.5, 1.5) * self._faulty
        self.paid[asked.text].append(Paid(caller, asked.at, time.monotonic() + latency_s))
        time.sleep(latency_s)
        if hold := self._hold:
            hold.callers.add(caller)
            hold.is_over.wait()
        return self._script(asked)
