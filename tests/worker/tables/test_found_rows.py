"""A table finds its own rows: it follows lists and searches on until it finds nothing new."""

import csv
import io
import random
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import taskmill
from support import directory
from support.directory import DESIGN, OBJECTIVE, Directory, is_for_a_row, is_organic
from support.script import answer, call, cite, judging, plan, results_in, table_task, task, unmet
from support.server import Fail
from support.table import reporting
from support.web import HTML
from taskmill.store.rows import Row, Subject
from taskmill.tables.rows import TableRow, without_duplicates
from taskmill_planner.table import discovery

MILLS = 12
ORGANIC = [f"Mill {n}" for n in range(1, MILLS + 1) if is_organic(n)]


@pytest.fixture
def web(mills):
    return mills


def named(result, state):
    return [row.source for row in result.table.rows if row.state == state]


def searched(web):
    return [visit.query["q"] for visit in web.visits if "q" in visit.query]


def test_it_follows_next_pages_and_searches_until_nothing_is_new(run, script, web):
    script.searches = (
        {"searches": ["guild of mills"]},
        {"searches": ["more"]},
        {"searches": ["x"]},
    )
    result = run(OBJECTIVE, web=True)
    assert (result.state, named(result, "done")) == ("done", ORGANIC)
    assert [row.cells["price"].value for row in result.table.rows[:3]] == [101, 102, 103]
    assert ("more" in searched(web), "x" in searched(web)) == (True, False)
    assert dict(result.table.search) == {"searches": 3, "pages": 4, "complete": True}
    assert "Searches made to find its rows: 3. Pages read whole: 4." in result.report
    assert "until it found nothing new" in result.report


def test_one_thing_under_two_names_is_one_row(run, client, web):
    result = run(OBJECTIVE, web=True)
    assert [(r.source, r.other_names) for r in result.table.rows if r.other_names] == [
        ("Mill 3", ["Old Wheel"])
    ]
    assert result.table.counts == client.status(result.id).table.counts
    assert (result.table.counts.rows, result.usage.iterations) == (MILLS, MILLS + 1)


def test_a_name_that_no_source_gives_makes_no_row_and_merges_none(run, script, web):
    script.listing = lambda asked: (
        (said := directory.listing(asked)) | {"items": [*said["items"], {"name": "Mill 99"}]}
    )

    def boasting(asked):
        if "alone: Mill 1 " not in asked.text:
            return (directory.looking_up if is_for_a_row(asked) else reporting)(asked)
        said = directory.looking_up(asked).calls[0][1]["answer"]
        return answer(f"{said}\nits names: Mill 2 {cite(asked, 'charges')}")

    script.task = boasting
    assert named(run(OBJECTIVE, web=True), "done") == ORGANIC


def test_a_condition_excludes_a_row_with_its_quote_and_no_further_cell(run, client, web):
    result = run(OBJECTIVE, web=True)
    quotes = {c.n: c.quote for c in result.citations}
    four, five = result.table.rows[3:5]
    assert (four.state, list(four.cells), five.state) == ("excluded", ["qualifies"], "excluded")
    assert [quotes[n] for n in four.cells["qualifies"].citations] == ["It is not organic."]
    assert "No source says" in five.reason
    assert "condition: 8. Excluded because they don't: 3. Excluded because no source says: 1." in (
        result.report
    )
    lines = csv.DictReader(io.StringIO(client.file(result.id, "table.csv").decode("utf-8-sig")))
    assert [line["row_state"] for line in lines] == ["done"] * 8 + ["excluded"] * 4
    book = openpyxl.load_workbook(io.BytesIO(client.file(result.id, "table.xlsx")))
    assert [cell.value for cell in book["Table"]["A"]][1:] == ORGANIC
    assert book["Excluded"].max_row == 1 + 4


def test_a_no_that_fails_its_check_excludes_nothing(run, script, web):
    script.judge = judging(unsupported="Answer: No")
    result = run(OBJECTIVE, web=True)
    assert "meet its condition: 8." in result.report and "is unverified: 3." in result.report
    row = result.table.rows[3]
    assert (row.state, [cell.state for cell in row.cells.values()]) == ("done", ["unverified"] * 2)


