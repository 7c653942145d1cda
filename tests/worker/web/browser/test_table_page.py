"""A table on its page: filled in live, sorted, filtered, paged and opened."""

import csv
import io
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.directory import DESIGN, OBJECTIVE
from support.script import design, table_task
from support.table import copying, reporting


@pytest.fixture
def contracts(script):
    script.row, script.task = copying, reporting
    Path("d").mkdir()
    for number in range(1, 31):
        audit = " The audit is true." if number % 10 == 0 else ""
        fee = "steep" if number == 7 else number * 5
        Path(f"d/{number:02}.txt").write_text(f"Signed in Leeds. The fee is {fee}.{audit}")
    return sorted(Path("d").resolve().iterdir())


def test_from_the_form_through_a_sample_to_the_whole(visit, http, contracts, start_worker):
    page = visit(http)
    page.get_by_label("New objective").fill("Review them")
    page.get_by_label("Documents", exact=True).set_input_files(contracts)
    page.get_by_text("A table, with a row").click()
    page.get_by_label("Columns", exact=True).fill("fee:number=What fee?\naudit:bool=May we audit?")
    page.get_by_label("Sample").fill("3")
    page.get_by_role("button", name="Submit").click()
    rows = page.locator("#grid tbody tr")
    expect(rows.filter(has_text="pending")).to_have_count(25)
    start_worker()
    expect(page.locator("#reason")).to_contain_text("27 of its rows are left. All 30 would take")
    expect(page.locator("#reason")).not_to_contain_text("taskmill")
    expect(rows.locator("th").nth(2)).to_have_text("21.txt")  # the sample comes first
    page.get_by_role("button", name="Do the other 27 rows").click()
    expect(page.locator("#state")).to_have_text("done")
    expect(rows.filter(has_text="pending")).to_have_count(0)

    names = page.locator("#grid tbody th")
    page.get_by_role("link", name="fee", exact=True).click()
    expect(page.locator("[aria-sort=ascending]")).to_have_text("fee")
    page.keyboard.press("Enter")
    expect(names.first).to_have_text("30.txt")
    page.get_by_role("link", name="Next").click()
    expect(names).to_have_text(["04.txt", "03.txt", "02.txt", "01.txt", "07.txt"])
    page.get_by_role("searchbox", name="Value").fill("Yes")
    page.keyboard.press("Enter")
    expect(names).to_have_text(["30.txt", "20.txt", "10.txt"])
    page.get_by_role("button", name="150").click()
    expect(page.locator("#sheet mark")).to_have_text("The fee is 150.")
    expect(page.locator("#sheet blockquote")).to_contain_text("Signed in Leeds.")
    page.keyboard.press("Escape")
    page.get_by_role("searchbox", name="Value").fill("")
    page.get_by_label("State", exact=True).select_option("unverified")
    expect(names).to_have_text(["07.txt"])

    with page.expect_download() as download:
        page.get_by_role("link", name="table.csv").click()
    assert len(list(csv.DictReader(io.StringIO(download.value.path().read_text())))) == 30
    with page.expect_download() as download:
        page.get_by_role("link", name="table.xlsx").click()
    assert download.value.path().read_bytes().startswith(b"PK")


def test_the_rest_raises_a_limit_only_in_plain_sight(visit, http, run, contracts, start_worker):
    first = run(docs="d", column="fee:number=What fee?", max_iterations=4)
    page = visit(http, f"/objectives/{first.id}")
    expect(page.get_by_role("textbox", name="Tasks")).to_have_value("30")
    start_worker()
    page.get_by_role("button", name="Do the other 26 rows").click()
    expect(page.locator("#state")).to_have_text("done")


def test_run_again_and_add_a_column(visit, http, run, model, contracts, start_worker):
    first = run(docs=contracts[:2], column="fee:number=What fee?")
    start_worker()
    page = visit(http, f"/objectives/{first.id}")
    page.get_by_role("button", name="Run again").click()
    expect(page.locator("#heading code")).not_to_have_text(first.id)
    expect(page.locator("#state")).to_have_text("done")
    assert len(model.calls("row")) == 2
    page.wait_for_load_state()
    page.get_by_label("New column").fill("audit:bool=May we audit?")
    page.keyboard.press("Enter")
    expect(page.locator("#grid thead th")).to_have_text(["source", "fee", "audit"])


def test_a_question_then_excluded_rows_and_a_second_table(
    visit, http, client, script, mills, start_worker
):
    script.plan |= {"question": "In which county?", "assumption": "Any county will do."}
    cheapest = "SELECT source FROM mills ORDER BY price LIMIT 2"
    script.design = (DESIGN, design("price", name="cheapest", rows="query", query=cheapest))
    script.review = ({"met": [], "tasks": [table_task("Ask the two cheapest again")]},)
    start_worker()
    page = visit(http, f"/objectives/{client.submit(OBJECTIVE, clarify=True)}")
    expect(page.get_by_text("Without an answer: Any county will do.")).to_be_visible()
    page.get_by_label("Your answer").fill("Powys")
    page.wait_for_timeout(1100)  # a button that has just appeared ignores clicks
    page.get_by_role("button", name="Answer", exact=True).click()
    expect(page.locator("#state")).to_have_text("done")
    rows = page.locator("#grid tbody tr")
    expect(rows).to_have_count(12)
    expect(rows.last).to_contain_text("Excluded.")
    rows.last.get_by_role("button").click()
    expect(page.locator("#sheet mark")).to_have_text("It is not organic.")
    page.keyboard.press("Escape")
    page.locator("#tables").get_by_role("link", name="cheapest").click()
    expect(rows.locator("th")).to_have_text(["Mill 1", "Mill 2"])
    expect(page.locator("#table").get_by_role("link", name="cheapest.csv")).to_be_visible()


def test_an_uploaded_folder_keeps_its_subfolders(visit, http, script, start_worker):
    script.row, script.task = copying, reporting
    for name in ("alder/deal", "alder/amendment", "birch/deal"):
        Path("deals", name).parent.mkdir(parents=True, exist_ok=True)
        Path("deals", f"{name}.txt").write_text(f"The fee is 5. This is {name}.")
    page = visit(http)
    page.get_by_label("New objective").fill("Review them")
    page.get_by_label("Or a folder").set_input_files(Path("deals").resolve())
    page.get_by_text("A table, with a row").click()
    page.get_by_label("Columns", exact=True).fill("fee:number=What fee?")
    page.locator("select[name=each]").select_option("folder")
    page.get_by_role("button", name="Submit").click()
    start_worker()
    expect(page.locator("#state")).to_have_text("done")
    expect(page.locator("#grid tbody th")).to_contain_text(["alder", "birch"])
