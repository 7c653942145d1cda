"""Checking cells in the browser: the quote on its page, corrections, the queue and the audit."""

import io
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from support import files
from support.script import cite, judging, plan, task
from support.server import Fail
from support.table import copying, reporting

COLUMNS = ["law=Which law?", "fee:number=What fee?"]


@pytest.fixture
def deals(script):
    script.row, script.task = copying, reporting
    Path("d").mkdir()
    pages = "Cover.", "Signed in Leeds.\n\n\nThe law is Scots.", "The fee is 12."
    Path("d/a.pdf").write_bytes(files.pdf(*pages))
    Path("d/b.md").write_text("The law is Irish. The fee is steep.")
    Path("d/c.md").write_text("The law is Manx. The fee is 30.")


def test_a_cell_opens_its_page_with_the_quote_marked(visit, http, run, deals):
    page = visit(http, f"/objectives/{run(docs='d', column=COLUMNS).id}")
    page.get_by_role("button", name="Scots").click()
    viewer = page.locator("#sheet page-viewer")
    expect(viewer.get_by_role("status")).to_have_text("Page 2 of 3")
    box = viewer.locator("rect.shown")
    x, y, width, height = (float(box.get_attribute(a)) for a in ("x", "y", "width", "height"))
    drawn = Image.open(io.BytesIO(http.get(viewer.locator("img").evaluate("i => i.src")).content))
    w, h = drawn.size
    assert (
        drawn.convert("L").crop((x * w, y * h, (x + width) * w, (y + height) * h)).getextrema()[0]
        < 80
    )
    viewer.get_by_role("group").press("ArrowRight")
    expect(viewer.get_by_role("status")).to_have_text("Page 3 of 3")
    expect(box).to_have_count(0)
    page.wait_for_timeout(1600)  # an update leaves the reader on their page
    expect(viewer.get_by_role("status")).to_have_text("Page 3 of 3")
    viewer.get_by_role("button", name="Quote").click()
    expect(box).to_have_count(1)
    with page.expect_download() as download:
        viewer.get_by_role("link", name="a.pdf").click()
    assert download.value.suggested_filename == "a.pdf"
    assert download.value.path().read_bytes() == Path("d/a.pdf").read_bytes()


def test_a_reports_citation_opens_its_page(visit, http, run, script, deals):
    script.plan = plan(task("Find the fee") | {"search": "fee"})
    script.task = lambda asked: f"The fee is 12 {cite(asked, 'fee is 12')}."
    result = run("What is the fee?", docs="d/a.pdf")
    page = visit(http, f"/objectives/{result.id}")
    page.locator(".report").get_by_role("button", name="Source 1").click()
    expect(page.locator(":popover-open").get_by_role("status")).to_have_text("Page 3 of 3")
    url = f"/api/documents/{result.citations[0].document}"
    assert "pages are 1 to 3" in http.get(f"{url}/pages/4").json()["error"]
    assert http.get("/api/documents/nothing.pdf").status_code == 404