def test_a_column_with_the_web_and_no_documents_finds_its_rows(run, model, web):
    result = run(OBJECTIVE, web=True, column="price:number=What does it charge?")
    assert (result.state, named(result, "done"), model.calls("plan")) == ("done", ORGANIC, [])
    assert result.table.columns[1].question == "What does it charge?"


def test_without_the_web_it_has_nowhere_to_get_rows(client):
    with pytest.raises(taskmill.UsageError, match=r"nowhere .* --docs.* --web"):
        client.submit(OBJECTIVE, web=False, column="price=What?")


def test_a_search_that_is_cut_short_is_partial_and_resume_goes_further(
    run, client, script, web, start_worker
):
    script.before = lambda asked: Fail(400, "No.") if "Mill 6." in asked.text else None
    short = run(OBJECTIVE, web=True)
    assert (short.state, short.stop_reason, short.table.counts.rows) == ("partial", "incomplete", 5)
    assert "cut short, so rows may be missing" in short.report
    script.before = lambda asked: None
    start_worker()
    whole = client.result(client.resume(short.id).id, wait=True)
    assert (whole.state, named(whole, "done")) == ("done", ORGANIC)
    assert whole.usage.iterations == MILLS + 1


def test_the_search_leaves_most_of_the_budget_to_the_rows(run, script, web):
    script.searches = lambda asked: {"searches": [f"directory {random.random()}"]}
    big = Directory(2000, a_page=40)
    try:
        result = run(f"{OBJECTIVE} See {big.url}/list/1", web=True, max_tokens=40_000)
    finally:
        big.close()
    assert (result.state, result.table.search.complete) == ("partial", False)
    assert result.table.counts.done > 0


def test_the_things_that_an_earlier_task_found_become_rows_with_their_links(run, script, web):
    def agent(asked):
        if is_for_a_row(asked) or "(rows)" in asked.text:
            return (directory.looking_up if is_for_a_row(asked) else reporting)(asked)
        if not results_in(asked):
            return call("Fetch", url=f"{web.url}/list/1")
        return f"It lists Mill 1. {cite(asked, 'Mill 1')} It lists Mill 2. {cite(asked, 'Mill 2')}"

    look = task("Name two mills") | {"search": ""}
    script.plan = plan(look, table_task("Price them", after=[1]), evidence=True)
    script.design, script.task = DESIGN | {"searches": []}, agent
    result = run(f"Price two mills from {web.url}/list/1", web=True)
    assert named(result, "done") == ["Mill 1", "Mill 2"]
    assert "/list/6" not in web.targets


def test_a_rerun_reads_the_web_again_and_keeps_the_design(web, run, client, model, redis):
    first = run(OBJECTIVE, web=True)
    redis.delete(*redis.keys("*:web:cache:*"))
    web.add("/mills/2", "Mill 2", "Mill 2 charges 77 euros a tonne.", "It is organic.")
    again = client.rerun(first.id)
    assert [(c.source, c.old, c.new) for c in again.changes.changed] == [("Mill 2", 102, 77)]
    assert (len(model.calls("design")), again.changes.removed) == (1, [])
    redis.delete(*redis.keys("*:web:cache:*"))
    web.routes["/list/11"] = (503, b"", HTML)
    assert client.rerun(again.id).changes.not_compared == ["Mill 11", "Mill 12"]


def test_a_plan_under_review_shows_the_tables_searches_and_makes_none(client, web, start_worker):
    start_worker()
    waiting = client.result(client.submit(OBJECTIVE, review_plan=True), wait=True)
    shown = waiting.pending[0].arguments
    assert (shown["tasks"][0]["queries"], web.visits) == (["directory of mills"], [])
    assert [column["name"] for column in shown["columns"]] == ["qualifies", "price"]


@given(st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=3), min_size=1, max_size=8))
def test_no_two_rows_share_a_name_and_no_name_is_lost(said):
    rows = [
        TableRow(n + 1, Subject(source="abcdefgh"[n]), Row(names=tuple(dict.fromkeys(names))))
        for n, names in enumerate(said)
    ]
    kept = [{r.subject.source, *r.row.names} for r in without_duplicates(rows)]
    assert sum(map(len, kept)) == len(set().union(*kept))
    assert set().union(*kept) == {n for r in rows for n in (r.subject.source, *r.row.names)}


