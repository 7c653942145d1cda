"""Running it as a service: logs, keys, retention, and Redis as people deploy it."""

import json
import subprocess
import sys

import pytest
from rq import Queue

import taskmill
from support.processes import RedisProcess, eventually
from support.script import call, plan
from support.server import Fail

KEY = "sk-planted-0123456789abcdef"


def everything_in(redis):
    readers = {
        b"string": redis.get,
        b"hash": redis.hgetall,
        b"set": redis.smembers,
        b"list": lambda key: redis.lrange(key, 0, -1),
        b"zset": lambda key: redis.zrange(key, 0, -1),
    }
    return str({key: readers.get(redis.type(key), str)(key) for key in redis.scan_iter()})


def test_a_planted_key_appears_nowhere(client, cli, script, model, redis, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("TASKMILL_LOG_LEVEL", "debug")
    script.plan = (Fail(500, f"Trouble with {KEY}"), plan("Alpha", "Bravo", "Charlie"))
    script.task = (
        Fail(400, f"No: {KEY}"),
        call("TODO", tasks=f"Use {KEY}"),
        f"Your key is {KEY}",
        Fail(404, f"No model for {KEY}"),
    )
    ran = cli("run", "Do the work", "--max-parallel", 1, status=4)
    (found,) = client.objectives()
    stored = everything_in(redis)
    script.before = lambda _: Fail(402, f"{KEY} is out of credit")
    others = [cli("resume", found.id), cli("worker", "--burst"), cli("doctor", status=1)]
    others += [cli("trace", found.id, "--json"), cli("status", found.id, "--json")]
    shown = "".join(done.stdout + done.stderr for done in [ran, *others])
    assert KEY in str(model.asked[0].headers)
    assert "Your key is [hidden]" in shown
    assert KEY not in shown + stored + everything_in(redis)


def test_json_logs_name_the_objective_and_step(client, cli, monkeypatch):
    monkeypatch.setenv("TASKMILL_LOG_FORMAT", "json")
    objective = client.submit("Do the work")
    lines = [json.loads(line) for line in cli("worker", "--burst").stderr.splitlines()]
    steps = [line["step"] for line in lines if line.get("objective") == objective]
    assert sorted(steps) == ["finish", "plan", "plan", "t1"]
    assert all(line.keys() >= {"time", "level", "message"} for line in lines)


def test_retention_deletes_finished_objectives_alone(client, start_worker, redis, docs):
    kept, finished = client.submit("Wait", review_plan=True), client.submit("Go", docs=docs)
    start_worker(retention=0.5)
    eventually(lambda: [found.id for found in client.objectives()] == [kept])
    eventually(lambda: not redis.keys(f"*{finished}*") + redis.keys("*:document:*"))


def test_key_prefixes_share_a_redis_without_meeting(client, start_worker, redis):
    other = taskmill.Client(key_prefix="other")
    theirs, ours = other.submit("Theirs"), client.submit("Ours")
    start_worker()
    assert client.result(ours, wait=True).state == "done"
    assert [(found.id, found.state) for found in other.objectives()] == [(theirs, "queued")]
    prefixes = {key.split(b":")[0].decode() for key in redis.scan_iter()}
    assert prefixes == {"rq", "other", client._database.settings.key_prefix}


def test_jobs_are_readable_json_and_cannot_name_other_code(client, start_worker, redis, tmp_path):
    objective = client.submit("Count the sheep")
    queue = Queue(client._database.settings.key_prefix, connection=redis, serializer="json")
    (job,) = queue.get_jobs()
    assert job.description == f"{objective} plan: Count the sheep"
    foreign = queue.enqueue("os.mkdir", str(tmp_path / "made"))
    start_worker()
    eventually(lambda: foreign.get_status() == "failed")
    assert not (tmp_path / "made").exists()


def test_run_leaves_no_queue_or_job_behind(run, redis):
    objective = run().id
    assert redis.keys("*.run-*") + redis.keys(f"rq:*{objective}*") == []


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        (["--appendonly", "yes"], "ok", "is persistent"),
        (["--appendonly", "no"], "warning", "set appendonly yes"),
        (["--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru"], "warning", "noeviction"),
    ],
)
def test_doctor_warns_of_a_redis_that_loses_data(
    model, cli, tmp_path, monkeypatch, options, status, said
):
    server = RedisProcess(tmp_path, *options)
    monkeypatch.setenv("TASKMILL_REDIS_URL", server.url)
    try:
        check = cli.json("doctor")[0]
    finally:
        server.kill()
    assert (check["status"], said in check["detail"]) == (status, True)


def test_submit_and_status_import_nothing_heavy(client):
    program = "import sys, taskmill.cli; taskmill.Client().objectives(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert "redis" in loaded.split()
    assert not {"langchain_core", "openai", "faiss", "numpy"} & set(loaded.split())
