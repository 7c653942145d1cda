"""An objective's way through the pages, and what they say when things go wrong."""

import re
import threading
from pathlib import Path

from playwright.sync_api import expect

import taskmill
from support.dashboard import TOKEN, serving
from support.processes import RedisProcess, eventually
from support.script import answer, call, cite, plan, results_in, task, title_of, unmet
from support.server import Fail

ATTACK = "<script>document.title='hit'</script><img src=x onerror=document.title='hit'>"


def test_submit_watch_approve_and_open_a_citation(visit, http, script, start_worker):
    def agent(asked):
        if title_of(asked) == "Find the birthplace" and not results_in(asked):
            return call("TODO", tasks="Find the birthplace")
        return f"Ida Holm {cite(asked, 'designed')}. {ATTACK} It cost 7 euros."

    script.task = agent
    script.plan = plan(
        "Find who designed it", task("Find the birthplace", after=[1]), evidence=True
    )
    page, text = visit(http), b"It is old. It was designed by Ida Holm. It is red."
    expect(page.get_by_text("No worker is alive")).to_be_visible()
    page.get_by_role("button", name="Submit").click()
    page.get_by_label("New objective").fill(f"Who designed it? {ATTACK}")
    name = "<img src=x onerror=document.title='hit'><script>.md"
    page.get_by_label("Documents", exact=True).set_input_files(
        {"name": name, "mimeType": "text/plain", "buffer": text}
    )
    page.get_by_text("Sources, approvals and budget").click()
    page.get_by_label("Ask before these tools").fill("Nothing")
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#submit .problem")).to_contain_text("no tool Nothing")
    page.get_by_label("Ask before these tools").fill("TODO")
    page.get_by_label("New objective").press("Control+Enter")
    expect(page.locator("#state")).to_have_text("queued")

    start_worker()
    expect(page.locator(".node b")).to_have_text(["t1 done", "t2 waiting"])
    expect(page.locator(".request pre")).to_contain_text("Find the birthplace")
    page.get_by_role("button", name="Approve").press("Enter")
    expect(page.locator("#state")).to_have_text("done")

    page.locator("#report .report .cite").first.press("Enter")
    source = page.get_by_role("dialog", name="Source 1")
    expect(source.locator("mark")).to_have_text("It was designed by Ida Holm.")
    expect(source.locator("blockquote")).to_have_text(text.decode())
    expect(source).to_contain_text(name)
    page.keyboard.press("Escape")
    expect(source).to_be_hidden()
    expect(page.locator(".report .unverified").first).to_be_visible()
    page.locator(".call", has_text="Answered").first.click()
    for place in ("h1", "#report .report", ".call[open]"):
        expect(page.locator(place)).to_contain_text(ATTACK)
    assert page.locator("main script, main img").count() == 0
    page.get_by_role("link", name="Objectives").click()
    expect(page.locator("#objectives")).to_contain_text(ATTACK)
    assert (page.title(), page.locator("main script, main img").count()) == (
        "Objectives · Taskmill",
        0,
    )


def test_with_redis_down_the_page_says_so_and_recovers(visit, model, tmp_path):
    server = RedisProcess(tmp_path, "--appendonly", "yes", "--appendfsync", "always")
    client = taskmill.Client(redis_url=server.url)
    client.submit("Paint the fence")
    try:
        with serving(client) as http:
            before = visit(http)
            before.get_by_label("New objective").fill("Half a thought")
            server.kill()
            expect(before.locator("#outage")).to_contain_text(f"Can't reach Redis at {server.url}")
            expect(before.locator("#outage")).not_to_contain_text("TASKMILL")
            during = visit(http)
            expect(during.locator("h1")).to_have_text("Redis is away")
            assert http.get("/healthz").status_code == 503
            assert "taskmill_redis_up 0" in http.get("/metrics").text
            server.start()
            expect(before.locator("#outage")).to_be_hidden()
            expect(before.get_by_label("New objective")).to_have_value("Half a thought")
            expect(during.locator("#objectives")).to_contain_text("Paint the fence")
    finally:
        server.kill()


def test_a_private_redis_that_was_stopped_is_called_so(visit, model, cli):
    with serving(taskmill.Client()) as http:
        page = visit(http)
        cli("stop")
        expect(page.locator("#outage")).to_contain_text("own Redis has been stopped")


def test_the_answer_the_verdicts_and_every_download(visit, http, run, script, docs):
    script.plan = plan("How long is the Vell Tunnel?", evidence=True)
    script.task = lambda asked: f"It is **4 km** long {cite(asked, '4 km')}."
    script.finish = "ANSWER: Four kilometres\n\nIt is **4 km** long [1]. It takes 85 minutes [1]."
    page = visit(http, f"/objectives/{run('How long?', docs=docs).id}")
    expect(page.locator("#answer")).to_contain_text("Four kilometres")
    expect(page.locator("#claims .pill")).to_have_text(["unsupported", "supported"])
    expect(page.locator("#claims p").first).to_contain_text("85 is not in its quotes")
    for name, start in [("report.md", b"It is"), ("report.html", b"<!doc"), ("report.docx", b"PK")]:
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        assert download.value.path().read_bytes().startswith(start)
    page.locator("#task-t1 button").press("Enter")
    expect(page.locator("#sheet .report strong")).to_have_text("4 km")
    page.keyboard.press("Escape")
    expect(page.locator("#task-t1 button")).to_be_focused()


