"""From tables to a report, with a scripted model."""

import csv
import io
import re
import shutil
from pathlib import Path
from statistics import correlation

import pytest

from support.script import call, cite, plan, results_in, text_of
from support.server import Say
from support.using import offered

PNG = b"\x89PNG"
PATTERNS = "Read the customer data and report the patterns in a Markdown file"


def rows_of(name):
    return list(csv.DictReader(Path("shop", name).read_text().splitlines()))


@pytest.fixture
def work(run, script, model):
    """Make the calls in one turn, then answer. Gives the result and what each call returned."""

    def work(*calls, answer="Done", objective="Study the orders", **options):
        script.plan = plan(objective, evidence=True)
        script.task = (Say(calls=tuple(made.calls[0] for made in calls)), answer)
        result = run(objective, **options)
        return result, results_in(model.calls("task")[-1])

    return work


def test_a_worker_without_the_files_writes_the_report(cli, redis, model, script, client, shop):
    customers = rows_of("customers.csv")
    ages, visits = ([int(row[name]) for row in customers] for name in ("age", "visits per month"))
    r = f"{correlation(ages, visits):.2f}"
    script.plan = plan("Find the patterns in the customer data", evidence=True)
    script.task = (
        call("Profile", table="customers"),
        call("Chart", query="SELECT plan, count(*) AS n FROM customers GROUP BY 1", title="Plans"),
        lambda asked: f"Age and visits correlate at {r} {cite(asked, 'between age and visits')}.",
    )
    objective = cli("submit", PATTERNS, "--docs", shop, "--no-web").stdout.strip()
    shutil.rmtree(shop)
    cli("worker", "--burst")

    result = client.result(objective)
    assert text_of(result) == f"Age and visits correlate at {r} [1].\n\n![plans.png](plans.png)"
    assert [(c.source, c.verified) for c in result.citations] == [("shop/customers.csv", True)]
    assert client.file(objective, "plans.png").startswith(PNG)
    first = model.calls("task")[0]
    assert offered(first) >= {"Profile", "SQL", "Chart", "ExportCSV", "Python"}
    assert "Tables:\ncustomers(customer_id BIGINT, city VARCHAR ['" in first.text


def test_the_model_is_told_what_reading_a_table_assumed(run, script, model):
    Path("rain.csv").write_text("day,inches\n1,0.5\n2,T\n3,1.5\n4,0.25\n5,2\n")
    script.plan = plan("Add up the rain")
    run(docs="rain.csv")
    assert 'inches: read as gaps: "T" (1).' in model.calls("task")[0].text


def test_typed_figures_are_not_evidence(work, shop):
    result, results = work(
        call("SQL", query="SELECT 42"),
        call("SQL", query="SELECT 6 * 7 AS n FROM orders LIMIT 1"),
        call("SQL", query="WITH orders AS (SELECT 6 * 7 AS n) SELECT n FROM orders"),
        call("Python", code="print(42)"),
        call("Python", code="21 + 21"),
        call("SQL", query="SELECT 6 * 7 AS typed, count(*) AS n FROM orders"),
        answer=lambda asked: f"There are 90 orders {cite(asked, 'n: 90')}. The shop has 42 vans.",
        docs=shop,
    )
    assert [said for said in results[:5] if "Not evidence" not in said] == []
    assert "typed is left out" in results[5]
    assert text_of(result) == "There are 90 orders [1]. The shop has 42 vans [unverified]."


def test_python_calculates_on_figures_from_a_source(work, docs):
    result, _ = work(
        call("Python", code="print('a quarter:', 1240000 / 4)"),
        answer=lambda asked: f"A quarter is 310,000 euros {cite(asked, '310000')}.",
        objective="What is a quarter of the cost of the Orn Bridge?",
        docs=docs,
    )
    assert text_of(result) == "A quarter is 310,000 euros [1]."
    assert result.citations[0].source == "calculation"


def test_python_reads_tables_and_results_are_capped(work, shop):
    _, (counted, many, printed, unknown) = work(
        call("Python", code="print('orders:', len(query('SELECT * FROM orders')))"),
        call("SQL", query="SELECT a.amount FROM orders a, orders b"),
        call("Python", code="for n in range(5000): print('line', n)"),
        call("SQL", query="SELECT * FROM sales"),
        docs=shop,
    )
    assert re.search(r"\[\d+\] orders: 90", counted) and "shop/orders.csv" in counted
    assert "cut after 40 rows" in many and "cut after 40 lines" in printed
    assert "There is no table sales. The tables are: customers, orders, weather." in unknown


def test_a_query_that_never_ends_is_stopped(work, shop):
    endless = "SELECT max(hash(a.range + b.range)) FROM range(10000000) a, range(10000000) b"
    _, (said,) = work(call("SQL", query=endless), docs=shop, settings={"tool_timeout": 6})
    assert "It was stopped, as it took over" in said


def test_exports_stay_text_and_inside_the_outputs(work, client, shop):
    query = "SELECT '=NOW()' AS \"@name\", -quantity AS n FROM orders LIMIT 1"
    result, (_, refused) = work(
        Say(calls=(("ExportCSV", {"query": query, "name": "some"}),)),
        Say(calls=(("ExportCSV", {"query": query, "name": "../some.csv"}),)),
        docs=shop,
    )
    written = csv.reader(io.StringIO(client.file(result.id, "some.csv").decode("utf-8-sig")))
    quantity = rows_of("orders.csv")[0]["quantity"]
    assert list(written) == [["'@name", "n"], ["'=NOW()", f"-{quantity}"]]
    assert "Give a plain file name" in refused


def test_charts_with_one_title_do_not_replace_each_other(work, shop):
    ages, amounts = (
        call("Chart", query=query, kind="histogram", title="Spread")
        for query in ("SELECT age FROM customers", "SELECT amount FROM orders")
    )
    result, _ = work(ages, amounts, docs=shop)
    assert set(result.files) == {"report.md", "spread.png", "spread-2.png"}
