"""The pages, in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import taskmill
from support.dashboard import TOKEN, serving
from support.processes import RedisProcess
from support.script import call, cite, plan, results_in, task, title_of

ATTACK = "<script>document.title='hit'</script><img src=x onerror=document.title='hit'>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Sign in by the link. Any script error or policy violation fails the test."""
    context, faults = browser.new_context(), []

    def visit(http, path="/"):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(str(http.base_url.join(f"/?token={TOKEN}")))
        assert TOKEN not in page.url
        page.goto(str(http.base_url.join(path)))
        return page

    yield visit
    context.close()
    assert not faults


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

    page.locator(".report .cite").first.press("Enter")
    source = page.get_by_role("dialog", name="Source 1")
    expect(source.locator("mark")).to_have_text("It was designed by Ida Holm.")
    expect(source.locator("blockquote")).to_have_text(text.decode())
    expect(source).to_contain_text(name)
    page.keyboard.press("Escape")
    expect(source).to_be_hidden()
    expect(page.locator(".report .unverified").first).to_be_visible()
    page.locator(".call", has_text="task execution").first.click()
    for place in ("h1", ".report", ".call[open]"):
        expect(page.locator(place)).to_contain_text(ATTACK)
    assert page.locator("main script, main img").count() == 0
    page.get_by_role("link", name="Objectives").click()
    expect(page.locator("#objectives")).to_contain_text(ATTACK)
    assert (page.title(), page.locator("main script, main img").count()) == (
        "Objectives · Taskmill",
        0,
    )


def test_updates_keep_typed_text_focus_and_scroll_and_it_can_be_cancelled(
    visit, http, client, script, held, start_worker
):
    script.plan = plan(*(f"Part {n}" for n in range(12)))
    script.task = (held, call("TODO", tasks="More"))
    objective = client.submit("Do the work", max_parallel=1, approve="TODO")
    start_worker()
    page = visit(http, f"/objectives/{objective}")
    expect(page.locator(".node.running")).to_have_count(1)
    page.get_by_label("Guidance").press_sequentially("Be bri")
    page.locator(".graph").evaluate("graph => graph.scrollTop = 200")
    held.release.set()
    expect(page.locator("#state")).to_have_text("waiting")
    assert page.locator(".graph").evaluate("graph => graph.scrollTop") == 200
    page.keyboard.type("ef\n")
    expect(page.locator("#steering li")).to_have_text("Be brief")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#state")).to_have_text("cancelled")


def test_with_redis_down_the_page_says_so_and_recovers(visit, model, tmp_path):
    server = RedisProcess(tmp_path, "--appendonly", "yes", "--appendfsync", "always")
    client = taskmill.Client(redis_url=server.url)
    client.submit("Paint the fence")
    try:
        with serving(client) as http:
            before = visit(http)
            before.get_by_label("New objective").fill("Half a thought")
            server.kill()
            expect(before.locator("#outage")).to_contain_text("Can't reach Redis")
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
