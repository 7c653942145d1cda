"""Nothing moves under the user, and no click answers what it wasn't meant for."""

import pytest
from playwright.sync_api import expect

from support.script import call, plan, task
from support.server import Fail


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def second_half_of_a_double_click(page):
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def posts_of(page):
    """The requests that it sends, but for those that only look."""
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    return sent


@pytest.fixture
def asking_twice(client, script, start_worker):
    script.task = (call("TODO", tasks="First"), call("TODO", tasks="Second"))
    objective = client.submit("Do the work", approve="TODO", web=False)
    start_worker()
    client.result(objective, wait=True)
    return objective


def test_a_double_click_approves_only_the_request_that_was_shown(visit, http, client, asking_twice):
    page = visit(http, f"/objectives/{asking_twice}")
    sent, approve = posts_of(page), page.get_by_role("button", name="Approve")
    expect(page.locator(".request dt")).to_have_text("tasks")
    page.get_by_label("Reason for rejecting").fill("On second thoughts")
    place = centre(approve)
    page.mouse.click(*place)
    expect(page.locator(".request pre")).to_have_text("Second")
    expect(approve).to_be_enabled()
    expect(page.locator(".answered")).to_contain_text("Approved")
    second_half_of_a_double_click(page)
    page.mouse.click(*place)
    page.mouse.move(0, 0)
    expect(page.locator(".answered")).to_have_count(0)
    assert len(sent) == 1 and client.status(asking_twice).state == "waiting"
    approve.click()
    expect(page.locator("#answers li")).to_have_count(2)


def test_the_keyboard_goes_on_to_the_next_request(visit, http, asking_twice):
    page = visit(http, f"/objectives/{asking_twice}")
    page.keyboard.press("Tab")
    page.get_by_role("button", name="Approve").press("Enter")
    expect(page.locator(".request pre")).to_have_text("Second")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Approve")).to_be_focused()
    expect(page.locator("#answers li")).to_have_count(1)


def test_a_rejection_after_an_approval_says_what_was_decided(visit, http, asking_twice):
    first, typing, behind = (visit(http, f"/objectives/{asking_twice}") for _ in range(3))
    behind.route(behind.url, lambda route: route.abort())  # as between two of its updates
    typing.get_by_label("Reason for rejecting").fill("Not that")
    first.get_by_role("button", name="Approve").click()
    expect(typing.locator(".answered")).to_contain_text("Approved")
    behind.get_by_role("button", name="Reject").click()
    expect(behind.locator("#notice")).to_contain_text("TODO by t1 had already been approved")


def test_an_open_task_follows_its_work(visit, http, client, script, held, start_worker):
    script.task = held
    page = visit(http, f"/objectives/{client.submit('Do the work', web=False)}")
    start_worker()
    page.locator("#task-list button", has_text="running").click()
    expect(page.locator("#sheet .pill")).to_have_text("running")
    held.release.set()
    expect(page.locator("#sheet")).to_contain_text("Held, then done.")
    page.keyboard.press("Escape")
    expect(page.locator("#task-t1 button")).to_be_focused()


def test_a_double_click_retries_only_its_row(visit, http, client, script, start_worker):
    script.plan = Fail(401, "Bad key")
    ids = [client.submit(f"Work {n}", web=False) for n in range(3)]
    start_worker()
    assert [client.result(objective, wait=True).state for objective in ids] == ["paused"] * 3
    script.plan = ()
    page = visit(http, "/queue")
    sent = posts_of(page)
    page.get_by_role("button", name="Retry").first.click()
    expect(page.locator("#failed tr")).to_have_count(2)
    second_half_of_a_double_click(page)
    expect(page.get_by_role("button", name="Retry").first).to_be_enabled()
    assert len(sent) == 1
    assert [client.result(i, wait=True).state for i in ids] == ["paused", "paused", "done"]


def test_a_field_keeps_its_text_focus_and_place(visit, http, client, script, held, start_worker):
    script.plan = plan(*(f"Part {n}" for n in range(4)), task("The rest", after=[1]))
    script.task = (held, call("TODO", tasks="More"))
    objective = client.submit("Do the work", max_parallel=1, approve="TODO", web=False)
    start_worker()
    page = visit(http, f"/objectives/{objective}")
    page.set_viewport_size({"width": 400, "height": 720})
    expect(page.locator(".node.running")).to_have_count(1)
    field = page.get_by_label("Guidance")
    field.press_sequentially("Be bri")
    page.locator(".graph").evaluate("graph => graph.scrollLeft = 100")
    place = centre(field)
    held.release.set()
    expect(page.locator("#state")).to_have_text("waiting")
    assert centre(field) == pytest.approx(place, abs=2)
    assert page.locator(".graph").evaluate("graph => graph.scrollLeft") == 100
    page.keyboard.type("ef\n")
    expect(page.locator("#steering li")).to_contain_text("Be brief")