def test_a_correction_an_undo_and_a_report_written_again(
    visit, http, run, client, deals, start_worker
):
    first = run(docs="d", column=COLUMNS)
    page = visit(http, f"/objectives/{first.id}")
    page.get_by_role("button", name="30", exact=True).click()
    sheet = page.locator("#sheet")
    sheet.get_by_label("Right value").fill("lots")
    page.keyboard.press("Enter")
    expect(sheet.get_by_role("alert")).to_contain_text("Give a number in digits")
    sheet.get_by_label("Right value").fill("31")
    sheet.get_by_label("Note").fill("<b>Raised</b>")
    page.keyboard.press("Enter")
    expect(sheet).to_contain_text("The model had said: 30.")
    expect(sheet).to_contain_text("Note: <b>Raised</b>")
    expect(page.locator("#row-3")).to_contain_text("corrected")
    sheet.get_by_role("button", name="Undo").click()
    expect(sheet.get_by_label("Right value")).to_have_value("30")
    page.keyboard.press("Escape")
    client.correct(first.id, "c.md", "law", "Scots")
    start_worker()
    expect(page.get_by_role("button", name="Write it again")).to_be_enabled()
    page.get_by_role("button", name="Write it again").click()
    expect(page.get_by_text("The commonest value is in 2 rows").first).to_be_visible()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_the_queue_goes_by_keyboard(visit, http, run, client, script, deals, width, scheme):
    script.judge = judging(unsupported="Which law")
    first = run(docs="d", column=COLUMNS)
    page = visit(http, f"/objectives/{first.id}")
    page.set_viewport_size({"width": width, "height": 740})
    page.emulate_media(color_scheme=scheme)
    expect(page.locator("#to-review")).to_contain_text("4 cells")
    page.get_by_role("link", name="Review them").press("Enter")

    def press(key, then):
        page.keyboard.press(key)
        expect(page.locator("#queue")).to_contain_text(then)

    expect(page.locator("rect.shown")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    press("c", "Irish")
    press("u", "Scots")
    press("c", "3 left")
    press("s", "What fee?")
    page.keyboard.press("e")
    page.keyboard.type("45 cents")
    client.correct(first.id, "b.md", "fee", 44)
    press("Enter", "It now says 44")
    press("Enter", "Manx")
    press("n", "Go through the 1 that you skipped")
    cells = [cell for row in client.result(first.id).table.rows for cell in row.cells.values()]
    assert [(cell.value, cell.review) for cell in cells] == [
        *[("Scots", "confirmed"), (12, None), ("Irish", None)],
        *[(45, "corrected"), (None, "corrected"), (30, None)],
    ]


def test_an_audit_ends_with_the_tables_accuracy(visit, http, run, deals):
    page = visit(http, f"/objectives/{run(docs='d', column=COLUMNS[:1]).id}")
    page.get_by_label("Random cells").fill("2")
    page.keyboard.press("Enter")
    for left, key in (("2 left", "c"), ("1 left", "n")):
        expect(page.locator("#left")).to_have_text(left)
        page.wait_for_load_state()
        page.keyboard.press(key)
    expect(page.locator("#accuracy tbody td")).to_have_text(["2", "1", "10%–90%"])
    page.get_by_role("link", name="Back to the table").click()
    expect(page.locator("#table #accuracy")).to_be_visible()


def test_on_a_phone_nine_columns_keep_their_source_and_a_mark_hides_no_value(
    visit, http, run, script, deals
):
    script.judge = judging(unsupported="Which law")
    columns = [*(f"c{n}=What else?" for n in range(8)), COLUMNS[0]]
    page = visit(http, f"/objectives/{run(docs='d/b.md', column=columns).id}")
    page.set_viewport_size({"width": 360, "height": 740})
    page.get_by_role("button", name="Irish unverified").focus()
    for seen in (page.locator("#row-1 th"), page.locator("#row-1").get_by_text("Irish")):
        expect(seen).to_be_in_viewport(ratio=0.9)


def test_failed_rows_have_a_button_that_tries_them_again(
    visit, http, run, script, deals, start_worker
):
    script.row = lambda asked: Fail(400, "No.") if "Manx" in asked.text else copying(asked)
    page = visit(http, f"/objectives/{run(docs='d', column=COLUMNS).id}")
    script.row = copying
    start_worker()
    page.get_by_role("button", name="Try the 1 failed row again").click()
    expect(page.locator("#row-3")).to_contain_text("Manx")


def test_a_value_typed_before_another_reviewers_decision_is_refused_once(
    visit, http, run, client, deals
):
    first = run(docs="d", column=COLUMNS)
    page = visit(http, f"/objectives/{first.id}")
    page.get_by_role("button", name="30", exact=True).click()
    sheet = page.locator("#sheet")
    field = sheet.get_by_label("Right value")
    field.fill("31")
    row = next(row.task for row in first.table.rows if row.cells["fee"].value == 30)
    client.correct(first.id, row, "fee", 99)
    expect(sheet.locator("#value")).to_contain_text("99")
    field.press("Enter")
    expect(sheet.get_by_role("alert")).to_contain_text("Someone else")
    field.press("Enter")
    expect(sheet.locator("#value")).to_contain_text("31")
