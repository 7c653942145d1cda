"""Record tables in every state, and a schedule with history, for later releases to open.

    cd tests && ../.venv/bin/python -m support.table_snapshot promises/tables-COMMIT.json

Run it on the release's own code. Its file is never recorded again.
"""

import json
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import taskmill
from support import half_done, snapshot
from support.processes import Commands, RedisProcess, eventually
from support.script import Script, call, cite, results_in
from support.server import Fail, ModelServer
from support.table import copying, reporting

FEE = "fee:number=What is the fee?"


def paying_for_a_row(asked):
    """Pays the entry of the list, and takes the receipt for the cell."""
    if "Fill in one row" not in asked.text:
        return reporting(asked)
    if not results_in(asked):
        return call("pay", to="Ida" if "Ida" in asked.text else "Holm")
    return f"receipt: Paid {cite(asked, 'Paid')}"


def _work(client, script, cli):
    def worked(text, **options):
        objective = client.submit(text, **options)
        cli("worker", "--burst")
        return objective

    Path("fees").mkdir()
    for number in (1, 2, 3):
        Path(f"fees/{number}.txt").write_text(f"The fee is {number}00.")
    Path("fees/plan.dwg").touch()
    Path("list.csv").write_text("name,town\nIda,Leeds\nHolm,York\n")
    script.row, script.task = copying, paying_for_a_row
    proposed = {"columns": [{"name": "fee", "type": "number", "question": "What is the fee?"}]}
    script.plan = script.columns = proposed
    ids = {
        "finished": worked("Fees", docs="fees", column=FEE),
        "sampled": worked("Some fees", docs="fees", column=FEE, sample=1),
        "proposed": worked("What does each charge?", docs="fees", max_iterations=2),
        "plan": worked("Fees, if I agree", docs="fees", column=FEE, review_plan=True),
        "asking": worked(
            "Pay them", docs="list.csv", each="row", column="receipt=What came back?", approve="pay"
        ),
    }
    client.add_index("fees", "fees", description="Fees")
    client.add_schedule("fees", "Watch the fees", every="1d", index="fees", column=FEE)
    client.pause_schedule("fees")
    for fee in (300, 350):
        Path("fees/3.txt").write_text(f"The fee is {fee}.")
        client.add_index("fees", "fees")
        client.run_schedule("fees")
        cli("worker", "--burst")
    ids["changed"] = client.schedule("fees").runs[0].id

    script.before = lambda asked: Fail(503) if "Answer: 200" in asked.text else None
    ids["half"] = client.submit("Fees, slowly", docs="fees", column=FEE, max_parallel=1)
    worker = cli.start("worker")
    eventually(lambda: any(made.error for made in client.trace(ids["half"])))
    client.pause(ids["half"])
    worker.terminate()
    worker.wait()
    return ids | {"unplanned": client.submit("Tabulate them", docs="fees", each="file")}


def record():
    tests = str(Path(__file__).parent.parent)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        redis, model = RedisProcess(folder), ModelServer(script := Script())
        os.environ |= {
            "TASKMILL_REDIS_URL": redis.url,
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "TASKMILL_TOOLS": half_done.TOOLS,
            "PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), tests])),
        }
        try:
            client = taskmill.Client()
            ids = _work(client, script, Commands(Path(folder)))
            recorded = {
                "objectives": {n: client.result(i).model_dump(mode="json") for n, i in ids.items()},
                "schedule": client.schedule("fees").model_dump(mode="json"),
                "csv": client.file(ids["finished"], "table.csv").decode(),
                "keys": snapshot.dump(redis.client),
            }
            return json.dumps(recorded, indent=1).replace(folder, "/made-up")
        finally:
            redis.kill()


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(record() + "\n")
