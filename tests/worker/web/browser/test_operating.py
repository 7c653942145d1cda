"""The Queue and Schedules pages, and the dashboard as people deploy it."""

import json
import re
import socket
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.dashboard import TOKEN
from support.inboxes import Hook
from support.pages import PAGES
from support.processes import RedisProcess, eventually, free_port, program, self_signed
from support.script import plan
from support.server import Fail
from support.table import copying, reporting


@pytest.fixture(autouse=True)
def _short_lease(_isolated, monkeypatch):
    monkeypatch.setenv("TASKMILL_LEASE", "3")


def test_a_killed_workers_steps_count_as_waiting(visit, http, client, cli, script, held, model):
    script.plan, script.task = plan("Alpha", "Bravo"), held
    objective = client.submit("Do the work", web=False)
    worker = cli.start("worker")
    eventually(lambda: len(model.calls("task")) == 2)
    page = visit(http, "/queue")
    waiting = page.locator("#figures dd").first
    expect(waiting).to_have_text("0")
    own = visit(http, f"/objectives/{objective}")
    expect(own.locator("#task-list small")).to_have_text(["thinking"] * 2)
    worker.kill()
    expect(waiting).to_have_text("2")
    expect(own.locator("#task-list .pill")).to_have_text(["pending"] * 2)
    expect(own.locator("#heading")).to_contain_text("waiting for a worker")
    expect(own.locator("#tasks")).not_to_contain_text("thinking")
    expect(page.locator("#queues")).to_contain_text(re.compile("Alpha|Bravo"))
    assert "taskmill_queue_depth 2" in http.get("/metrics").text
    client.submit("Paint the fence", web=False)
    client.cancel(objective)
    expect(page.locator("#queues")).to_contain_text("Paint the fence")


def test_a_run_needs_no_worker_and_is_paused_once_killed(visit, http, cli, script, held, model):
    script.task = held
    run = cli.start("run", "Do the work", "--no-web")
    eventually(lambda: model.calls("task"))
    page, queue = visit(http), visit(http, "/queue")
    expect(page.locator("#state-running")).to_have_text("running 1")
    for shown in (page, queue):
        expect(shown.locator("#unattended")).to_have_count(0)
    run.kill()
    expect(page.locator(".chips a")).to_have_text(["all 1", "paused 1"])
    page.locator("#state-paused").click()
    expect(page.locator("#objectives .pill")).to_have_text("paused")
    expect(queue.locator("#figures dd").first).to_have_text("0")
    assert http.get("/api/objectives?state=running").json() == []
    assert 'taskmill_objectives{state="paused"} 1' in http.get("/metrics").text


def test_many_failed_steps_are_counted_and_paged(visit, http, client, script, start_worker):
    script.plan = Fail(401, "Bad key")
    ids = [client.submit(f"Work {n}", web=False) for n in range(53)]
    start_worker()
    assert {client.result(objective, wait=True).state for objective in ids} == {"paused"}
    page = visit(http, "/queue")
    expect(page.locator("#offset-pages")).to_contain_text("1–50 of 53")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#failed a")).to_contain_text(["Work 2", "Work 1", "Work 0"])


def test_a_schedule_from_its_form_to_its_changes(visit, http, client, cli, script, monkeypatch):
    script.row, script.task = copying, reporting
    Path("a.txt").write_text("The fee is 100.")
    client.add_index("deals", "a.txt", description="Our deals")
    hook = Hook()
    hook.status = 500
    monkeypatch.setenv("TASKMILL_NOTIFY", json.dumps({"team": hook.target}))
    monkeypatch.setenv("TASKMILL_MAX_TOKENS_PER_DAY", "900000")
    cli.start("worker")
    eventually(client.workers)
    page = visit(http, "/schedules")
    page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")
    given = {"Objective": "Watch fees", "Name": "fees", "Every": "often", "Notify": "team"}
    for label, value in (given | {"Columns": "fee:number=What fee?"}).items():
        page.get_by_label(label, exact=True).fill(value)
    page.get_by_label("Our deals").check()
    page.get_by_role("button", name="Add").click()
    expect(page.locator(".field", has_text="Every").first).to_contain_text("“Every” takes a time")
    page.get_by_label("Every").fill("1d")
    page.get_by_role("button", name="Add").click()
    expect(page.locator("#runs .pill")).to_have_text(["changed"])
    expect(page.locator("#undelivered")).to_contain_text("To team")

    Path("a.txt").write_text("The fee is 250.")
    client.add_index("deals", "a.txt")
    page.get_by_role("button", name="Run now").click()
    expect(page.locator("#changes blockquote")).to_have_text(["The fee is 100.", "The fee is 250."])
    page.get_by_role("link", name="Schedules").click()
    expect(page.locator("#today")).to_contain_text(re.compile(r"[1-9][\d,]+ of 900,000"))
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    assert client.schedule("fees").paused
    page.get_by_role("link", name="fees").click()
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("#empty")).to_contain_text("No schedules")
    hook.close()