def test_a_list_keeps_its_place_and_focus_as_rows_come_and_move(visit, http, client):
    ids = [client.submit(f"Work {n}") for n in range(20)]
    page = visit(http)
    link = page.get_by_role("link", name="Work 5")
    link.focus()
    page.evaluate("scrollTo(0, 700)")
    place = centre(link)
    client.pause(ids[0])
    client.submit("Something new")
    expect(page.locator("#objectives tbody tr")).to_have_count(21)
    expect(page.locator("#objectives tbody tr").first).to_contain_text("Work 0")
    expect(link).to_be_focused()
    assert centre(link) == pytest.approx(place, abs=2)
    client.delete(ids[5])
    expect(link).to_have_count(0)
    page.keyboard.press("Tab")
    assert page.evaluate("Boolean(document.activeElement.closest('#objectives'))")


def test_searching_filtering_and_going_back_keep_a_draft(visit, http, client):
    client.submit("Paint the fence")
    client.pause(client.submit("Mow the lawn"))
    page = visit(http)
    rows = page.locator("#objectives tbody tr")
    page.get_by_label("New objective").fill("Half a thought")
    page.get_by_label("Search the objectives").fill("fence")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(1)
    page.locator("#state-queued").click()
    expect(page.locator("#state-queued")).to_have_attribute("aria-current", "true")
    page.go_back()
    page.go_back()
    expect(rows).to_have_count(2)
    expect(page.get_by_label("Search the objectives")).to_have_value("")
    expect(page.get_by_label("New objective")).to_have_value("Half a thought")


def stall_updates(page):
    """From now on, as if the dashboard took long to render the page."""
    page.route(page.url, lambda _: None)


def test_a_mended_form_is_sent_though_the_page_is_slow_to_update(visit, http, client):
    page = visit(http)
    stall_updates(page)
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#submit .problem")).to_be_visible()
    page.get_by_label("New objective").fill("Paint the fence")
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#state")).to_have_text("queued")
    assert [found.objective for found in client.objectives()] == ["Paint the fence"]


def test_a_second_note_is_sent_though_the_page_is_slow_to_update(visit, http, client):
    objective = client.submit("Paint the fence")
    page = visit(http, f"/objectives/{objective}")
    stall_updates(page)
    for note in ("Be brief", "Use French"):
        page.get_by_label("Guidance").fill(note)
        page.keyboard.press("Enter")
        expect(page.get_by_label("Guidance")).to_have_value("")
    assert client.status(objective).unused_notes == ["Be brief", "Use French"]


def test_a_decision_is_sent_once_though_the_page_is_slow_to_update(visit, http, client):
    page = visit(http, f"/objectives/{client.submit('Paint the fence')}")
    stall_updates(page)
    sent, pause = posts_of(page), page.get_by_role("button", name="Pause")
    with page.expect_response("**/pause"):
        pause.press("Enter")
    pause.press("Enter")
    page.get_by_label("Guidance").fill("Be brief")
    with page.expect_response("**/steer"):
        page.keyboard.press("Enter")
    assert [url.rsplit("/", 1)[1] for url in sent] == ["pause", "steer"]


def test_a_decision_is_sent_once_though_the_next_update_fails(visit, http, client):
    page = visit(http, f"/objectives/{client.submit('Paint the fence')}")
    page.route(page.url, lambda route: route.abort())
    sent, pause = posts_of(page), page.get_by_role("button", name="Pause")
    expect(page.locator("#outage")).to_be_visible()
    with page.expect_response("**/pause"):
        pause.press("Enter")
    for _ in range(2):  # the update that follows the decision has ended once the next one has
        page.wait_for_event("requestfailed")
    pause.press("Enter")
    page.unroute(page.url)
    page.get_by_role("button", name="Resume").press("Enter")
    expect(page.locator("#state")).to_have_text("queued")
    assert [url.rsplit("/", 1)[1] for url in sent] == ["pause", "resume"]


