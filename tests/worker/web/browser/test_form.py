"""A fault in the form is shown beside its field, and nothing else is lost or widened."""

import os
import re
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

import taskmill
from support import files
from support.dashboard import TOKEN, serving
from support.processes import eventually
from support.script import cite, plan
from support.web import HTML, html, paragraphs


@pytest.fixture
def form(visit, http):
    def form(http=http):
        page = visit(http)
        page.get_by_label("New objective").fill("How long is the tunnel?")
        return page

    return form


def refused(page, label, words):
    page.get_by_role("button", name="Submit").click()
    field = page.get_by_label(label, exact=True) if isinstance(label, str) else label
    beside = page.locator(
        f"#{field.and_(page.locator('[aria-invalid]')).get_attribute('aria-describedby')}"
    )
    expect(beside).to_contain_text(words)
    expect(beside).to_be_in_viewport()
    expect(beside).not_to_contain_text("--")
    expect(field).to_be_focused()
    expect(page.get_by_label("New objective")).to_have_value("How long is the tunnel?")


def test_a_bad_value_in_a_folded_field(form, client):
    page = form()
    for label, value, words in [
        ("Tasks", "0", "1"),
        ("Dollars", "1,000", "“Dollars” takes an amount"),
        ("Tokens", "lots", "“Tokens” takes a whole number"),
        ("Time", "soon", "“Time”"),
        ("Dollars", "2", "“Dollars” can't be kept"),
        ("Sample", "3", "Add “Rows” or “Columns”"),
        ("Columns", "no equals sign", "NAME[:TYPE]=QUESTION"),
        ("Notify", "nobody", "no target"),
        ("Public URLs", "/srv/files", "never a path"),
    ]:
        fold = "all => all.forEach(details => details.open = {})"
        page.locator("details").evaluate_all(fold.format("true"))
        page.get_by_label(label, exact=True).fill(value)
        page.locator("details").evaluate_all(fold.format("false"))
        refused(page, label, words)
        page.get_by_label(label, exact=True).fill("")
    assert client.objectives() == []


def test_unreadable_uploads_are_named_before_anything_is_queued(form, client, docs):
    Path("locked.pdf").write_bytes(files.pdf("x", password="x"))
    Path("torn.docx").write_bytes(b"PK nonsense")
    Path("plan.dwg").write_bytes(b"x")
    page = form()
    chosen = ["locked.pdf", "torn.docx", "plan.dwg", "notes/tunnel.txt"]
    page.get_by_label("Documents", exact=True).set_input_files([Path(n).resolve() for n in chosen])
    refused(page, "Documents", "password")
    said = page.locator(".problem").text_content()
    assert [Path(name).name in said for name in chosen] == [True, True, True, False]
    assert client.objectives() == []
    page.get_by_label("Go on without files").check()
    Path("empty.txt").touch()
    page.get_by_label("Documents", exact=True).set_input_files(Path("empty.txt").resolve())
    refused(page, "Documents", "empty.txt: it is empty")
    page.get_by_label("Documents", exact=True).set_input_files([Path(n).resolve() for n in chosen])
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#unread")).to_contain_text("plan.dwg")


def test_limits_are_read_as_they_were_meant(form, client, monkeypatch):
    monkeypatch.setenv("TASKMILL_INPUT_PRICE", "1")
    monkeypatch.setenv("TASKMILL_OUTPUT_PRICE", "1")
    with serving(taskmill.Client()) as http:
        page = form(http)
        page.get_by_text("Sources, approvals and budget").click()
        for label, typed in {"Dollars": "0,50", "Tokens": "10k", "Tasks": "1.000"}.items():
            page.get_by_label(label, exact=True).press_sequentially(typed)
        page.get_by_role("button", name="Submit").click()
        expect(page.locator("#state")).to_have_text("queued")
    budget = client.status(client.objectives()[0].id).budget
    assert (budget.max_cost, budget.max_tokens, budget.max_iterations) == (0.5, 10_000, 1000)


