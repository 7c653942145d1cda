"""Real processes, killed, frozen and interrupted."""

import os
import re
import signal
import threading
import time
from pathlib import Path

import pytest

import taskmill
from support.chaos import Storm, run_storm
from support.processes import RedisProcess, eventually
from support.script import call, plan, results_in, task, title_of
from taskmill.local import processes
from taskmill.service.foreground import Foreground
from taskmill.service.summaries import is_moving
from taskmill.store.objectives import jobs_for
from taskmill.store.steps import Lease, LeaseLost, StepRef


@pytest.fixture(autouse=True)
def _short_lease(_isolated, monkeypatch):
    monkeypatch.setenv("TASKMILL_LEASE", "2")


@pytest.fixture
def gate():
    """`gate.hold` is a reply that says it has been reached, then waits for `gate.open`."""

    class Gate:
        reached, open = threading.Event(), threading.Event()

        def hold(self, _):
            self.reached.set()
            self.open.wait(120)
            return "From the held call."

    yield Gate()
    Gate.open.set()


def billed_titles(model):
    return [title_of(asked) for asked, *_ in model.billed if title_of(asked)]


def tokens(result):
    return result.usage.input_tokens + result.usage.output_tokens


@pytest.mark.parametrize(
    ("point", "paid", "written_off"),
    [
        ("before_lease", 1, False),
        ("after_lease", 1, False),
        ("before_intent", 1, False),
        ("after_intent", 1, True),
        ("before_journal", 2, True),
        ("after_journal", 1, False),
        ("before_commit", 1, False),
        ("after_commit", 1, False),
    ],
)
def test_a_worker_killed_at_each_point(
    client, cli, script, model, start_worker, root, point, paid, written_off
):
    script.plan = plan("Alpha", task("Bravo", after=[1]))
    objective = client.submit("Do the work")
    dying = cli.start(point, "worker", program=[root / "tests/support/dying_worker.py"])
    assert dying.wait() == -signal.SIGKILL, dying.output()
    start_worker()
    result = client.result(objective, wait=True)
    assert (result.state, [t.result for t in result.tasks]) == (
        "done",
        ["Did: Alpha", "Did: Bravo"],
    )
    assert billed_titles(model) == ["Alpha"] * paid + ["Bravo"]
    assert result.usage.estimated == written_off
    assert tokens(result) > model.tokens if written_off else tokens(result) == model.tokens


def test_a_step_delivered_twice_is_done_once(client, model, start_worker):
    objective = client.submit("Do the work")
    with client._database.store() as store:
        jobs = jobs_for(store.objectives.load(objective), ["plan", "plan", "t1", "finish"])
        store.queues.enqueue(store.queues.shared, jobs)
    start_worker(slots=8)
    assert client.result(objective, wait=True).usage.model_calls == len(model.asked) == 2


def test_a_frozen_worker_that_wakes_is_refused(client, cli, script, gate, start_worker):
    script.task = (gate.hold, "From the second worker.")
    objective, frozen = client.submit("Do the work"), cli.start("worker")
    assert gate.reached.wait(60)
    frozen.send_signal(signal.SIGSTOP)
    start_worker()
    finished = client.result(objective, wait=True)
    gate.open.set()
    frozen.send_signal(signal.SIGCONT)
    eventually(lambda: "passed to another worker" in frozen.output())
    assert client.status(objective) == finished
    assert finished.answer == "From the second worker."


def test_a_stale_lease_cannot_commit(client):
    step = StepRef(client.submit("Do the work"), "plan")
    with client._database.store() as store:
        stale, fresh = Lease(step, store.queues.shared, 0), Lease(step, store.queues.shared, 60)
        assert [store.steps.acquire(lease) for lease in (stale, fresh)] == ["taken"] * 2
        with pytest.raises(LeaseLost):
            store.objectives.update(step.objective_id, lambda o: o.notes.append("x"), stale)
        assert not store.steps.renew(stale)
        assert store.objectives.load(step.objective_id).notes == []


def test_time_after_a_lease_ran_out_is_not_working_time(client):
    objective = client.submit("Do the work")
    with client._database.store() as store:
        lease = Lease(StepRef(objective, "plan"), store.queues.shared, 0.1)
        store.steps.acquire(lease)
        time.sleep(0.3)
        assert store.steps.renew(lease)
    assert client.status(objective).usage.seconds == 0.1


