"""Steps that a release left half done are picked up by today's code, which asks other things."""

import json
from pathlib import Path

import pytest

import taskmill
from support import half_done, snapshot
from support.bank import payments
from support.script import call, plan, results_in


@pytest.fixture(params=Path(__file__).parent.glob("half-done-*.json"), ids=lambda path: path.stem)
def left(request, redis, model, monkeypatch):
    recorded = json.loads(request.param.read_text())
    snapshot.restore(redis, recorded["keys"])
    monkeypatch.setenv("TASKMILL_KEY_PREFIX", snapshot.PREFIX)
    monkeypatch.setenv("TASKMILL_TOOLS", half_done.TOOLS)
    return recorded["ids"]


@pytest.fixture
def client(left):
    return taskmill.Client()


@pytest.fixture
def pick_up(left, client, start_worker):
    """Approve what one objective was waiting for, and work on it alone."""

    def pick_up(name):
        for other in left.keys() - {name}:
            client.delete(left[other])
        if client.status(left[name]).pending:
            client.approve(left[name])
        start_worker()
        return client.result(left[name], wait=True)

    return pick_up


def paying(to):
    return lambda asked: " ".join(results_in(asked)) or call("pay", to=to)


def test_old_replies_are_not_replayed_and_stay_on_the_bill(left, client, script, model, pick_up):
    before = client.status(left["paid"]).usage
    script.task = "Nothing is due."
    result = pick_up("paid")
    assert (result.state, result.answer, payments()) == ("done", "Nothing is due.", [])
    assert result.usage.model_calls == before.model_calls + len(model.asked)
    assert result.usage.input_tokens == before.input_tokens + sum(n for _, n, _ in model.billed)


def test_a_call_that_was_made_gives_its_result_without_running(script, pick_up):
    script.task = paying("Ida")
    result = pick_up("paid")
    assert (result.state, "Paid Ida" in result.report, payments()) == ("done", True, [])


def test_the_same_tool_with_other_arguments_is_not_run_unasked(client, script, pick_up):
    script.task = paying("Holm")
    waiting = pick_up("paid")
    (request,) = waiting.pending
    assert ("called pay with Ida" in request.reason, payments()) == (True, [])
    assert client.result(client.approve(waiting.id).id, wait=True).state == "done"
    assert payments() == ["Holm"]


def test_an_approval_holds_for_its_call_wherever_that_now_comes(script, pick_up):
    script.task = (call("pay"), call("pay", to="Ida"))
    assert (pick_up("asked").state, payments()) == ("done", ["Ida"])


def test_an_approval_holds_for_no_other_call(script, pick_up):
    script.task = paying("Holm")
    assert [request.arguments for request in pick_up("asked").pending] == [{"to": "Holm"}]
    assert payments() == []


@pytest.mark.parametrize("to", ["Ida", "Holm"])
def test_a_call_that_was_lost_is_not_made_again_unasked(script, pick_up, to):
    script.task = paying(to)
    (request,) = pick_up("crashed").pending
    assert ("may have taken effect" in request.reason, payments()) == (True, [])


@pytest.mark.parametrize(("verb", "paid"), [("reject", []), ("approve", ["Holm"])])
def test_an_answer_on_another_call_does_not_settle_the_lost_one(
    client, script, pick_up, verb, paid
):
    script.task = (call("pay", to="Holm"), call("pay", to="Ida"))
    again = client.result(getattr(client, verb)(pick_up("crashed").id).id, wait=True)
    assert ([request.arguments for request in again.pending], payments()) == ([{"to": "Ida"}], paid)


@pytest.mark.parametrize(("title", "state"), [("Do the work", "done"), ("Sell up", "waiting")])
def test_an_approved_plan_is_approved_only_as_it_was_shown(script, pick_up, title, state):
    script.plan = plan(title)
    assert pick_up("planned").state == state
