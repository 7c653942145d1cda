"""The view of the queue: ours, Prometheus's, and that of RQ's own tools."""

import os
import subprocess
import sys
from contextlib import suppress

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from support.processes import eventually, free_port
from support.script import plan, title_of
from support.server import Fail


def metrics(http):
    families = text_string_to_metric_families(http.get("/metrics").text)
    return {
        ":".join([sample.name.removeprefix("taskmill_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


def one_busy_and_one_queued(client, script, held, start_worker, model):
    script.plan, script.task = plan("Count the 橋"), held
    busy = client.submit("Survey the river")
    start_worker(1)
    eventually(lambda: model.calls("task"))
    return busy, client.submit("Paint the fence")


def test_queues_workers_and_metrics(http, client, script, held, start_worker, model):
    assert "No worker is alive" in http.get("/queue").text
    busy, queued = one_busy_and_one_queued(client, script, held, start_worker, model)
    seen = http.get("/api/queue").json()
    ((queue,), (worker,)) = seen["queues"], seen["workers"]
    assert (queue["depth"], queue["oldest"]["description"]) == (
        1,
        f"{queued} plan: Paint the fence",
    )
    assert [job["description"] for job in worker["jobs"]] == [f"{busy} t1: Count the 橋"]
    page = http.get("/queue").text
    assert "Count the 橋" in page and "No worker is alive" not in page
    now = metrics(http)
    names = ["redis_up", "queue_depth", "workers", "slots_busy", "objectives:running"]
    assert [now[name] for name in names] == [1] * 5

    held.release.set()
    assert [client.result(i, wait=True).state for i in (busy, queued)] == ["done"] * 2
    client.delete(busy)
    now = metrics(http)
    assert now["tokens_total:input"] + now["tokens_total:output"] == model.tokens
    assert (now["objectives:done"], now["objectives:running"]) == (1, 0)


def failed(http):
    return http.get("/api/queue").json()["failed"]


def test_a_failed_task_is_listed_and_retried(http, client, script, start_worker):
    script.plan, script.review = plan("Alpha", "Bravo"), ({"met": [], "tasks": []},)
    script.before = lambda asked: Fail(400, "Blocked") if title_of(asked) == "Bravo" else None
    objective = client.submit("Do the work")
    start_worker()
    assert client.result(objective, wait=True).state == "partial"
    (step,) = failed(http)
    assert (step["step"], step["title"], "Blocked" in step["reason"]) == ("t2", "Bravo", True)
    script.before = lambda asked: None
    http.post(f"/api/objectives/{objective}/retry", json={"step": "t2"})
    result = client.result(objective, wait=True)
    assert result.state == "done"
    assert {t.id: t.result for t in result.tasks} == {"t1": "Did: Alpha", "t2": "Did: Bravo"}
    assert failed(http) == []


def test_a_step_that_needs_mending_or_backs_off_is_listed_and_retried(
    http, client, script, start_worker
):
    script.plan = (Fail(401, "Bad key"), Fail(429, headers={"Retry-After": "600"}))
    objective = client.submit("Do the work")
    start_worker()
    for retrying in (False, True):
        (step,) = eventually(lambda: failed(http))
        assert (step["step"], step["retrying"], step["can_retry"]) == ("plan", retrying, True)
        assert http.post(f"/api/objectives/{objective}/retry", json={"step": "plan"}).is_success
    assert (client.result(objective, wait=True).state, failed(http)) == ("done", [])


def test_stock_rq_tools_show_our_work(client, cli, script, held, start_worker, model):
    busy, queued = one_busy_and_one_queued(client, script, held, start_worker, model)
    url, queue = os.environ["TASKMILL_REDIS_URL"], os.environ["TASKMILL_KEY_PREFIX"]
    command = [sys.executable, "-m", "rq.cli", "info", "--url", url, "--serializer", "json"]
    info = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "1 queues, 1 jobs total" in info and f"busy {queue}" in info

    port = free_port()
    options = ["--redis-url", url, "--json", "--bind", "127.0.0.1", "--port", port]
    cli.start(*options, program=("-m", "rq_dashboard"))

    def data(path):
        with suppress(httpx2.ConnectError):
            return httpx2.get(f"http://127.0.0.1:{port}/0/data/{path}", trust_env=False).json()

    assert [found["name"] for found in eventually(lambda: data("queues.json"))["queues"]] == [queue]
    assert [worker["state"] for worker in data("workers.json")["workers"]] == ["busy"]
    jobs = [data(f"jobs/{queue}/{kind}/8/asc/1.json")["jobs"] for kind in ("started", "queued")]
    described = [job["description"] for listed in jobs for job in listed]
    assert described == [f"{busy} t1: Count the 橋", f"{queued} plan: Paint the fence"]
