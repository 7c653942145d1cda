"""A person confirms or corrects a cell, and all that reads the table goes by that."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import taskmill
from support.dashboard import serving
from support.script import answer, call, cite, results_in
from taskmill.tables.corrections import typed_value
from taskmill_planner.types import Column


def column(kind):
    return Column(name="x", type=kind, question="?")


@pytest.mark.parametrize(
    ("kind", "written", "typed"),
    [
        ("number", "1,234.50", (1234.5, None)),
        ("number", "£2,400", (2400, "GBP")),
        ("number", "0,50", (0.5, None)),
        ("number", "1.125", (1.125, None)),
        ("number", "2 400 GBP a month", (2400, "GBP a month")),
        ("number", "-5", (-5, None)),
        ("number", 1e-7, (1e-7, None)),
        ("number", "Not stated", (None, None)),
        ("bool", "No", (False, None)),
        ("bool", True, (True, None)),
        ("date", date(2026, 3, 5), ("2026-03-05", None)),
        ("date", "2026-03", ("2026-03", None)),
        ("list", "tea; cake", (("tea", "cake"), None)),
        ("list", ["tea; hot"], (("tea; hot",), None)),
        ("low|High", "high", ("High", None)),
        ("met|not stated", "not stated", ("not stated", None)),
        ("text", None, (None, None)),
    ],
)
def test_a_value_is_read_by_its_columns_type(kind, written, typed):
    assert typed_value(column(kind), written, None) == typed


@pytest.mark.parametrize(
    ("kind", "written", "said"),
    [
        ("number", "1,234", "could be 1.234 or 1234"),
        ("number", "1.200", "could be 1.2 or 1200"),
        ("number", "2 million", "in full"),
        ("number", "5 or 6", "a number in digits"),
        ("number", "10k", "a number in digits"),
        ("number", "12 34", "a number in digits"),
        ("number", float("nan"), "a number in digits"),
        ("number", True, "a number in digits"),
        ("date", "03/05/2026", "2026-03-05"),
        ("date", "2026-02-30", "2026-03-05"),
        ("bool", "maybe", "yes or no"),
        ("low|high", "medium", "one of low, high"),
        ("text", ["a"], "a text"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_with_the_form_to_use(kind, written, said):
    with pytest.raises(taskmill.UsageError, match=said):
        typed_value(column(kind), written, None)


@given(st.integers(-(10**18), 10**18) | st.floats(-1e12, 1e12).map(lambda x: round(x, 6)))
def test_any_number_comes_back_as_it_was_given(number):
    assert typed_value(column("number"), number, None) == (number, None)


def test_a_correction_keeps_the_models_value_and_can_be_undone(run, client, deals, cell):
    first = run(**deals)
    before = cell(first.id, "d/a.md", "fee")
    client.correct(first.id, "a.md", "FEE", "1300", note="See the amendment.")
    now = cell(first.id, "d/a.md", "fee")
    assert (now.value, now.unit, now.was, now.state) == (1300, "GBP a month", 1200, "found")
    assert (now.review, now.note) == ("corrected", "See the amendment.")
    client.correct(first.id, "t1.1", "fee", None)
    assert cell(first.id, "d/a.md", "fee").state == "not_stated"
    assert client.undo(first.id, "t1.1", "fee").cell.value == 1300
    client.undo(first.id, "t1.1", "fee")
    assert cell(first.id, "d/a.md", "fee") == before
    assert client.status(first.id).report == first.report
    assert client.confirm(first.id, "d/b.md", "fee").cell.review == "confirmed"
    assert client.status(first.id).corrections_since_report == 0


def test_a_mistake_in_naming_the_cell_says_what_there_is(run, client, deals):
    first = run(**deals)
    for arguments, said in [
        (("z.md", "fee"), "no row 'z.md'"),
        (("t1.9", "fee"), "no row t1.9"),
        (("a.md", "fees"), "It has: law, fee"),
        (("a.md",), "Name a column"),
        (("c.md", "fee"), "no value to confirm"),
    ]:
        with pytest.raises(taskmill.UsageError, match=said):
            client.confirm(first.id, *arguments)
    with pytest.raises(taskmill.UsageError, match="can't be undone"):
        client.undo(first.id, "a.md", "fee")


def querying(sql, then):
    return lambda asked: then(asked) if results_in(asked) else call("SQL", query=sql)


def test_sql_and_later_work_use_it_and_show_that_a_person_set_it(run, client, script, model, deals):
    first = run(**deals)
    client.correct(first.id, "c.md", "fee", "90 GBP a month", note="From the invoice.")

    def said(asked):
        return answer(f"A reviewer set the fee to 90 {cite(asked, 'a reviewer set')}.")

    script.chat = querying("SELECT source, fee, fee_review FROM results WHERE fee < 99", said)
    reply = client.ask(first.id, "Which is cheap?")
    assert "fee: 90 | fee_review: corrected" in results_in(model.calls("chat")[-1])[0]
    assert reply.citations[0].quote.endswith("fee to 90 GBP a month (From the invoice.)")
    assert [claim.verdict for claim in reply.claims] == ["supported"]


def test_a_report_says_that_it_is_outdated_until_it_is_written_again(run, client, model, deals):
    first = run(**deals)
    assert "commonest value is in 2 rows" in first.report
    client.correct(first.id, "b.md", "law", "Scots")
    outdated = client.status(first.id)
    assert outdated.corrections_since_report == 1
    assert outdated.report.startswith("**This report was written before a reviewer changed")
    assert b"written before a reviewer" in client.file(first.id, "report.md")
    client.ask(first.id, "How many are Scots?")
    shown = model.calls("chat")[-1].text
    assert "(rows): 2" not in shown and "A person has corrected the table" in shown
    again = client.ask(first.id, rewrite=True)
    assert again.report.startswith("The commonest value is in 3 rows")
    assert (again.state, again.corrections_since_report) == ("done", 0)
    client.undo(first.id, "b.md", "law")
    assert client.status(again.id).corrections_since_report == 1


def test_two_reviewers_at_once_lose_nothing(run, client, script, many):
    first = run(**many)

    def correct(number):
        taskmill.Client().correct(first.id, f"t1.{number}", "fee", 1000 + number)

    with ThreadPoolExecutor(6) as reviewers:
        list(reviewers.map(correct, range(1, 31)))
    fees = [row.cells["fee"].value for row in client.result(first.id).table.rows]
    assert fees == list(range(1001, 1031))
    seen = client.confirm(first.id, "t1.1", "fee").version
    client.correct(first.id, "t1.1", "fee", 7, note="Mine.", version=seen)
    with pytest.raises(taskmill.UsageError, match=r"Someone else .* now says 7, with the note"):
        client.correct(first.id, "t1.1", "fee", 8, version=seen)


def test_any_series_of_reviews_is_undone_step_by_step(run, client, deals, cell):
    first = run(**deals)

    @settings(max_examples=15, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.sampled_from(["confirm", "undo", None, 5, 1200]), max_size=6))
    def check(steps):
        states = [cell(first.id, "t1.1", "fee")]
        for step in [*steps, *["undo"] * len(steps)]:
            if step == "undo" and len(states) > 1:
                client.undo(first.id, "t1.1", "fee")
                states.pop()
                assert cell(first.id, "t1.1", "fee") == states[-1]
            elif step == "confirm":
                states.append(
                    client.confirm(first.id, "t1.1", "fee") and cell(first.id, "t1.1", "fee")
                )
                assert states[-1].value == states[-2].value
            elif step != "undo":
                client.correct(first.id, "t1.1", "fee", step, unit="GBP a month")
                states.append(cell(first.id, "t1.1", "fee"))
                assert (states[-1].review == "confirmed") == (step == 1200)
        assert client.status(first.id).corrections_since_report == 0

    check()


def test_the_commands_and_the_api_do_the_same(run, client, cli, deals, cell):
    first = run(**deals)
    said = cli("correct", first.id, "a.md", "fee", "-5", "--note", "A refund.")
    assert "fee is -5 GBP a month, corrected from 1200 GBP a month" in said.stdout
    assert f"taskmill ask {first.id} --rewrite" in said.stderr
    assert json.loads(cli("undo", first.id, "t1.1", "fee", "--json").stdout)["version"] == 0
    assert "law is Irish, confirmed" in cli("confirm", first.id, "d/b.md", "law").stdout
    with serving(client) as http:
        url = f"/api/objectives/{first.id}"
        assert [item["source"] for item in http.get(f"{url}/review").json()] == ["d/c.md"]
        wrong = http.post(f"{url}/correct", json={"row": "t1.3", "column": "fee", "value": "x"})
        assert (wrong.status_code, "a number" in wrong.json()["error"]) == (400, True)
    said = cli("review", first.id, stdin="y\nn\n1,234\n\nn\n1234\nBy phone.\n")
    assert "no value to confirm" in said.stderr and "could be" in said.stderr
    assert (said.stdout, cell(first.id, "t1.3", "fee").note) == ("Reviewed 1 of 1.\n", "By phone.")
    assert client.review(first.id) == []


def test_a_number_keeps_the_unit_that_says_most(run, client, deals):
    first = run(**deals)

    def unit(value, **options):
        return client.correct(first.id, "a.md", "fee", value, **options).cell.unit

    assert (unit(None), unit(1300), unit("£1400")) == (None, "GBP a month", "GBP a month")
    assert (unit("£2400", unit="GBP a year"), unit("€5"), unit(5, unit="")) == (
        "GBP a year",
        "EUR",
        None,
    )
    with pytest.raises(taskmill.UsageError, match="is in EUR, but the unit says GBP"):
        unit("€5", unit="GBP")