def test_waiting_for_the_built_in_model_is_not_working_time(client):
    objective = client.submit("Do the work")
    with client._database.store() as store:
        lease = Lease(StepRef(objective, "plan"), store.queues.shared, 60, off_the_clock=True)
        store.steps.acquire(lease)
        time.sleep(0.3)
        assert store.steps.renew(lease)
    assert client.status(objective).usage.seconds == 0


def test_a_tool_that_outlasts_its_lease_runs_once(run, script):
    runs = []

    def slow() -> str:
        """Take a while."""
        runs.append(time.sleep(5))
        return "Finished."

    script.task = (call("slow"),)
    assert (run(tools=[slow]).state, len(runs)) == ("done", 1)


@pytest.mark.parametrize("approve", [True, False])
def test_an_interrupted_tool_with_side_effects_is_not_run_again_unasked(
    client, cli, script, model, approve
):
    def send(to: str) -> str:
        """Send a letter."""
        Path("sent").write_text(Path("sent").read_text() + to)
        return "Sent."

    Path("first.py").write_text(
        "import os, taskmill\n"
        "def send(to: str) -> str:\n"
        "    'Send a letter.'\n"
        "    open('sent', 'w').write(to); os.kill(os.getpid(), 9)\n"
        "taskmill.run('Write to Ida', tools=[send])\n"
    )
    script.task = (call("send", to="Ida"),)
    assert cli.start(program=["first.py"]).wait() == -signal.SIGKILL
    (found,) = client.objectives()

    waiting = taskmill.run(resume=found.id, tools=[send])
    assert (waiting.state, waiting.pending[0].arguments) == ("waiting", {"to": "Ida"})
    assert "may have taken effect" in waiting.pending[0].reason
    (client.approve if approve else client.reject)(found.id)
    assert taskmill.run(resume=found.id, tools=[send]).state == "done"
    assert Path("sent").read_text() == "Ida" * (1 + approve)
    assert ("Sent." in results_in(model.calls("task")[-1])[0]) == approve


@pytest.mark.timeout(420)
def test_a_step_that_kills_its_workers_fails_and_its_neighbours_do_not(client, cli, script):
    workers = []

    def agent(asked):
        caller = workers[-1]
        if title_of(asked) == "Poison":
            caller.kill()
        else:  # slow enough to die with it whenever they share a process
            time.sleep(3)
        return f"Did: {title_of(asked)}"

    def supervise():
        if not workers or workers[-1].poll() is not None:
            workers.append(cli.start("worker"))
        return client.status(objective).state.finished

    script.plan, script.task = plan("Alpha", "Poison", "Bravo"), agent
    objective = client.submit("Do the work")
    eventually(supervise, 400)
    result = client.status(objective)
    assert {task.title: (task.state, task.result) for task in result.tasks} == {
        "Alpha": ("done", "Did: Alpha"),
        "Bravo": ("done", "Did: Bravo"),
        "Poison": ("failed", "Its worker died 10 times in a row during t2."),
    }
    assert "Did: Bravo" in result.report


def test_a_worker_rides_out_a_redis_restart(model, script, gate, tmp_path, monkeypatch, cli):
    server = RedisProcess(tmp_path, "--appendonly", "yes")
    try:
        monkeypatch.setenv("TASKMILL_REDIS_URL", server.url)
        script.task, client = (gate.hold,), taskmill.Client()
        objective, worker = client.submit("Do the work"), cli.start("worker")
        assert gate.reached.wait(60)
        server.kill()
        gate.open.set()  # the reply arrives while there is nowhere to record it
        eventually(lambda: "is away" in worker.output())
        time.sleep(3)  # longer than the lease
        server.start()
        assert client.result(objective, wait=True).answer == "From the held call."
        assert len(model.asked) == 2
    finally:
        server.kill()


def test_nobody_loses_a_step_because_redis_stalled(
    client, cli, script, model, gate, shared_redis, start_worker, monkeypatch
):
    monkeypatch.setenv("TASKMILL_LEASE", "8")
    monkeypatch.setenv("TASKMILL_CONCURRENCY", "1")  # so that the holder takes no further job
    script.task, objective, holder = (gate.hold,), client.submit("Do the work"), cli.start("worker")
    assert gate.reached.wait(60)
    start_worker()
    time.sleep(3)  # until it has all its connections, so that the stall gives it no error
    holder.send_signal(signal.SIGSTOP)  # so that the other worker is the first to be answered
    shared_redis.stall(9)
    time.sleep(1)
    holder.send_signal(signal.SIGCONT)
    gate.open.set()
    result = client.result(objective, wait=True)
    assert (result.answer, len(model.asked)) == ("From the held call.", 2)
    assert tokens(result) == model.tokens


