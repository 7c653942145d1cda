"""Tables: the model writes a query, and code words the result."""

import csv
import re
from pathlib import Path
from statistics import mean

import pytest

from support.script import ONLY_QUOTES, text_of

PNG = b"\x89PNG"


def rows_of(name):
    return list(csv.DictReader(Path("shop", name).read_text().splitlines()))


@pytest.fixture
def ask(run, play, shop):
    def ask(question, *queries, docs=shop, **replies):
        play(query=tuple({"sql": query} for query in queries), **replies)
        return run(question, docs=docs)

    return ask


def test_code_writes_the_report(run, play, client, shop):
    play("summary")
    result = run("Read the customer data and report the patterns", docs=shop)
    assert result.answer == "The file shop/customers.csv has 40 rows and 5 columns." + ONLY_QUOTES
    stated = float(re.search(r"The mean of age is ([\d.]+)", result.report)[1])
    assert stated == pytest.approx(
        mean(int(r["age"]) for r in rows_of("customers.csv")), abs=0.0051
    )
    assert not re.search("between customer_id|unverified|The total of", result.report)
    assert {citation.source for citation in result.citations} == {"shop/customers.csv"}
    charts = re.findall(r"!\[.*\]\((.*)\)", result.report)
    assert len(set(charts)) == len(charts) == 2
    assert all(client.file(result.id, name).startswith(PNG) for name in charts)


def test_totals_are_given_if_the_model_says_that_they_are_wanted(run, play, shop):
    play("briefing", totals={"totals": True})
    total = sum(int(row["quantity"]) for row in rows_of("orders.csv"))
    assert f"The total of quantity is {total}" in run("Go over the orders", docs=shop).report


def test_a_query_runs_as_it_was_written(ask):
    Path("invoices.csv").write_text("invoice,due\nA,2001-01-05\nB,2002-02-06\nC,2999-03-07\n")
    query = "SELECT count(*) FROM invoices WHERE due < current_date"
    result = ask("How many invoices are overdue?", query, docs="invoices.csv")
    assert (result.answer, result.citations[0].location) == ("2" + ONLY_QUOTES, query)


def test_a_query_that_fails_goes_back_with_the_reason(ask, shown):
    leeds = {row["customer_id"] for row in rows_of("customers.csv") if row["city"] == "Leeds"}
    expected = sum(row["customer_id"] in leeds for row in rows_of("orders.csv"))
    joined = "SELECT count(*) FROM orders JOIN customers USING (customer_id) WHERE city = 'Leeds'"
    result = ask("How many orders came from Leeds?", "SELECT town FROM orders", "SELECT 42", joined)
    assert (result.answer, text_of(result)) == (f"{expected}{ONLY_QUOTES}", f"{expected} [1]")
    assert result.citations[0].source == "shop/customers.csv, shop/orders.csv"
    assert '"town" not found' in shown("query")[1]


def test_an_empty_result_is_the_answer_if_the_model_stands_by_its_query(ask, shown):
    result = ask("Which orders are over 9000?", "SELECT * FROM orders WHERE amount > 9000")
    assert (text_of(result), len(shown("query"))) == ("No rows match [1].", 2)


def test_an_answer_that_is_only_typed_is_none(ask):
    result = ask("How many orders are there?", "SELECT 42", "SELECT 42 FROM orders", "SELECT 42")
    assert result.state != "done" and "42" not in result.report


def test_a_long_answer_is_a_table_with_the_files_that_were_asked_for(ask):
    query, files = "SELECT date, rain_mm FROM weather ORDER BY date", {"chart": "line", "csv": True}
    result = ask("Plot the rain of each day, and export it", query, files=files)
    assert result.answer == "The result has 30 rows." + ONLY_QUOTES
    assert "| date | rain_mm |\n|---|---|\n| 2026-04-01 | " in result.report
    assert set(result.files) == {"report.md", "result.csv", "rain-mm-by-date.png"}


def test_it_sees_only_tables_that_bear_on_the_question(ask, shown):
    ask("How many orders are there?", "SELECT count(*) FROM orders")
    assert re.findall(r"^(\w+)\(", shown("query")[0], re.MULTILINE) == ["orders", "customers"]


def test_a_question_for_a_document_gets_no_query(ask, shop, docs):
    reading = {"answer": "7 EUR", "found": True}
    result = ask("What is the toll of the Vell Tunnel?", docs=[shop, docs], reading=reading)
    assert result.answer == "7 EUR" + ONLY_QUOTES
