"""A table is a task: any round may propose one, and the review follows it."""

import re
from pathlib import Path

import pytest

import taskmill
from support.script import (
    all_met,
    answer,
    call,
    cite,
    design,
    plan,
    results_in,
    table_task,
    title_of,
    unmet,
)
from support.server import Fail
from support.table import columns_in, copying, reporting

PRICED = {"input_price": 1, "output_price": 1}
TOP = "SELECT source FROM results ORDER BY fee DESC LIMIT 2"


@pytest.fixture(autouse=True)
def _scripted(script):
    script.row, script.task = copying, reporting


def then(title, **fields):
    """A review that asks for one more table."""
    return {"met": [], "tasks": [table_task(title, **fields)]}


def fees(table):
    return [row.cells["fee"].value if row.cells else row.state for row in table.rows]


def test_the_review_follows_the_users_table_with_a_further_task(run, script, model, many):
    def agent(asked):
        if title_of(asked) != "Look into the dearest":
            return reporting(asked)
        if not results_in(asked):
            return call("SQL", query=TOP)
        return f"The fee is 29 {cite(asked, 'The fee is 29')}."

    script.review = (unmet("Look into the dearest"),)
    script.task = agent
    result = run("List the fees, then look into the dearest", **many)
    assert [(t.id, t.state, t.table) for t in result.tasks] == [
        ("t1", "done", "results"),
        ("t2", "done", None),
    ]
    assert (result.state, result.usage.iterations, model.calls("plan")) == ("done", 31, [])
    assert "The fee is 29" in model.calls("task")[-1].text
    assert [row.task for row in result.table.rows[:2]] == ["t1.1", "t1.2"]


def test_a_full_table_is_not_done_if_the_objective_is_unmet(run, script, many):
    script.review = {"met": [], "unmet": [{"criterion": 1, "missing": "The owner"}], "tasks": []}
    result = run("List the fees and their owner", **many)
    assert (result.state, result.table.counts.done) == ("partial", 30)
    assert "## Not established\n\n- The owner" in result.report


@pytest.mark.parametrize(("settings", "tokens"), [(PRICED, 6_500_000), ({}, 500_000)])
def test_a_proposed_table_has_all_its_rows_and_the_dollars_never_grow(
    run, script, settings, tokens
):
    Path("d").mkdir()
    for number in range(60):
        Path(f"d/{number:02}.txt").write_text(f"The fee is {number}.")
    script.plan, script.design = plan(table_task("List the fees")), design("fee:number")
    result = run("What fee does each have?", docs="d", settings=settings)
    assert (result.state, fees(result.table)) == ("done", list(range(60)))
    assert (result.budget.max_tokens, result.budget.max_cost) == (tokens, 1 if settings else None)


def test_a_second_table_takes_the_selected_rows_of_the_first(run, client, script, many):
    Path("m/29.txt").write_text("The fee is 29. The law is Scots.")
    script.review = (then("Which law do the dearest have?", after=["t1"]),)
    script.design = design("law", name="dearest", rows="query", query=TOP)
    result = run("List the fees, and the law of the two dearest", **many)
    first, second = result.tables
    assert (result.state, result.table, second.name, second.task) == (
        "done",
        first,
        "dearest",
        "t2",
    )
    assert [(r.source, r.cells["law"].value) for r in second.rows] == [
        ("m/29.txt", "Scots"),
        ("m/28.txt", None),
    ]
    assert result.files == ["report.md", "table.csv", "table.xlsx", "dearest.csv", "dearest.xlsx"]
    assert b"The law is Scots." in client.file(result.id, "dearest.csv")


def test_the_review_may_choose_the_main_table(run, client, script, many):
    script.review = (then("The dearest"), lambda asked: all_met(asked) | {"main_table": "dearest"})
    script.design = design("law", name="dearest", rows="query", query=TOP)
    result = run(**many)
    assert (result.table.name, "results.csv" in result.files) == ("dearest", True)
    assert len(client.file(result.id, "table.csv").splitlines()) == 1 + 2


