"""An objective can build on earlier ones, and asks or assumes what only the user knows."""

from pathlib import Path

import pytest

import taskmill
from support.script import answer, call, cite, design, plan, results_in, table_task, task
from support.table import copying, reporting

NEAREST = "Which mill is nearest to our kitchen?"
DOUBT = {"question": "Where is your kitchen?", "assumption": "The kitchen is in *Leeds*."}


def test_without_clarify_the_report_opens_with_the_assumption(run, script, model):
    script.plan = plan("Find the nearest") | DOUBT
    result = run(NEAREST)
    assert (result.state, result.assumption) == ("done", DOUBT["assumption"])
    assert result.report.startswith("Assumption: The kitchen is in \\*Leeds\\*.\n\n")
    assert DOUBT["assumption"] in model.calls("task")[0].text


@pytest.fixture
def asking(client, script, start_worker):
    script.plan = plan("Find the nearest") | DOUBT
    start_worker()
    return client.result(client.submit(NEAREST, web=False, clarify=True), wait=True)


def test_with_clarify_it_waits_with_one_question_and_plans_on_the_answer(client, model, asking):
    (request,) = asking.pending
    assert (asking.state, request.kind, request.reason) == (
        "waiting",
        "question",
        DOUBT["question"],
    )
    result = client.result(client.answer(asking.id, "In York.").id, wait=True)
    assert (result.state, result.assumption, "Assumption" in result.report) == ("done", None, False)
    for asked in (model.calls("plan")[-1], model.calls("task")[0]):
        assert ("In York." in asked.text, "Leeds" in asked.text) == (True, False)
    again = client.rerun(result.id)
    assert (again.state, "In York." in model.calls("task")[-1].text) == ("done", True)


def test_approving_a_question_lets_the_assumption_stand(client, model, asking):
    result = client.result(client.approve(asking.id).id, wait=True)
    assert (result.report.startswith("Assumption"), len(model.calls("plan"))) == (True, 1)
    with pytest.raises(taskmill.UsageError, match="no question"):
        client.answer(result.id, "York")


def test_the_commands_show_and_answer_a_question(cli, client, asking):
    assert f"taskmill answer {asking.id} TEXT" in cli("status", asking.id).stdout
    cli("answer", asking.id, "In York.")
    assert client.result(asking.id, wait=True).state == "done"


def test_a_clear_objective_asks_nothing(run):
    assert run(clarify=True).state == "done"


def citing(words):
    return lambda asked: f"{words} {cite(asked, words)}."


def test_from_gives_the_findings_with_their_original_quotes(run, client, script, docs):
    script.plan, script.task = plan("What is the toll?"), citing("Its toll is 7 EUR")
    first = run(docs=docs)
    script.plan = plan("Say the toll again")
    second = taskmill.run("And the toll?", from_=first.id[:5], client=client)
    client.delete(first.id)
    third = taskmill.run("Once more?", from_=second.id, client=client)
    for result in (second, third):
        (citation,) = result.citations
        assert (citation.source, citation.verified) == ("notes/tunnel.txt", True)
    assert "Fetch" not in str([made.input for made in client.trace(second.id)])
    for result in (second, third):
        client.delete(result.id)


def test_from_gives_the_pages_though_the_web_is_off(run, script, site):
    def agent(asked):
        if not results_in(asked):
            return call("Fetch", url=f"{site.url}/birch/pricing")
        return citing("Invoices are sent by email")(asked)

    script.plan, script.task = plan(task("Invoices?") | {"search": ""}, evidence=True), agent
    first = run(f"How does {site.url}/birch/pricing invoice?", web=True)
    site.visits.clear()
    script.plan, script.task = plan("Birchvault price", evidence=True), citing("14 USD")
    (citation,) = run("What does it cost?", from_=first.id).citations
    assert (citation.source, site.visits) == (f"{site.url}/birch/pricing", [])


@pytest.fixture
def table(run, script):
    Path("d").mkdir()
    for fee in (1, 2, 3):
        Path(f"d/{fee}.txt").write_text(f"The fee is {fee}. The law is Law{fee}.")
    script.row, script.task = copying, reporting
    return run(docs="d", column="fee:number=What fee?")


def test_from_gives_the_tables_and_their_cells_quotes(run, script, table):
    def agent(asked):
        if not results_in(asked):
            return call("SQL", query=f"SELECT source FROM results_{table.id} WHERE fee = 3")
        return citing("The fee is 3")(asked)

    script.task = agent
    assert run("Which is dearest?", from_=table.id).citations[0].source == "d/3.txt"


def test_a_table_goes_on_with_the_rows_of_an_earlier_objective(run, client, redis, script, table):
    query = f"SELECT source FROM results_{table.id} WHERE fee > 1"
    script.plan = plan(table_task("Their laws"))
    script.design = design("law", rows="query", query=query)
    result = run("Which law do the dear ones have?", from_=table.id)
    assert [row.cells["law"].value for row in result.table.rows] == ["Law2", "Law3"]
    for objective in (table, result):
        client.delete(objective.id)
    assert redis.keys("*:document:*") == []


def test_an_earlier_objective_that_is_deleted_meanwhile_is_named(
    client, script, table, start_worker
):
    script.task = answer("Nothing.", found=False)
    objective_id = client.submit("Which is dearest?", from_=table.id)
    client.delete(table.id)
    start_worker()
    assert f"{table.id} has been deleted" in client.result(objective_id, wait=True).report


def test_from_refuses_what_is_missing_or_unfinished(client):
    with pytest.raises(taskmill.NotFound):
        client.submit("Go", from_="nothing")
    with pytest.raises(taskmill.UsageError, match="Wait until it has ended"):
        client.submit("Go", from_=client.submit("Wait", web=False))