def test_damaged_pictures_and_empty_files_are_named_in_words(form, docs, start_worker):
    Image.effect_noise((200, 200), 50).save("cut.png")
    Path("cut.png").write_bytes(Path("cut.png").read_bytes()[:2000])
    Path("torn.png").write_bytes(b"no picture")
    Path("empty.txt").touch()
    Path("blank.md").write_text(" \n")
    chosen = ["cut.png", "torn.png", "empty.txt", "blank.md", "notes/tunnel.txt"]
    page = form()
    page.get_by_label("Documents", exact=True).set_input_files([Path(n).resolve() for n in chosen])
    refused(page, "Documents", "torn.png: it is damaged, or isn't PNG;")
    expect(page.locator(".problem")).to_contain_text("cut.png: it is damaged, or isn't PNG.")
    page.get_by_label("Go on without files").check()
    page.get_by_role("button", name="Submit").click()
    start_worker()
    for said in ("empty.txt: it is empty", "blank.md: it holds no text", "torn.png: it is damaged"):
        expect(page.locator("#report")).to_contain_text(said)


def test_a_misspelt_tool_of_the_users_own_is_refused_at_once(form, client, cli, monkeypatch):
    Path("mine.py").write_text("def send(to: str): ...\n")
    monkeypatch.setenv("TASKMILL_TOOLS", "mine:send")
    cli.start("worker")
    eventually(client.workers)
    with serving(taskmill.Client()) as http:
        page = form(http)
        page.get_by_text("Sources, approvals and budget").click()
        page.get_by_label("Ask before these tools").fill("sned")
        refused(page, "Ask before these tools", re.compile("no tool sned to approve.*send"))
        assert client.objectives() == []
        assert http.post(
            "/api/objectives", json={"objective": "Go", "web": False, "approve": "Send"}
        ).is_success


def test_a_draft_outlasts_signing_in_again_with_the_whole_link(form, http, docs):
    page = form()
    page.get_by_text("Sources, approvals and budget").click()
    page.get_by_label("The web").select_option("Off")
    page.get_by_label("Let me review the plan").check()
    page.get_by_label("Documents", exact=True).set_input_files(Path("notes/tunnel.txt").resolve())
    page.context.clear_cookies()  # as a restart does, with its new token
    expect(page.locator("#outage")).to_contain_text("signed out")
    page.reload()
    page.get_by_label("Token").fill(f" {http.base_url}/?token={TOKEN} ")
    page.keyboard.press("Enter")
    expect(page.get_by_label("New objective")).to_have_value("How long is the tunnel?")
    expect(page.get_by_label("The web")).to_have_value("false")
    expect(page.get_by_label("Let me review the plan")).to_be_checked()
    expect(page.locator(".problem")).to_contain_text("Choose them again")
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#state")).to_have_text("queued")
    page.get_by_role("link", name="Objectives").click()
    expect(page.get_by_label("New objective")).to_have_value("")


def test_a_file_that_changed_after_it_was_chosen(form, docs):
    page, path = form(), Path("notes/tunnel.txt").resolve()
    page.get_by_label("Documents", exact=True).set_input_files(path)
    # Chromium notes the file's date in the background. Once it has read the file, it has done so.
    page.get_by_label("Documents", exact=True).evaluate("field => field.files[0].text()")
    path.write_text("The Vell Tunnel is 5 km long.")
    os.utime(path, (0, 0))
    refused(page, "Documents", "tunnel.txt has been changed")
    page.get_by_label("Documents", exact=True).set_input_files(path)
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#state")).to_have_text("queued")


def test_an_index_that_was_removed_does_not_turn_the_web_on(form, client, docs):
    client.add_index("notes", docs, description="Our notes")
    page = form()
    page.get_by_text("Sources, approvals and budget").click()
    page.get_by_label("Our notes").check()
    client.remove_index("notes")
    other = client.submit("Something else", web=False)
    expect(page.locator("#objectives")).to_contain_text("Something else")
    refused(page, page.get_by_label("Our notes"), "no index 'notes'")
    assert [found.id for found in client.objectives()] == [other]


@pytest.fixture
def page_on_the_web(server, monkeypatch):
    monkeypatch.setenv("TASKMILL_ALLOW_PRIVATE_URLS", "true")
    body = html("Tunnels", paragraphs("The Vell Tunnel is 4 km long."))
    server.routes["/tunnel"] = (200, body, HTML)
    return f"{server.url}/tunnel"


def test_a_url_is_submitted_and_cited(page_on_the_web, form, script, start_worker):
    script.plan = plan("How long is the Vell Tunnel?", evidence=True)
    script.task = lambda asked: f"It is 4 km long {cite(asked, '4 km')}."
    start_worker()
    page = form()
    page.get_by_text("Sources, approvals and budget").click()
    page.get_by_label("Public URLs").fill(f"{page_on_the_web}-gone")
    refused(page, "Public URLs", "404")
    page.get_by_label("Public URLs").fill(page_on_the_web)
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#sources")).to_contain_text(page_on_the_web)