def test_a_table_of_the_same_name_adds_a_column_and_pays_for_that_alone(run, script, model, many):
    script.review = (then("Add the law"),)
    script.design = design("law")
    (table,) = run(**many).tables
    assert (table.task, fees(table)) == ("t2", list(range(30)))
    assert [columns_in(asked) for asked in model.calls("row")[30:]] == [["law"]] * 30


def test_a_query_on_the_users_own_data_gives_a_list(run, script):
    Path("firms.csv").write_text("name,staff\nAsh,4\nBirch,40\nCedar,400\n")
    script.plan = plan(table_task("Look up the large firms"))
    script.design = design("size", rows="query", query="SELECT * FROM firms WHERE staff > 10")
    script.task = lambda asked: (
        f"size: {re.findall('name: (Birch|Cedar)', asked.text)[-1]} [1]"
        if "Fill in one row" in asked.text
        else reporting(asked)
    )
    rows = run(docs="firms.csv").table.rows
    assert [(row.input, row.cells["size"].value) for row in rows] == [
        ({"name": "Birch", "staff": 40}, "Birch"),
        ({"name": "Cedar", "staff": 400}, "Cedar"),
    ]


def test_a_design_whose_query_fails_is_made_once_more(run, script, model, many):
    script.review = (then("The dearest"),)
    script.design = tuple(
        design("law", name="dearest", rows="query", query=query) for query in ("SELECT nope", TOP)
    )
    assert run(**many).tables[1].counts.done == 2
    assert "SELECT nope" in model.calls("design")[1].text


def test_a_later_task_reads_the_files_of_a_large_table_without_embedding_them(run, script, model):
    Path("d").mkdir()
    for number in range(55):
        Path(f"d/{number:02}.txt").write_text(f"The fee is {number}. Clause {number} is odd.")

    def agent(asked):
        if title_of(asked) != "Read the last":
            return reporting(asked)
        if not results_in(asked):
            return call("ReadFile", name="54.txt")
        return f"Clause 54 is odd {cite(asked, 'Clause 54')}."

    script.review, script.task = (unmet("Read the last"),), agent
    script.screen = {"keep": [1]}
    result = run(docs="d", column="fee:number=Fee?", settings={"embedding_model": "openai:letters"})
    assert result.tasks[1].result == "Clause 54 is odd."
    assert not [text for text in map(str, model.embedded) if "Clause" in text]


def test_failed_rows_make_it_partial_and_resume_tries_them_alone(
    run, client, script, model, start_worker
):
    Path("d").mkdir()
    for number in range(20):
        Path(f"d/{number:02}.txt").write_text(f"The fee is {number}.")
    script.row = lambda asked: copying(asked) if "is 7." in asked.text else Fail(400, "No.")
    short = run(docs="d", column="fee:number=What fee?")
    assert (short.state, short.stop_reason) == ("partial", "incomplete")
    assert short.reason == f"19 rows failed. Try again with: taskmill resume {short.id}"
    script.row = copying
    model.asked.clear()
    start_worker()
    whole = client.result(client.resume(short.id).id, wait=True)
    assert (whole.state, fees(whole.table)) == ("done", list(range(20)))
    assert (len(model.calls("row")), whole.usage.iterations, len(whole.tasks)) == (19, 20, 1)


def test_it_pauses_early_if_no_reply_can_be_read_and_names_the_model(
    run, client, script, model, start_worker
):
    Path("d").mkdir()
    for number in range(200):
        Path(f"d/{number:03}.txt").write_text(f"The fee is {number}.")
    script.row = "Lovely weather."
    paused = run(docs="d", column="fee:number=What fee?", model="chatty")
    assert (paused.state, len(model.calls("row")) <= 2 * 14) == ("paused", True)
    assert "in a row failed" in paused.reason and "chatty" in paused.reason
    script.row = copying
    start_worker()
    whole = client.result(client.resume(paused.id).id, wait=True)
    assert (whole.state, fees(whole.table)) == ("done", list(range(200)))


def test_if_every_row_fails_so_does_the_objective_until_it_is_resumed(
    run, client, script, start_worker
):
    Path("a.txt").write_text("The fee is 1.")
    script.row = (Fail(400, "No."),)
    failed = run(docs="a.txt", column="fee:number=What fee?")
    assert (failed.state, "Every row failed" in failed.reason) == ("failed", True)
    script.row = copying
    start_worker()
    assert client.result(client.resume(failed.id).id, wait=True).state == "done"


