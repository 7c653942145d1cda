"""Record steps that a release left half done, for later releases to pick up.

    cd tests && ../.venv/bin/python -m support.half_done promises/half-done-COMMIT.json

Run it on the release's own code. Its file is never recorded again.
"""

import json
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import taskmill
from support import snapshot
from support.processes import Commands, RedisProcess
from support.script import Script, call
from support.server import ModelServer

TOOLS = "support.bank:pay"


def _work(client, script, cli):
    def until_it_waits(*replies, **options):
        script.task = replies
        objective = client.submit("Pay the invoice", web=False, **options)
        cli.start("worker", "--burst").wait()
        return objective

    pay, todo = call("pay", to="Ida"), call("TODO", tasks="File it")
    ids = {
        "paid": until_it_waits(pay, todo, approve="TODO"),
        "asked": until_it_waits(pay, approve="pay"),
        "planned": until_it_waits(review_plan=True),
    }
    Path("crash").touch()
    return ids | {"crashed": until_it_waits(pay)}


def record():
    tests = str(Path(__file__).parent.parent)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        redis, model = RedisProcess(folder), ModelServer(script := Script())
        os.environ |= {
            "TASKMILL_REDIS_URL": redis.url,
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "TASKMILL_TOOLS": TOOLS,
            "PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), tests])),
        }
        try:
            ids = _work(taskmill.Client(), script, Commands(Path(folder)))
            return {"ids": ids, "keys": snapshot.dump(redis.client)}
        finally:
            redis.kill()


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(record(), indent=1) + "\n")
