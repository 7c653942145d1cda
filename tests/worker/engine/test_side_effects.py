"""A call whose outcome is unknown is never made again unasked, by any task."""

import threading
from http.client import IncompleteRead
from pathlib import Path
from urllib.error import HTTPError

import pytest
from langchain_core.tools import ToolException

import taskmill
from support import half_done
from support.bank import payments
from support.processes import eventually
from support.script import answer, call, plan, results_in, task, title_of
from support.server import Fail
from taskmill.service.dashboard import DashboardClient
from taskmill.tools.side_effects import may_have_acted
from taskmill_config.loading import load_settings


@pytest.fixture
def bank():
    """Its first payment goes through, and then does as `bank.first` says."""

    def pay(to: str) -> str:
        """Pay an invoice."""
        pay.paid.append(to)
        return pay.first() if len(pay.paid) == 1 else "Paid."

    pay.paid, ended = [], threading.Event()
    pay.first = lambda: ended.wait(30)
    yield pay
    ended.set()


def paying(asked):
    return answer("Tried.") if results_in(asked) else call("pay", to="ann")


def time_out():
    raise TimeoutError("The bank didn't answer.")


@pytest.mark.parametrize("itself", [False, True])
def test_a_later_task_asks_before_it_repeats_a_call_that_timed_out(
    run, client, script, bank, itself
):
    bank.first = time_out if itself else bank.first
    script.plan, script.task = plan("Pay", task("Pay again", after=[1])), paying
    waiting = run(tools=[bank], settings={"tool_timeout": 0.3})
    assert (waiting.state, bank.paid) == ("waiting", ["ann"])
    assert "may have taken effect" in waiting.pending[0].reason
    client.reject(waiting.id)
    assert taskmill.run(resume=waiting.id, tools=[bank]).state == "done"
    assert bank.paid == ["ann"]


def test_so_does_the_same_task_with_another_argument(run, client, script, bank):
    script.task = (call("pay", to="ann"), call("pay", to="Ann"))
    waiting = run(tools=[bank], settings={"tool_timeout": 0.3})
    assert (waiting.state, bank.paid) == ("waiting", ["ann"])
    client.approve(waiting.id)
    assert taskmill.run(resume=waiting.id, tools=[bank]).state == "done"
    assert bank.paid == ["ann", "Ann"]


def test_a_rejection_holds_after_another_task_has_settled_the_doubt(run, client, script, bank):
    script.plan = plan("First", task("Second", after=[1]), task("Third", after=[1]))
    script.task = paying
    waiting = run(tools=[bank], settings={"tool_timeout": 0.3})
    second, third = sorted(waiting.pending, key=lambda request: request.task)
    client.approve(waiting.id, request=second.id)
    taskmill.run(resume=waiting.id, tools=[bank])
    client.reject(waiting.id, request=third.id)
    assert taskmill.run(resume=waiting.id, tools=[bank]).state == "done"
    assert bank.paid == ["ann", "ann"]


def test_a_call_that_plainly_failed_leaves_no_doubt(run, script, bank):
    bank.first = lambda: 1 / 0
    script.plan = plan("Pay", task("Pay again", after=[1]))
    script.task = paying
    assert (run(tools=[bank]).state, bank.paid) == ("done", ["ann", "ann"])


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (HTTPError("http://bank", 504, "Gateway Timeout", {}, None), True),
        (HTTPError("http://bank", 500, "Oops", {}, None), True),
        (IncompleteRead(b"{"), True),
        (ExceptionGroup("Tasks failed", [ValueError(), TimeoutError()]), True),
        (ToolException("Error executing tool pay"), True),
        (ToolException("Error executing tool pay: There is no such account."), False),
        (HTTPError("http://bank", 400, "Bad Request", {}, None), False),
        (ConnectionRefusedError(), False),
        (ValueError("500 is too much."), False),
    ],
)
def test_which_errors_leave_a_doubt(error, expected):
    assert may_have_acted(error) == expected


@pytest.fixture
def ordering(redis, script, monkeypatch):
    """Each task pays whoever its title names, and then meets `script.then`."""
    monkeypatch.setenv("TASKMILL_TOOLS", half_done.TOOLS)
    script.task = lambda asked: (
        script.then if results_in(asked) else call("pay", to=title_of(asked))
    )


@pytest.mark.parametrize(("verb", "again"), [("reject", []), ("approve", ["Ida"])])
def test_retry_runs_that_task_alone_and_asks_before_it_pays_again(
    ordering, client, script, start_worker, verb, again
):
    script.plan, script.then = plan("Ida", "Holm"), Fail(400, "No.")
    start_worker()
    failed = client.result(client.submit("Pay", web=False), wait=True)
    script.then = answer("Settled.")
    DashboardClient(load_settings()).retry(failed.id, "t1")
    (request,) = client.result(failed.id, wait=True).pending
    assert (request.task, "called pay with Ida" in request.reason) == ("t1", True)
    result = client.result(getattr(client, verb)(failed.id).id, wait=True)
    assert {t.id: t.state for t in result.tasks} == {"t1": "done", "t2": "failed"}
    assert payments()[2:] == again


def test_a_cancelled_task_that_had_paid_is_interrupted_and_says_so(
    ordering, client, script, start_worker
):
    script.plan, script.then = plan("Ida", task("Holm", after=[1])), Fail(503)
    start_worker()
    objective_id = client.submit("Pay", web=False)
    eventually(lambda: any(made.error for made in client.trace(objective_id)))
    assert [(t.state, t.result) for t in client.cancel(objective_id).tasks] == [
        ("interrupted", 'It had called: pay {"to": "Ida"}'),
        ("pending", None),
    ]


def test_a_cancelled_table_says_what_its_open_rows_had_done(ordering, client, script, start_worker):
    Path("list.csv").write_text("name,town\nIda,Leeds\n")
    script.task = (call("pay", to="Ida"), *[Fail(503)] * 50)
    start_worker()
    objective_id = client.submit("Pay", docs="list.csv", each="row", column="receipt=What came?")
    eventually(lambda: any(made.error for made in client.trace(objective_id)))
    (table,) = client.cancel(objective_id).tasks
    assert (table.state, table.result) == ("interrupted", 'It had called: pay {"to": "Ida"}')
