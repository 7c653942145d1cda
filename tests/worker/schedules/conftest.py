import json
import re
import threading
from pathlib import Path

import pytest

from support.inboxes import Hook
from support.processes import eventually
from support.script import answer, call, results_in
from support.table import copying
from taskmill.service.background_worker import serve
from taskmill.service.database import Database
from taskmill.store.timers import Timers
from taskmill_config.loading import load_settings


@pytest.fixture
def hook(monkeypatch):
    hook = Hook()
    monkeypatch.setenv("TASKMILL_NOTIFY", json.dumps({"team": hook.target}))
    yield hook
    hook.close()


@pytest.fixture
def folder(script, monkeypatch, tmp_path):
    """Two contracts, and a model that copies from them."""

    def quoting(asked):
        if "ANSWER: " in asked.text:
            return answer("No report.", found=False)
        if not results_in(asked):
            return call("Search", query="fee law")
        return " ".join(
            f"{said} {n}." for n, said in re.findall(r"^(\[\d+\]) (The .*)\.$", asked.text, re.M)
        )

    script.row, script.task = copying, quoting
    Path("d").mkdir()
    Path("d/a.txt").write_text("The fee is 100. The law is Scots law.")
    Path("d/b.txt").write_text("The fee is 200.")
    monkeypatch.setenv("TASKMILL_WATCHED_FOLDERS", str(tmp_path / "d"))
    return "d"


@pytest.fixture
def clock(monkeypatch):
    """How many seconds this process's schedules and notices run ahead of Redis's clock."""
    now = Timers.now
    monkeypatch.setattr(Timers, "now", lambda self: now(self) + ahead[0])
    ahead = [0]

    def advance(seconds):
        ahead[0] += seconds

    return advance


@pytest.fixture
def serving(client):
    """Starts a background worker in this process, with its schedules and notices."""
    stop, threads = threading.Event(), []

    def start(**settings):
        database = Database(load_settings(concurrency=2, **settings))
        threads.append(
            threading.Thread(target=serve, args=(database, stop), kwargs={"burst": False})
        )
        threads[-1].start()
        eventually(lambda: client.workers() == len(threads))

    yield start
    stop.set()
    for thread in threads:
        thread.join()


@pytest.fixture
def settled(client):
    """The outcomes of the schedule "watch", oldest first, once it has that many."""

    def outcomes(count):
        def found():
            runs = client.schedule("watch").runs
            is_whole = len(runs) >= count and all(run.outcome != "running" for run in runs)
            return is_whole and [run.outcome for run in reversed(runs)]

        return eventually(found)

    return outcomes
