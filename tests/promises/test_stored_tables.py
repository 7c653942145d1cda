"""The tables that format 2 stored open as they were, and the unfinished ones carry on."""

import csv
import io
import json
from pathlib import Path

import pytest

import taskmill
from support import half_done, snapshot
from support.bank import payments
from support.script import design
from support.table import copying
from support.table_snapshot import paying_for_a_row

RECORDED = json.loads(Path(__file__).with_name("tables-4bdf849.json").read_text())
THEN = RECORDED["objectives"]
LATE = ("half", "unplanned")  # which were submitted after the third file changed


@pytest.fixture
def client(redis, model, script, monkeypatch):
    snapshot.restore(redis, RECORDED["keys"])
    monkeypatch.setenv("TASKMILL_KEY_PREFIX", snapshot.PREFIX)
    monkeypatch.setenv("TASKMILL_TOOLS", half_done.TOOLS)
    script.row, script.task, script.design = copying, paying_for_a_row, design("fee:number")
    return taskmill.Client()


@pytest.fixture
def finish(client, start_worker):
    def finish(name):
        if name != "unplanned":
            client.delete(THEN["unplanned"]["id"])
        start_worker()
        return client.result(THEN[name]["id"], wait=True)

    return finish


def fees(result):
    return [row.cells["fee"].value if row.cells else row.state for row in result.table.rows]


@pytest.mark.parametrize("name", THEN)
def test_each_reads_as_it_did(client, name):
    then, now = THEN[name], client.result(THEN[name]["id"])
    if not now.state.finished:  # its table is now among its tasks
        then = {field: value for field, value in then.items() if field != "tasks"}
    assert snapshot.holds(now.model_dump(mode="json"), then)


def test_the_export_and_the_schedules_history_are_the_same(client):
    exported = client.file(THEN["finished"]["id"], "table.csv").decode()
    now, then = (list(csv.DictReader(io.StringIO(text))) for text in (exported, RECORDED["csv"]))
    assert now == [row | {"fee_unit": "", "row_review": ""} for row in then]
    assert snapshot.holds(client.schedule("fees").model_dump(mode="json"), RECORDED["schedule"])


@pytest.mark.parametrize(
    ("name", "verb", "budget", "paid"),
    [
        ("sampled", "resume", {}, 2),
        ("proposed", "resume", {"max_iterations": 4}, 1),
        ("plan", "approve", {}, 3),
        ("half", "resume", {}, 2),  # one had a reply, but to a prompt that has since changed
        ("unplanned", "status", {}, 3),
    ],
)
def test_unfinished_tables_carry_on_and_pay_for_no_row_twice(
    client, model, finish, name, verb, budget, paid
):
    getattr(client, verb)(THEN[name]["id"], **budget)
    result = finish(name)
    assert (result.state, fees(result)) == (
        "done",
        [100, 200, 350 if name in LATE else 300, "failed"],
    )
    assert len(model.calls("row")) == paid


def test_rows_that_wait_for_approval_make_their_calls_once(client, finish):
    for request in client.status(THEN["asking"]["id"]).pending:
        client.approve(THEN["asking"]["id"], request=request.id)
    assert (finish("asking").state, sorted(payments())) == ("done", ["Holm", "Ida"])


def test_the_schedule_compares_its_next_run_with_its_last(client, cli, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent.parent))
    client.delete(THEN["unplanned"]["id"])
    Path("fees").mkdir()
    for number, fee in enumerate((100, 200, 375), 1):
        Path(f"fees/{number}.txt").write_text(f"The fee is {fee}.")
    client.add_index("fees", "fees")
    client.run_schedule("fees")
    cli("worker", "--burst")
    (change,) = client.result(client.schedule("fees").runs[0].id).changes.changed
    assert (change.old, change.new) == (350, 375)


def test_a_rerun_reads_with_the_new_readers_once_and_tells_of_no_change(client, model):
    again = client.rerun(THEN["finished"]["id"])
    assert (fees(again), again.changes.changed) == ([100, 200, 300, "failed"], [])
    client.rerun(again.id)
    assert len(model.calls("row")) == 3