def test_japanese_bold_text_and_a_mark_on_its_own_cell(visit, http, run, script):
    Path("橋.md").write_text("青葉橋の長さは120メートルです。青葉橋の幅は8メートルです。")
    script.plan = plan("青葉橋の長さと幅", evidence=True)
    script.task = lambda a: f"長さは120メートル{cite(a, '120')}。幅は8メートル{cite(a, '幅は8')}。"
    script.finish = (
        "ANSWER: 120メートル\n\nこの橋は**「青葉橋」**と呼ばれます[1]。"
        "**結論：**長さは120メートルです[1]。\n"
        "|橋|長さ|幅|\n|---|---|---|\n|青葉橋|997メートル[1]|8メートル[2]|\n"
    )
    page = visit(http, f"/objectives/{run('青葉橋の長さと幅を教えてください', docs='橋.md').id}")
    page.set_viewport_size({"width": 360, "height": 700})
    report = page.locator("#report .report")
    expect(report.locator("strong")).to_have_text(["「青葉橋」", "結論："])
    marks = report.locator("td").evaluate_all(
        "all => all.map(c => c.querySelectorAll('mark').length)"
    )
    assert marks == [0, 1, 0]
    assert report.locator("td").first.bounding_box()["height"] < 70
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_every_one_of_150_tasks_is_reached_the_failed_and_running_first(
    visit, http, client, script, held, start_worker
):
    parts = [f"Part {n}" for n in range(1, 151)]
    rounds = [parts[start : start + 5] for start in range(0, 150, 5)]
    script.plan, script.review = plan(*rounds[0]), tuple(unmet(*titles) for titles in rounds[1:])
    odd = {"Part 120": lambda _: Fail(400, "Blocked"), "Part 150": held}
    script.task = lambda asked: odd.get(title_of(asked), title_of)(asked)
    objective = client.submit("Do the work", web=False, max_iterations=200, max_tokens=10**7)
    start_worker()
    eventually(lambda: client.status(objective).usage.iterations == 149, 150)
    page = visit(http, f"/objectives/{objective}")
    first, second = (page.locator("#urgent li").nth(n) for n in (0, 1))
    expect(first).to_contain_text(re.compile("failed.*Part 120.*Blocked", re.DOTALL))
    expect(second).to_contain_text(re.compile("running.*Part 150", re.DOTALL))
    expect(second).to_be_in_viewport()
    seen = set()
    for start in range(1, 151, 25):
        expect(page.locator("#tasks-pages")).to_contain_text(f"{start}–{start + 24} of 150")
        seen |= set(page.locator("#task-list code").all_text_contents())
        page.get_by_role("link", name="Next").click()
    assert len(seen) == 150
    held.release.set()
    expect(page.locator("#criteria")).to_contain_text(re.compile(r"met by .* and \d+ more"))
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_files_of_a_cancelled_objective_and_of_a_follow_up(
    visit, http, client, script, held, start_worker
):
    script.task = (call("WriteFile", name="early.md", text="Early."), held)
    script.chat = (call("WriteFile", name="late.md", text="Late."), answer("Written."))
    cancelled = client.submit("Do the work", web=False)
    start_worker()
    eventually(lambda: client.status(cancelled).files)
    page = visit(http, f"/objectives/{cancelled}")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#state")).to_have_text("cancelled")
    with page.expect_download() as download:
        page.get_by_role("link", name="↓ early.md").click()
    assert "Early." in download.value.path().read_text()

    held.release.set()
    script.task = ()
    page = visit(http, f"/objectives/{client.submit('Do more', web=False)}")
    page.get_by_label("Follow-up question").fill("Write it down")
    page.keyboard.press("Enter")
    with page.expect_download() as download:
        page.get_by_role("link", name="↓ late.md").click()
    assert "Late." in download.value.path().read_text()


def test_a_note_says_whether_the_model_saw_it(visit, http, client, script, model, start_worker):
    last_call = threading.Event()
    script.plan = plan("Alpha", "Bravo")
    script.finish = lambda _: last_call.wait(120) and "ANSWER: Done\n\nDone."
    objective = client.submit("Do the work", web=False)
    client.steer(objective, "Be brief")
    start_worker()
    eventually(lambda: model.calls("finish"))
    page = visit(http, f"/objectives/{objective}")
    page.get_by_label("Guidance").fill("Use French")
    page.keyboard.press("Enter")
    notes = page.locator("#steering li")
    expect(notes).to_contain_text(["has seen it", "waits for the next model call"])
    expect(page.get_by_label("Guidance")).to_have_value("")
    page.get_by_label("Guidance").fill("And Dutch")
    last_call.set()
    expect(notes).to_contain_text(["has seen it", "came too late"])
    page.keyboard.press("Enter")
    expect(page.locator("#steering .problem")).to_contain_text("came too late")
    assert client.status(objective).unused_notes == ["Use French"]


def test_one_that_is_deleted_in_another_tab_is_said_to_be_gone(visit, http, run):
    path = f"/objectives/{run().id}"
    watching, deleting = visit(http, path), visit(http, path)
    deleting.get_by_role("button", name="Delete").click()
    expect(deleting.locator("#empty")).to_be_visible()
    expect(watching.locator("main")).to_contain_text("it has been deleted")
    expect(watching.locator("main")).not_to_contain_text("taskmill status")


def test_signing_in_lands_on_the_link(tab, http, client):
    link = str(http.base_url.join(f"/objectives/{client.submit('Paint the fence')}?before=1"))
    page = tab()
    page.goto(link)
    page.get_by_label("Token").fill("a guess")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("wrong")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Paint the fence")
    assert page.url == link
    page.context.clear_cookies()
    expect(page.locator("#outage")).to_contain_text("signed out")