@pytest.mark.parametrize("keys", ["End", "Control+a"], ids=["after it", "over it"])
def test_what_is_typed_while_a_note_is_on_its_way_stays(visit, http, client, keys):
    objective, on_its_way = client.submit("Paint the fence"), []
    page = visit(http, f"/objectives/{objective}")
    page.route("**/steer", lambda route: on_its_way.append(route))
    field = page.get_by_label("Guidance")
    field.fill("Be brief")
    with page.expect_request("**/steer"):
        field.press("Enter")
    field.press(keys)
    page.keyboard.type("Use Fre")
    on_its_way[0].continue_()
    expect(page.locator("#steering li")).to_contain_text("Be brief")
    page.keyboard.type("nch")
    expect(field).to_have_value("Use French")


def test_the_form_works_again_on_a_page_that_going_back_restored(visit, http, client):
    page = visit(http)
    # A driven Chromium restores no page, so this one is made to stay, and told of its return.
    page.route("**/objectives/*", lambda route: route.fulfill(status=204))
    for objective in ("Paint the fence", "Mow the lawn"):
        page.get_by_label("New objective").fill(objective)
        with page.expect_request("**/objectives/*"):
            page.get_by_label("New objective").press("Control+Enter")
        page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))")
    assert len(client.objectives()) == 2


def test_deleting_leads_to_the_list_though_an_update_sees_it_first(visit, http, run, client):
    objective, unanswered, loads = run().id, [], []
    page = visit(http, f"/objectives/{objective}")
    page.route("**/api/objectives/*", lambda route: unanswered.append(route))
    page.on("request", lambda sent: sent.is_navigation_request() and loads.append(sent.url))
    with page.expect_request("**/api/objectives/*"):
        page.get_by_role("button", name="Delete").click()
    with page.expect_response(lambda response: response.status == 404):
        client.delete(objective)
    page.wait_for_timeout(500)  # for a reload that must not come
    unanswered[0].fulfill(status=204)
    expect(page.locator("#empty")).to_be_visible()
    assert loads == [page.url]


def test_a_double_click_sends_one_note_and_finds_no_fault(visit, http, client):
    page = visit(http, f"/objectives/{client.submit('Paint the fence')}")
    stall_updates(page)
    page.get_by_label("Guidance").fill("Be brief")
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_label("Guidance")).to_have_value("")
    second_half_of_a_double_click(page)
    assert page.locator(".problem").count() == 0


def test_no_button_is_shown_before_the_script_that_handles_it(visit, http, client):
    page, scripts = visit(http, f"/objectives/{client.submit('Paint the fence')}"), []
    page.route("**/forms.js", lambda route: scripts.append(route))
    with page.expect_request("**/forms.js"):
        page.reload(wait_until="commit")
    page.evaluate("requestAnimationFrame(() => (window.isShown = true))")
    page.wait_for_timeout(500)  # for a frame that must not come
    assert not page.evaluate("window.isShown")
    scripts[0].continue_()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#state")).to_have_text("cancelled")


def test_the_task_that_was_asked_for_last_is_shown(visit, http, run, script):
    script.plan = plan("Alpha", "Bravo")
    page, slow = visit(http, f"/objectives/{run().id}"), []
    page.route("**/task?name=t1", lambda route: slow.append(route))
    with page.expect_request("**/task?name=t1"):
        page.locator("#task-list button", has_text="Alpha").click()
    page.locator("#task-list button", has_text="Bravo").click()
    expect(page.locator("#sheet")).to_contain_text("Did: Bravo")
    stall_updates(page)
    with page.expect_request_finished(lambda request: request.url.endswith("t1")):
        slow[0].continue_()
    page.wait_for_timeout(500)  # for a change that must not come
    assert "Did: Bravo" in page.locator("#sheet").text_content()


def test_closing_a_task_leaves_the_focus_where_the_user_has_put_it(visit, http, run):
    page = visit(http, f"/objectives/{run().id}")
    page.locator("#task-t1 button").click()
    expect(page.locator("#sheet")).to_be_visible()
    page.locator("#sheet").evaluate(
        """sheet => new Promise(closed => {
            sheet.addEventListener("close", () => closed());
            sheet.close();
            document.querySelector("[name=question]").focus();
        })"""
    )
    expect(page.get_by_label("Follow-up question")).to_be_focused()