def test_a_next_page_that_is_down_leaves_it_incomplete_whatever_the_review_says(
    run, client, script, web, start_worker
):
    page, web.routes["/list/6"] = web.routes["/list/6"], (503, b"", HTML)
    script.review = (unmet(),)
    short = run(OBJECTIVE, web=True)
    assert (short.table.search.complete, "taskmill resume" in short.reason) == (False, True)
    web.routes["/list/6"] = page
    start_worker()
    assert named(client.result(client.resume(short.id).id, wait=True), "done") == ORGANIC


def test_a_thing_whose_own_page_is_gone_is_filled_in_from_a_search(run, web):
    def search(visit, other):
        if "Mill 1 " not in visit.query["q"]:
            return usual(visit, other)
        said = "Mill 1 charges 101 euros a tonne. It is organic."
        return 200, {"results": [{"url": f"{web.url}/news", "title": "Mill 1", "content": said}]}

    usual, web.routes["/search"] = web.routes["/search"], search
    web.routes["/mills/1"] = web.routes["/mills/2"] = (404, b"", HTML)
    first, second, *_ = run(OBJECTIVE, web=True).table.rows
    assert (first.state, first.cells["price"].value) == ("done", 101)
    assert (second.state, "/mills/2 can't be read" in second.reason) == ("failed", True)


def test_after_a_sample_and_a_search_at_its_limit_each_resume_goes_further(
    run, client, web, start_worker, monkeypatch
):
    monkeypatch.setattr(discovery, "MOST_PAGES", 1)
    result = run(OBJECTIVE, web=True, column="price:number=What price?", sample=3)
    start_worker()
    for _ in range(3):
        result = client.result(client.resume(result.id).id, wait=True)
    assert (result.state, named(result, "done")) == ("done", ORGANIC)


@pytest.mark.parametrize("columns", [[], [{"name": "Price", "question": "How much?"}]])
def test_a_later_task_adds_rows_to_a_table_and_loses_none(run, script, model, web, columns):
    first, more = DESIGN | {"searches": ["guild"]}, DESIGN | {"columns": columns, "condition": ""}
    script.design, script.searches = (first, more), {"searches": []}
    script.review = ({"met": [], "tasks": [table_task("Look in the directory too")]},)
    result = run(OBJECTIVE, web=True)
    assert (len(result.tables), sorted(named(result, "done"))) == (1, sorted(ORGANIC))
    assert (result.table.counts.rows, result.table.counts.done) == (MILLS, len(ORGANIC))
    assert [column.name for column in result.table.columns] == ["qualifies", "price"]
    assert sum(map(is_for_a_row, model.calls("task"))) == 3 + MILLS


def test_in_documents_every_file_is_read_whole(run, script, web):
    Path("d").mkdir()
    for name, first in (("a", 1), ("b", 31)):
        parts = [
            f"# Entry\n\nMill {n} grinds.{' It is old.' * 40}" for n in range(first, first + 30)
        ]
        Path(f"d/{name}.md").write_text("\n\n".join(parts))
    script.task = answer("qualifies:")
    result = run(f"{OBJECTIVE} Include Mill 77.", docs="d")
    assert (result.table.counts.rows, result.table.search.pages, web.visits) == (61, 2, [])


def test_a_rerun_that_adds_documents_turns_the_default_web_off(web, client, docs):
    first = taskmill.run(OBJECTIVE, client=client)
    assert first.table.counts.done
    web.visits.clear()
    client.rerun(first.id, docs=docs)
    assert web.visits == []


@pytest.mark.parametrize(
    ("one", "other", "are_equal"),
    [("A.B. Mills", "ab mills", True), ("Mill 1.1", "Mill 11", False), ("X 2-3", "X 23", False)],
)
def test_names_are_equal_apart_from_their_spelling_but_not_their_numbers(one, other, are_equal):
    assert (discovery.name_key(one) == discovery.name_key(other)) == are_equal