def test_a_run_goes_on_when_an_outage_has_let_its_sign_of_life_expire(script, model, redis):
    def lapsing(_):
        for _ in range(100):
            redis.delete(*redis.keys("*:listeners:*"), "none")
            time.sleep(0.02)
        return "Done after all."

    script.task = (lapsing,)
    states = []
    with Foreground(taskmill.Client()._database) as foreground:
        foreground.start("Do the work", None, {"web": False})
        for result in foreground.follow():
            states.append(result.state)
            if not is_moving(result):
                break
    assert states[-1] == "done"


def test_a_worker_starts_the_private_redis_again_if_it_dies(model, cli):
    worker, workdir = cli.start("worker"), Path(os.environ["TASKMILL_HOME"]) / "redis"
    try:
        eventually(lambda: "slots" in worker.output())
        first = processes.find(workdir, "redis")
        first.kill()
        eventually(lambda: processes.find(workdir, "redis") not in (None, first))
        assert cli("result", cli("submit", "Go").stdout.strip(), "--wait").stdout
    finally:
        worker.kill()
        cli("stop")


def test_sigterm_keeps_the_call_in_flight_and_hands_the_step_back(
    client, cli, script, model, gate, start_worker, monkeypatch
):
    monkeypatch.setenv("TASKMILL_LEASE", "10m")  # so nothing here is thanks to a lease running out
    script.task = (lambda asked: gate.hold(asked) and call("TODO", tasks="Do the work"), "Done.")
    objective, worker = client.submit("Do the work"), cli.start("worker")
    assert gate.reached.wait(60)
    worker.terminate()
    eventually(lambda: "Stopping" in worker.output())
    gate.open.set()
    assert (worker.wait(), len(model.asked), client.workers()) == (0, 2, 0)
    start_worker()
    result = client.result(objective, wait=True)
    assert (result.answer, len(model.asked), result.usage.estimated) == ("Done.", 3, False)


def test_ctrl_c_pauses_and_says_how_to_resume(client, cli, script, model, gate):
    script.task = (gate.hold,)
    running = cli.start("run", "Do the work")
    assert gate.reached.wait(60)
    running.send_signal(signal.SIGINT)
    assert running.wait() == 4
    objective = re.search(r"taskmill run --resume (\w+)", running.output())[1]
    assert client.status(objective).state == "paused"
    assert cli("run", "--resume", objective).stdout == "Did: Do the work\n"
    assert len(model.calls("plan")) == 1


def test_a_killed_run_pauses_until_it_is_resumed(client, cli, script, gate, start_worker, redis):
    script.task = (gate.hold,)
    running = cli.start("run", "Do the work")
    assert gate.reached.wait(60)
    running.kill()
    start_worker()
    (found,) = client.objectives()
    assert client.result(found.id, wait=True).state == "paused"
    client.resume(found.id)
    assert client.result(found.id, wait=True).state == "done"
    assert not redis.keys("*.run-*")


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_chaos(tmp_path):
    faults = {"kills": 4, "freezes": 1, "redis_kills": 1, "bad_spells": 1}
    storm = Storm(objectives=10, lease_s=6, latency_s=0.5, gap_s=1.5, **faults)
    measured = run_storm(tmp_path, storm)
    assert {name: count for name, count in measured["wrong"].items() if count} == {}
    assert measured["paid twice"] > 0  # the staged kill did lose a call
    assert measured["tasks"] == 60


def test_a_job_that_a_dead_worker_was_taking_is_cleared_away(client, redis):
    client.submit("Go")
    with client._database.store() as store:
        queue = store.queues.rq(store.queues.shared)
        redis.lmove(queue.key, queue.intermediate_queue_key)
        store.queues.tidy()
        assert len(redis.keys("rq:job:*")) == 1  # a live worker may be taking it
        store.queues.tidy()
    assert redis.keys("rq:*") == [b"rq:queues"]


def test_a_context_size_guessed_in_an_outage_is_not_kept(model, start_worker):
    resources, model.models = start_worker().resources, None
    assert resources.endpoint("big").limits().window_tokens == 8192
    model.models = [{"id": "big", "max_model_len": 32_768}]
    assert resources.endpoint("big").limits().window_tokens == 32_768
