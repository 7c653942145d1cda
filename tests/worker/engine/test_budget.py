"""Hard budgets, shared by all workers."""

import threading
import time

import pytest
from langchain_core.tools import tool

import taskmill
from support.processes import eventually
from support.script import call, plan, results_in, title_of
from support.server import Say
from taskmill.store import pace

EIGHT = [f"Part {n}" for n in range(8)]
PRICED = {"input_price": 10, "output_price": 40}


def tokens(result):
    return result.usage.input_tokens + result.usage.output_tokens


@pytest.fixture
def greedy(script):
    """Eight tasks whose every reply uses all the tokens that it is allowed."""

    def agent(asked):
        time.sleep(0.05)
        padding = "word " * 5000
        if len(results_in(asked)) < 2:
            return Say(padding, calls=(("Nothing", {}),))
        return f"Did: {title_of(asked)}. <think>{padding}"

    script.plan, script.task = plan(*EIGHT), agent


@pytest.mark.parametrize("limit", [300, 4000, 9000, 15_000, 22_000])
def test_parallel_tasks_on_two_workers_never_pass_max_tokens(
    client, greedy, model, start_worker, limit
):
    start_worker(), start_worker()
    result = client.result(client.submit("Go", max_tokens=limit, max_parallel=8), wait=True)
    assert (result.state, result.stop_reason) == ("partial", "max_tokens")
    assert tokens(result) == model.tokens <= limit
    assert limit * 0.8 - model.tokens < 4000  # it gives up only when no reservation fits
    assert result.report


def test_parallel_tasks_never_pass_max_cost(run, greedy, model):
    result = run(max_cost=0.3, max_parallel=8, settings=PRICED)
    billed = sum(sent * 10 + said * 40 for _, sent, said in model.billed) / 1e6
    assert result.stop_reason == "max_cost"
    assert result.usage.cost_usd == pytest.approx(billed)
    assert 0.15 < billed <= 0.3


def test_a_share_is_held_back_for_the_report(run, greedy, script, model):
    script.finish = "ANSWER: Some\n\nThe writer got its turn."
    result = run(max_tokens=15_000, max_parallel=1)
    assert result.stop_reason == "max_tokens"
    assert result.report.startswith("The writer got its turn.")


def test_max_time_cuts_a_call_short_and_code_writes_the_report(run, script):
    never = threading.Event()
    script.plan = plan("Alpha", "Bravo")
    script.task = ("The first result.", lambda _: never.wait(100))
    script.finish = lambda _: never.wait(100)
    result = run(max_time="6s", max_parallel=1)
    never.set()
    assert (result.state, result.stop_reason) == ("partial", "max_time")
    assert result.report.startswith("The first result.")


def test_defaults_are_finite_with_a_dollar_for_a_priced_model(client, cli, tmp_path):
    assert client.status(client.submit("Go")).budget.max_cost is None
    (tmp_path / "batch.txt").write_bytes("One\r\n\r\nTwo é\r\nThree\r\n".encode("utf-16"))
    done = cli("submit", "--from-file", "batch.txt", "--model", "gpt-4o-mini")
    assert "3 objectives; at worst 1,500,000 tokens and $3.00 in all." in done.stderr
    queued = [client.status(objective) for objective in done.stdout.split()]
    assert [(q.objective, q.budget.max_cost) for q in queued] == [
        ("One", 1),
        ("Two é", 1),
        ("Three", 1),
    ]


def test_a_batch_with_a_bad_line_queues_nothing(client, cli, tmp_path):
    (tmp_path / "batch.txt").write_text("One\n" + "x" * 20_000)
    assert "line 2" in cli("submit", "--from-file", "batch.txt", status=2).stderr
    assert client.objectives() == []


@pytest.mark.parametrize(
    ("small", "large"),
    [
        ({"max_tokens": 9000}, {"max_tokens": 90_000}),
        ({"max_iterations": 3}, {"max_iterations": 9}),
    ],
)
def test_resume_with_more_continues_and_pays_for_nothing_twice(
    client, greedy, script, model, start_worker, small, large
):
    script.review = lambda asked: {"met": [1] * (asked.text.count("Result") > 8), "tasks": []}
    start_worker()
    objective = client.submit("Go", **small)
    assert client.result(objective, wait=True).stop_reason in small
    with pytest.raises(taskmill.UsageError, match="Give a larger total"):
        client.resume(objective)
    assert client.resume(objective, **large).report is None
    result = client.result(objective, wait=True)
    assert (result.state, result.usage.iterations, tokens(result)) == ("done", 8, model.tokens)
    assert len(model.calls("task")) == 8 * 3


def test_a_budget_raised_while_finishing_is_used(client, script, start_worker):
    def finish(_):
        client.resume(objective, max_iterations=9)
        return "ANSWER: Too early"

    script.plan, script.finish = plan("Alpha", "Bravo", "Charlie"), (finish,)
    script.review = ({"met": [], "tasks": []},)
    objective = client.submit("Go", max_iterations=2)
    start_worker()
    result = client.result(objective, wait=True)
    assert (result.state, result.answer) == ("done", "Did: Charlie")


def test_a_tool_cut_short_by_max_time_is_tried_again_with_more(run, script):
    delays = [100, 0]

    @tool
    def look() -> str:
        """Look something up."""
        time.sleep(delays.pop(0))
        return "Found."

    look.metadata, script.task = {"side_effects": False}, (call("look"),)
    stopped = run(tools=[look], max_time=4)
    assert stopped.stop_reason == "max_time"
    assert (taskmill.run(resume=stopped.id, tools=[look], max_time=99).state, delays) == (
        "done",
        [],
    )


def test_the_rate_limit_is_shared_by_all_workers(client, script, model, start_worker, monkeypatch):
    start_worker(requests_per_minute=5), start_worker(requests_per_minute=5)
    script.plan = plan(*EIGHT)
    objective = client.submit("Go", max_parallel=8)
    eventually(lambda: [t.state for t in client.status(objective).tasks].count("done") == 4)
    waiting = ["waiting for the rate limit"] * 4
    eventually(lambda: [t.activity for t in client.status(objective).tasks[4:]] == waiting)
    assert len(model.asked) == 5

    monkeypatch.setattr(pace, "MINUTE_MS", 500)  # rather than wait for the real one
    client.pause(objective), client.resume(objective)
    assert client.result(objective, wait=True).state == "done"


def test_a_large_objective_does_not_starve_a_small_one(client, script, model, start_worker):
    script.plan = lambda asked: (
        plan(*map("Part {}".format, range(20))) if "Large" in asked.text else plan()
    )
    script.task = (call("Nothing"),)
    large, small = client.submit("Large", max_parallel=2), client.submit("Small")
    start_worker(slots=1)
    assert {client.result(i, wait=True).state for i in (large, small)} == {"done"}
    last_small = max(n for n, asked in enumerate(model.asked) if "Small" in asked.text)
    assert last_small < 10 < len(model.asked)
