"""The report's versions and failed claims, the rounds and the timeline, on an objective's page."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support import directory
from support.script import answer, call, cite, judging, plan, task, title_of

PHONE = {"width": 360, "height": 700}


@pytest.fixture
def tunnel(run, script, docs):
    script.plan = plan("How long is the Vell Tunnel?", evidence=True)
    script.task = lambda asked: f"It is 4 km long {cite(asked, '4 km')}."
    script.finish = "ANSWER: 4 km\n\nIt is 4 km long [1]."
    return lambda: run("How long is the tunnel?", docs=docs)


def downloaded(page, name):
    with page.expect_download() as download:
        page.locator("#report").get_by_role("link", name=name).click()
    return download.value.path().read_text()


def test_a_report_is_revised_and_each_version_downloaded(visit, http, tunnel, script, start_worker):
    script.revise = (
        lambda asked: answer(f"ANSWER: 4 km\n\nIts length is 4 km {cite(asked, '4 km')}."),
        answer("The sources say nothing of fares.", found=False),
    )
    page = visit(http, f"/objectives/{tunnel().id}")
    page.get_by_label("Change to the report").fill("Be formal")
    page.keyboard.press("Enter")
    expect(page.locator("#versions")).to_contain_text("A new version is on its way")
    start_worker()
    report = page.locator("#report .report")
    expect(report).to_contain_text("Its length is 4 km")
    expect(page.locator("#versions li")).to_contain_text(["As first written", "Be formal"])
    assert "Its length is" in downloaded(page, "report.md")
    assert "<title>How long is the tunnel?" in downloaded(page, "report.html")

    page.get_by_label("Change to the report").fill("Add the fares")
    page.keyboard.press("Enter")
    expect(page.locator("#not-revised")).to_contain_text("nothing of fares")
    expect(report).to_contain_text("Its length is 4 km")

    page.get_by_role("link", name="As first written").press("Enter")
    expect(page.locator("#superseded")).to_be_in_viewport()
    expect(report).to_contain_text("It is 4 km long")
    assert "It is 4 km long" in downloaded(page, "report.md")
    page.get_by_role("link", name="See the latest").press("Enter")
    expect(report).to_contain_text("Its length is 4 km")


def test_one_failed_claim_among_many_is_reached_from_the_top(visit, http, tunnel, script):
    sound = "It is 4 km long [1]. "
    script.finish = f"ANSWER: 4 km\n\n{sound * 40}\n\n{sound}It is **closed** [1]. {sound}"
    script.judge = judging(contradicted="closed")
    page = visit(http, f"/objectives/{tunnel().id}")
    page.set_viewport_size(PHONE)
    notice = page.locator("#failed-claims")
    expect(notice).to_contain_text(re.compile(r"1 of \d+ claims failed its check"))
    expect(notice).to_be_in_viewport()
    notice.get_by_role("link", name="Show in the report").press("Enter")
    mark = page.locator("#report .report mark.unverified")
    expect(mark).to_be_focused()
    expect(mark).to_be_in_viewport()
    expect(mark.locator("..")).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    page.get_by_role("link", name="Skip past the report").press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Change to the report")).to_be_focused()


def test_each_round_says_what_was_missing_and_the_timeline_is_in_words(
    visit, http, run, script, docs
):
    lacking = [{"criterion": 1, "missing": "The toll"}]
    script.plan = plan("Find the length", "Find the designer")
    script.review = ({"met": [], "unmet": lacking, "tasks": [task("Find the toll")]},)
    script.task = (call("Find", text="Vell"), title_of)
    page = visit(http, f"/objectives/{run(docs=docs, max_parallel=1).id}")
    expect(page.locator("#round-1 code")).to_have_text(["t1", "t2"])
    expect(page.locator("#round-1 .gap")).to_have_count(0)
    expect(page.locator("#round-2")).to_contain_text(re.compile("The toll.*Find the toll", re.S))
    expect(page.locator("#timeline")).to_contain_text("Chose to use Find")
    expect(page.locator(".call", has_text="Looked for the words")).to_contain_text("Vell")
    planning = page.locator(".call", has_text="Planned").first
    planning.locator("summary").press("Enter")
    expect(planning.get_by_text("Find the designer", exact=True)).to_be_visible()
    assert "{" not in planning.inner_text()
    planning.get_by_text("as it was sent").press("Enter")
    expect(planning.get_by_text('"title": "Find the designer"').last).to_be_visible()


def test_a_table_is_one_task_that_leads_to_its_excluded_rows(visit, http, run, mills):
    result = run(directory.OBJECTIVE, web=True)
    excluded = result.table.counts.excluded
    page = visit(http, f"/objectives/{result.id}")
    expect(page.locator("#task-list li")).to_have_count(1)
    said = f"A table of 12 rows: {12 - excluded} done, {excluded} excluded"
    expect(page.locator("#task-t1")).to_contain_text(said)
    page.get_by_role("link", name="excluded rows").click()
    expect(page.locator("#grid tbody tr")).to_have_count(excluded)
    expect(page.locator("#table")).to_be_in_viewport()


def test_no_page_is_wider_than_a_phone(visit, http, tunnel, client, script):
    script.revise = lambda asked: answer(f"ANSWER: 4 km\n\nIt is 9 km {cite(asked, '4 km')}.")
    client.ask(objective := tunnel().id, revise="Shorten" * 30)
    Path(folder := "long-name-" * 12).mkdir()
    Path(folder, "a.txt").write_text("The fee is 5.")
    client.add_schedule("fees", "Fees", every="1d", docs=folder, column="fee=What fee?")
    for path in ("/", f"/objectives/{objective}", "/schedules", "/schedules/fees", "/queue"):
        page = visit(http, path)
        page.set_viewport_size(PHONE)
        page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        page.close()
