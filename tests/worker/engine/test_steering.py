"""Pause, cancel, delete, steer, and a human in the loop."""

import os
import pty
import subprocess
import sys
import threading
import time

import pytest

import taskmill
from support.processes import eventually
from support.script import call, plan, results_in, task, title_of, unmet
from taskmill.tools.todo import TODO


@pytest.fixture
def midway(client, script, start_worker):
    """An objective whose first task is in a model call, and the event that lets that call end."""
    reached, release = threading.Event(), threading.Event()

    def held(_):
        reached.set()
        release.wait(60)
        return call("TODO", tasks="Alpha")

    script.plan, script.task = plan("Alpha", task("Bravo", after=[1])), (held,)
    objective, worker = client.submit("Do the work"), start_worker()
    assert reached.wait(60)

    def let_go():
        release.set()
        eventually(lambda: not worker.runner.held)

    yield objective, let_go
    release.set()


def test_pause_keeps_the_call_in_flight_and_starts_no_other(client, model, midway):
    objective, let_go = midway
    assert client.pause(objective).state == "paused"
    let_go()
    assert len(model.asked) == client.status(objective).usage.model_calls == 2
    client.resume(objective)
    assert client.result(objective, wait=True).state == "done"
    assert [title_of(asked) for asked in model.calls("task")] == ["Alpha", "Alpha", "Bravo"]


def test_cancel_ends_it_and_the_last_call_is_still_charged(client, cli, model, midway):
    objective, let_go = midway
    assert cli("cancel", objective).stdout == f"{objective} is cancelled (cancelled).\n"
    let_go()
    usage = cli.json("result", objective, status=1)["usage"]
    assert (len(model.asked), usage["input_tokens"] + usage["output_tokens"]) == (2, model.tokens)
    assert "Submit it again" in cli("resume", objective, status=2).stderr


def test_delete_leaves_nothing_even_of_a_running_objective(cli, redis, midway):
    objective, let_go = midway
    cli("delete", objective)
    let_go()
    eventually(lambda: not redis.keys(f"*{objective}*"))
    assert cli.json("status") == []


def test_a_note_holds_from_the_next_model_call_on(client, cli, model, midway):
    objective, let_go = midway
    cli("steer", objective, "Use metric units.")
    let_go()
    assert "Did: Bravo" in cli("watch", objective).stdout
    assert ["Use metric units." in asked.text for asked in model.asked] == [False] * 2 + [True] * 4


def test_run_takes_an_objective_over_from_the_background(client, model, midway):
    objective, let_go = midway
    threading.Timer(1, let_go).start()
    assert taskmill.run(resume=objective).state == "done"
    assert len(model.calls("task")) == 3


def test_a_plan_waits_across_restarts_and_a_rejection_reaches_the_planner(
    client, cli, script, model
):
    script.plan = (plan("Guess"), plan("Measure"))
    objective = cli.json("run", "Do the work", "--review-plan", status=4)["id"]
    (request,) = client.status(objective).pending
    assert (request.kind, request.arguments["tasks"][0]["title"]) == ("plan", "Guess")

    assert "No worker is alive" in cli("reject", objective, "--reason", "No guessing.").stderr
    cli("worker", "--burst")
    assert "t1: Measure" in cli("status", objective).stdout
    assert "No guessing." in model.calls("plan")[1].text
    assert not model.calls("task")

    cli("approve", objective)
    cli("worker", "--burst")
    assert client.status(objective).answer == "Did: Measure"
    assert len(model.calls("plan")) == 2


def test_each_call_waits_with_its_arguments_and_holds_no_slot_or_time(
    client, script, model, start_worker
):
    def agent(asked):
        done = results_in(asked) or title_of(asked) not in ("Alpha", "Bravo")
        return "Done." if done else call("TODO", tasks=f"More {title_of(asked)} work")

    script.plan, script.task = (plan("Alpha", "Bravo", "Charlie"),), agent
    start_worker(slots=1)
    objective = client.submit("Go", approve="todo", max_parallel=1)
    waiting = client.result(objective, wait=True)
    assert (waiting.state, [t.state for t in waiting.tasks]) == (
        "waiting",
        ["done", *["waiting"] * 2],
    )
    alpha, bravo = waiting.pending
    assert (alpha.tool, alpha.task, alpha.arguments) == ("TODO", "t1", {"tasks": "More Alpha work"})

    assert client.result(client.submit("Another"), wait=True).state == "done"
    time.sleep(0.5)
    assert client.status(objective).usage == waiting.usage

    with pytest.raises(taskmill.UsageError, match=f"--request: {alpha.id}, {bravo.id}"):
        client.approve(objective)
    client.reject(objective, request=bravo.id, reason="Do it yourself.")
    client.approve(objective)
    result = client.result(objective, wait=True)
    assert [task.title for task in result.tasks[3:]] == ["More Alpha work"]
    told = [results_in(asked) for asked in model.calls("task") if title_of(asked) == "Bravo"]
    assert told == [[], ["The user rejected this call. Do it yourself. Try another way."]]


def test_run_asks_in_the_terminal(client, script, model):
    script.plan = (plan("Guess"), plan("Measure"))
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "taskmill", "run", "Do the work", "--review-plan"]
    process = subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE)
    os.close(theirs)
    for prompt, typed in [
        (b"t1: Guess", b"n"),
        (b"Why not?", b"No guessing"),
        (b"t1: Measure", b"y"),
    ]:
        shown = b""
        while prompt not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, typed + b"\n")
    threading.Thread(target=lambda: drain(ours), daemon=True).start()
    assert process.communicate()[0] == b"Did: Measure\n"
    assert "No guessing" in model.calls("plan")[1].text


def drain(terminal):
    try:
        while os.read(terminal, 4096):
            pass
    except OSError:
        os.close(terminal)


def test_a_plan_that_was_rejected_may_be_approved_when_it_comes_again(client, start_worker):
    start_worker()
    first = client.result(client.submit("Go", review_plan=True), wait=True)
    second = client.result(client.reject(first.id).id, wait=True)
    assert second.pending[0].arguments == first.pending[0].arguments
    assert client.result(client.approve(first.id).id, wait=True).state == "done"


def test_a_reply_is_not_replayed_to_another_question(client, script, start_worker, monkeypatch):
    script.task = (call("TODO", tasks="Count the stock"), call("TODO", tasks="Sell the stock"))
    start_worker()
    waiting = client.result(client.submit("Go", approve="TODO"), wait=True)
    monkeypatch.setattr(TODO, "description", "As a later release words it.")
    again = client.result(client.approve(waiting.id).id, wait=True)
    assert [request.arguments for request in again.pending] == [{"tasks": "Sell the stock"}]
    assert again.usage.model_calls == waiting.usage.model_calls + 1


def test_a_partial_report_outlives_a_resume_that_is_cancelled(run, client, script):
    script.plan, script.review = plan("Alpha", "Bravo"), unmet()
    partial = run(max_iterations=1)
    assert client.resume(partial.id, max_iterations=2).report is None
    assert client.cancel(partial.id).report == partial.report is not None


def test_the_web_cannot_be_turned_off_on_resuming(client):
    with pytest.raises(taskmill.UsageError, match="Leave web out"):
        taskmill.run(resume=client.submit("Go"), web=False)