def test_a_table_of_mostly_unreadable_files_is_not_done(run):
    Path("d").mkdir()
    for name in ("Notes: May.xyz", "Notes: June.xyz"):
        Path("d", name).write_bytes(b"\0\1\2")
    Path("d/a.txt").write_text("The fee is 1.")
    result = run(docs="d", column="fee:number=What fee?")
    assert [row.source for row in result.table.rows] == [
        "d/Notes: June.xyz",
        "d/Notes: May.xyz",
        "d/a.txt",
    ]
    assert (result.state, result.stop_reason) == ("partial", "incomplete")


def test_a_rerun_keeps_the_sample_and_the_notes(run, client, many):
    sample = run(**many, sample=3)
    client.steer(sample.id, "Fees are in euros.")
    again = client.rerun(sample.id)
    assert (again.stop_reason, again.table.counts.done, again.notes) == (
        "sample",
        3,
        ["Fees are in euros."],
    )


def test_two_indexes_with_a_file_of_the_same_name_show_both(run, client, script):
    for index, fee in (("north", 1), ("south", 2)):
        Path("contracts").mkdir(exist_ok=True)
        Path("contracts/acme.md").write_text(f"The fee is {fee}.")
        client.add_index(index, "contracts", description=index)
    both = {"index": ["north", "south"]}
    first = run(column="fee:number=What fee?", **both)
    assert {row.source: row.cells["fee"].value for row in first.table.rows} == {
        "north:contracts/acme.md": 1,
        "south:contracts/acme.md": 2,
    }
    Path("contracts/acme.md").write_text("The fee is 3.")
    client.add_index("north", "contracts")
    (change,) = client.rerun(first.id).changes.changed
    assert (change.source, change.old, change.new) == ("north:contracts/acme.md", 1, 3)

    seen = []
    script.task = (
        call("Find", text="fee"),
        call("ReadFile", name="acme.md"),
        lambda asked: seen.extend(results_in(asked)) or answer("Two.", found=False),
    )
    run(**both)
    assert "2 of the 2 files" in seen[0]
    assert "north:contracts/acme.md, south:contracts/acme.md" in seen[1]


def test_a_bad_each_names_its_field(client):
    with pytest.raises(taskmill.UsageError, match="record or row") as refused:
        client.submit("Go", each=["file"])
    assert refused.value.option == "each"


def test_work_that_rested_on_failed_rows_is_done_again(run, client, script, many, start_worker):
    script.row = lambda asked: Fail(400, "No.") if "is 29." in asked.text else copying(asked)
    script.review = (then("The dearest"),)
    script.design = design("law", name="dearest", rows="query", query=TOP)
    short = run(**many)
    script.row = copying
    start_worker()
    whole = client.result(client.resume(short.id).id, wait=True)
    dearest = [[row.source for row in result.tables[1].rows] for result in (short, whole)]
    assert dearest == [["m/28.txt", "m/27.txt"], ["m/29.txt", "m/28.txt"]]
    assert (whole.state, len(whole.tables)) == ("done", 2)


def test_a_rerun_compares_the_same_table_whichever_was_the_main_one(run, client, script, many):
    script.review = (then("The dearest"), lambda asked: all_met(asked) | {"main_table": "dearest"})
    script.design = design("law", name="dearest", rows="query", query=TOP)
    changes = client.rerun(run(**many).id).changes
    assert changes.added + changes.removed + changes.changed == []


def test_the_planners_tables_stay_within_the_default_limits(run, client, script, model):
    Path("a.txt").write_text("The fee is 1.")
    script.plan, script.design = plan(table_task("List the fees")), design("fee:number")
    assert client.rerun(run(docs="a.txt").id).budget.max_tokens == 500_000

    def always_more(asked):
        Path("n").write_text(column := f"c{len(model.asked)}")
        return then(f"Add {column} from page {len(model.asked)}")

    script.review = always_more
    script.design = lambda asked: design(Path("n").read_text() if Path("n").exists() else "fee")
    endless = run(docs="a.txt")
    assert (endless.stop_reason, len(endless.tasks) <= 26) == ("max_iterations", True)