def test_a_schedule_shows_what_it_is_given_and_is_edited(visit, http, client, docs):
    columns = ["fee:number=What fee?", "law=Which law?"]
    options = {"docs": docs, "column": columns, "max_tokens": 50_000, "review_plan": True}
    before = client.add_schedule("fees", "Watch\nfees", every=93_784, **options)
    page = visit(http, "/schedules/fees")
    for shown in ("notes", "fee:number=What fee?", "50000"):
        expect(page.locator("#setup dl")).to_contain_text(shown)
    page.get_by_text("Edit this schedule").press("Enter")
    client.edit_schedule("fees", max_iterations=7)  # by someone else, meanwhile
    page.get_by_role("textbox", name="Columns").fill("fee:number=What is the monthly fee?")
    page.get_by_label("Tokens").fill("")
    page.get_by_label("Public URLs").fill("/srv/files")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".problem")).to_contain_text("never a path")
    page.get_by_label("Public URLs").fill("")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#setup dl")).to_contain_text("monthly fee")
    after = client.schedule("fees")
    fee = {"name": "fee", "type": "number", "question": "What is the monthly fee?"}
    expected = before.options | {"columns": [fee], "max_iterations": 7}
    del expected["max_tokens"]
    assert (after.options, after.every, after.objective) == (expected, 93_784, "Watch\nfees")

    expect(page.get_by_label("Cron")).to_be_hidden()
    page.get_by_text("Edit this schedule").click()
    page.get_by_label("Every").fill("")
    page.get_by_label("Cron").fill("0 8 * * 1")
    page.get_by_label("Time zone").fill("Europe/Oslo")
    page.keyboard.press("Enter")
    expect(page.locator("#heading")).to_contain_text("0 8 * * 1 in Europe/Oslo")


def test_the_list_counts_what_was_searched_for_and_pages_from_the_top(visit, http, client):
    ids = [client.submit(f"Café {n}", web=False) for n in range(52)]
    client.cancel(ids[0])
    client.cancel(client.submit("Something else", web=False))
    page = visit(http)
    page.get_by_label("Search the objectives").fill("cafe")
    page.keyboard.press("Enter")
    expect(page.locator(".chips a")).to_have_text(["all 52", "queued 51", "cancelled 1"])
    page.get_by_role("link", name="Next").press("Enter")
    first = page.locator("#objectives tbody a").first
    expect(first).to_have_text("Café 26")
    expect(first).to_be_in_viewport()
    expect(page.locator("#filters")).to_be_focused()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def dashboard(cli, monkeypatch):
    """Starts the command, and returns its port."""

    def start():
        monkeypatch.setenv("TASKMILL_DASHBOARD_TOKEN", TOKEN)
        cli.start("dashboard", "--port", port := free_port())
        eventually(lambda: listens(port))
        return port

    return start


@pytest.fixture
def proxy(tmp_path):
    """Starts nginx with the manual's own lines, and returns its address."""
    nginx, started = program("nginx", "/usr/sbin/nginx"), []

    def start(behind):
        location = re.search(r"```nginx\n(.*?)```", PAGES["docs/dashboard.md"], re.DOTALL)[1]
        (certificate, key), port = self_signed(tmp_path), free_port()
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (tmp_path / "nginx.conf").write_text(
            f"""daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
            http {{ access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
              server {{ listen 127.0.0.1:{port} ssl;
                ssl_certificate {certificate}; ssl_certificate_key {key};
                location / {{ return 404; }}
                {location.replace("8420", str(behind))} }} }}"""
        )
        started.append(subprocess.Popen([nginx, "-p", tmp_path, "-c", tmp_path / "nginx.conf"]))
        eventually(lambda: listens(port))
        return f"https://127.0.0.1:{port}"

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def guarded_redis(tmp_path, monkeypatch):
    server = RedisProcess(
        tmp_path, "--requirepass", "s3cret", url="redis://:s3cret@127.0.0.1:{port}"
    )
    monkeypatch.setenv("TASKMILL_REDIS_URL", server.url)
    yield server
    server.kill()


def test_behind_a_tls_proxy_with_a_prefix_on_an_external_redis(
    tab, model, guarded_redis, dashboard, proxy, cli, docs
):
    base, page, strays = f"{proxy(dashboard())}/taskmill/", tab(), []
    page.on("request", lambda request: request.url.startswith(base) or strays.append(request.url))
    cli.start("worker")
    page.goto(f"{base}queue")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("#redis")).to_contain_text(f"127.0.0.1:{guarded_redis.port}")
    assert "s3cret" not in page.content()
    (cookie,) = page.context.cookies()
    assert (cookie["path"], cookie["secure"]) == ("/taskmill", True)

    page.get_by_role("link", name="Objectives").click()
    page.get_by_label("New objective").fill("Do the work")
    page.get_by_label("Documents", exact=True).set_input_files(Path("notes/tunnel.txt").resolve())
    page.get_by_role("button", name="Submit").click()
    page.locator("#task-list button", has_text="done").click()
    expect(page.locator("#sheet")).to_contain_text("Did: Do the work")
    page.keyboard.press("Escape")
    with page.expect_download() as download:
        page.get_by_role("link", name="report.md").click()
    assert "No evidence" in download.value.path().read_text()
    links = page.locator("a[href], form[action]").evaluate_all(
        "all => all.map(e => e.href ?? e.action)"
    )
    assert not strays and all(link.startswith(base) for link in links)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_real_models_report(tab, redis, dashboard, cli, docs):
    tiny = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
    run = cli.start("run", "Tell me all about the Orn Bridge", "--docs", docs, "--model", tiny)
    assert run.wait() in (0, 3), run.output()  # so small a model may well miss the answer
    cli("stop")
    (listed,) = cli.json("status")
    result = cli.json("status", listed["id"])
    page, address = tab(), f"http://127.0.0.1:{dashboard()}"
    page.goto(f"{address}/?token={TOKEN}")
    page.get_by_role("link", name="Orn Bridge").click()
    expect(page.locator("#answer")).to_contain_text(result["answer"])
    expect(page.locator("#claims .pill")).to_have_count(len(result["claims"]))
    for citation in result["citations"]:
        page.locator("#sources").get_by_label(f"Source {citation['n']}").click()
        expect(page.locator(":popover-open mark")).to_have_text(citation["quote"])
        page.keyboard.press("Escape")
    page.locator(".call", has_text="Planned").click()
    expect(page.locator(".call[open]")).to_contain_text('"kind"')
