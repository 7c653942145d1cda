"""Everything that Taskmill has stored in a Redis, as a JSON file.

    cd tests && ../.venv/bin/python -m support.snapshot promises/format-N.json

That records the format of today's code. The file of a released format is never recorded again.
A name that ends in -table.json gets a sampled table with a correction, and a schedule.
"""

import base64
import json
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import taskmill
from support.processes import RedisProcess
from support.script import Script, call, cite, plan, results_in, task, title_of
from support.server import ModelServer
from support.table import copying
from taskmill.engine.worker import Worker
from taskmill.steps.kinds import HANDLERS
from taskmill_config.loading import load_settings

PREFIX = "taskmill"
FILES = {
    "bridge.md": "# Orn Bridge\n\nThe Orn Bridge was designed by Ida Holm. It cost 900 euros.\n",
    "tolls.csv": "vehicle,toll\ncar,7\nvan,12\n",
}
WHO, COST = "Who designed the Orn Bridge?", "What did the Orn Bridge cost?"


def agent(asked):
    """Answers from what it is shown, and first reads the file if it is asked for the cost."""
    if title_of(asked) != COST:
        return f"Ida Holm {cite(asked, 'designed')}"
    if not results_in(asked):
        return call("ReadFile", name="bridge.md")
    return f"900 euros {cite(asked, 'It cost')}"


def holds(now, then):
    """Later releases may add fields."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def restore(redis, keys):
    for key, (kind, value) in keys.items():
        match kind:
            case "string":
                redis.set(key, value)
            case "hash":
                redis.hset(key, mapping={name: _bytes(text) for name, text in value.items()})
            case "list":
                redis.rpush(key, *value)
            case "set":
                redis.sadd(key, *value)
            case "zset":
                redis.zadd(key, value)


def dump(redis):
    keys = sorted(key.decode() for key in redis.keys(f"{PREFIX}:*"))
    return {key: _dump(redis, key) for key in keys if redis.ttl(key) < 0}  # none that expire


def _dump(redis, key):
    match kind := redis.type(key).decode():
        case "string":
            return kind, redis.get(key).decode()
        case "hash":
            return kind, {name.decode(): _text(data) for name, data in redis.hgetall(key).items()}
        case "list":
            return kind, [item.decode() for item in redis.lrange(key, 0, -1)]
        case "set":
            return kind, sorted(item.decode() for item in redis.smembers(key))
        case _:
            return kind, {m.decode(): at for m, at in redis.zrange(key, 0, -1, withscores=True)}


def _text(data):
    try:
        return data.decode()
    except UnicodeError:
        return {"base64": base64.b64encode(data).decode()}


def _bytes(text):
    return text if isinstance(text, str) else base64.b64decode(text["base64"])


def _work(client, script):
    Path("notes").mkdir()
    for name, text in FILES.items():
        Path("notes", name).write_text(text)
    client.add_index("bridges", "notes", description="Bridges and their tolls")
    script.task = script.chat = agent

    def submit(*titles, **options):
        script.plan = plan(*(task(t, [n]) for n, t in enumerate(titles, 1)), criteria=titles)
        return client.result(client.submit(" ".join(titles), **options), wait=True).id

    ids = {
        "done": submit(WHO, index="bridges"),
        "waiting": submit(COST, docs="notes", approve="ReadFile"),
        "partial": submit(WHO, COST, docs="notes", max_iterations=1),
    }
    return ids | {"turn": client.ask(ids["done"], "And who was its designer, again?").id}


def _table_and_schedule(client, script):
    Path("fees").mkdir()
    for number in (1, 2, 3):
        Path(f"fees/{number}.txt").write_text(f"The fee is {number}00.")
    client.add_index("fees", "fees", description="Fees")
    script.row, options = copying, {"index": "fees", "column": "fee:number=What is the fee?"}
    client.add_schedule("fees", "Watch the fees", every="1d", **options)
    client.pause_schedule("fees")
    sample = client.result(client.submit("Fees", sample=1, **options), wait=True)
    (drawn,) = client.audit(sample.id)
    client.correct(sample.id, drawn.row, "fee", 150, note="Amended.")
    return {"sample": sample.id}


def record(work):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        redis, model = RedisProcess(folder), ModelServer(script := Script())
        os.environ |= {"TASKMILL_REDIS_URL": redis.url, "OPENAI_BASE_URL": f"{model.url}/v1"}
        client, worker = taskmill.Client(), Worker(load_settings(), redis.url, HANDLERS)
        try:
            worker.start(1)
            ids = work(client, script)
            worker.stop(0)
            seen = {name: client.status(i).model_dump(mode="json") for name, i in ids.items()}
            recorded = json.dumps({"objectives": seen, "keys": dump(redis.client)}, indent=1)
            return recorded.replace(folder, "/made-up")
        finally:
            redis.kill()


if __name__ == "__main__":
    work = _table_and_schedule if sys.argv[1].endswith("-table.json") else _work
    Path(sys.argv[1]).write_text(record(work) + "\n")
