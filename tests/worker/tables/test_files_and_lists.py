"""One task a document: a folder becomes a table, whose cells are typed, quoted and checked."""

import csv
import io
import re
import shlex
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import taskmill
from support import files
from support.processes import eventually
from support.script import answer, call, cite, design, judging, plan, results_in, table_task
from support.server import Fail
from support.table import columns_in, copying, reporting
from taskmill.store.records import Parts
from taskmill_planner.types import Task

COLUMNS = ["law=Which law?", "fee:number=What fee?", "day:date=When?", "audit:bool=May we audit?"]
REMOTE = {"embedding_model": "openai:letters"}


@pytest.fixture(autouse=True)
def folder(script):
    script.row, script.task = copying, reporting
    Path("d").mkdir()
    Path("d/a.md").write_text("The law is Scots. The fee is 1,200. The day is 2024-03-05.")
    Path("d/b.pdf").write_bytes(files.pdf("Cover", "The law is =Irish(). The audit is false."))
    Path("d/c.txt").write_text("The law is Scots. The fee is steep. The audit is true.")


def values(result, column):
    return [row.cells[column].value if row.cells else row.state for row in result.table.rows]


def states(result, column):
    return [row.cells[column].state for row in result.table.rows if row.cells]


def test_each_file_has_a_row_of_typed_cells_with_their_own_quotes(run, model):
    Path("d/locked.pdf").write_bytes(files.pdf("x", password="x"))
    Path("d/plan.dwg").touch()
    result = run("Review them", docs="d", column=COLUMNS, settings=REMOTE)
    assert (result.state, result.usage.iterations) == ("done", 5)
    assert dict(result.table.counts) == {
        "rows": 5,
        "done": 3,
        "failed": 2,
        "pending": 0,
        "excluded": 0,
    }
    assert values(result, "fee") == [1200, None, None, "failed", "failed"]
    assert states(result, "fee") == ["found", "not_stated", "unverified"]
    assert (values(result, "day")[0], values(result, "audit")[:3]) == (
        "2024-03-05",
        [None, False, True],
    )
    cited = {c.n: c for c in result.citations}
    for row in result.table.rows:
        assert {cited[n].source for cell in row.cells.values() for n in cell.citations} <= {
            row.source
        }
    assert cited[result.table.rows[1].cells["law"].citations[0]].location == "page 2"
    assert "The table covers 3 of 5 rows." in result.report
    assert "d/locked.pdf: It is encrypted" in result.report
    assert (len(model.calls("row")), model.embedded) == (3, [])


def test_a_value_that_fails_its_check_is_unverified_and_keeps_its_quote(run, script):
    cells = [
        ("law", [1], "Welsh"),
        ("fee", [2], "77"),
        ("day", [99], "2024-03-05"),
        ("audit", [], "no"),
    ]
    script.row = {
        "cells": [dict(zip(("column", "sentences", "value"), c, strict=True)) for c in cells]
    }
    script.judge = judging(contradicted="Welsh")
    (row,) = run(docs="d/a.md", column=COLUMNS).table.rows
    assert [(cell.value, cell.state, len(cell.citations)) for cell in row.cells.values()] == [
        ("Welsh", "unverified", 1),
        (77, "unverified", 1),
        ("2024-03-05", "unverified", 0),
        (None, "not_stated", 0),
    ]


def test_a_document_longer_than_the_window_is_read_whole(run, model):
    filler = "".join(f"# Part {n}\n\n{'Nothing much happens here. ' * 30}\n\n" for n in range(60))
    Path("d/a.md").write_text(f"The day is 2024-03-05.\n\n{filler}# End\n\nThe law is Scots.")
    long, short, _ = run(docs="d", column=COLUMNS).table.rows
    assert (long.cells["law"].value, long.cells["day"].value) == ("Scots", "2024-03-05")
    assert [row.cells["fee"].coverage for row in (long, short)] == ["read", "read"]
    assert all(asked.tokens < 8192 for asked in model.calls("row"))


def test_the_report_and_ask_query_the_table_and_may_cite_its_cells(run, client, script):
    def agent(asked):
        if not results_in(asked):
            return call(
                "SQL", query="SELECT source, count(*) OVER () AS n FROM results WHERE law = 'Scots'"
            )
        said = f"2 are under Scots law {cite(asked, 'n: 2')}."
        return f"ANSWER: {said}\n\n{said} The law is Scots {cite(asked, 'The law is')}."

    script.task = script.chat = agent
    result = run(docs="d", column=COLUMNS)
    assert [claim.verdict for claim in result.claims] == ["computed", "supported"]
    assert [citation.source for citation in result.citations[:2]] == ["table.csv", "d/a.md"]
    assert "2 are under Scots law [1]" in client.ask(result.id, "How many are Scottish?").report


def test_without_a_written_report_the_counts_are_the_report(run, script):
    script.task = Fail(400, "No.")
    result = run(docs="d", column=COLUMNS)
    assert "## law\n\n- Scots: 2 [1]\n- =Irish(): 1 [2]" in result.report
    assert (result.state, result.answer) == ("done", "The table covers 3 of 3 rows.")


def test_exports_are_typed_and_a_formula_stays_text(run, client):
    result = run(docs="d", column=COLUMNS)
    rows = list(
        csv.DictReader(io.StringIO(client.file(result.id, "table.csv").decode("utf-8-sig")))
    )
    assert [rows[1][f"law{end}"] for end in ("", "_quote", "_location")] == [
        "'=Irish()",
        "The law is =Irish().",
        "d/b.pdf, page 2",
    ]
    book = openpyxl.load_workbook(io.BytesIO(client.file(result.id, "table.xlsx")))
    sheet = book["Table"]
    assert [cell.value for cell in sheet[2]][1:5] == ["Scots", 1200, None, datetime(2024, 3, 5)]
    assert (sheet["B3"].value, sheet["B3"].data_type, sheet["F3"].value) == ("=Irish()", "s", "no")
    assert "The law is Scots." in sheet["B2"].comment.text
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("B2", "A1:J4")
    assert book["Citations"].max_row == 1 + 8


def test_the_command_prints_its_limits_first_and_a_table(cli, redis, model):
    flags = [part for column in COLUMNS for part in ("--column", column)]
    done = cli("run", "Review", "--docs", "d", *flags, "--max-time", "9m", "--out", "out")
    assert "3 rows. Limits: 28 tasks, 800,000 tokens, 9m." in done.stderr
    assert re.search(r"d/a.md +Scots +1200 +2024-03-05 +–", done.stdout)
    assert sorted(p.name for p in Path("out").iterdir()) == ["report.md", "table.csv", "table.xlsx"]


def test_a_sample_is_spread_and_estimates_and_resume_does_the_rest(
    run, client, model, many, start_worker
):
    sample = run(**many, sample=3)
    assert (sample.state, sample.stop_reason) == ("partial", "sample")
    assert [v for v in values(sample, "fee") if v != "pending"] == [0, 10, 20]
    assert sample.table.estimate.tokens == pytest.approx(10 * model.tokens)
    assert sample.reason.endswith(f"taskmill resume {sample.id}")
    start_worker()
    whole = client.result(client.resume(sample.id).id, wait=True)
    assert (whole.state, values(whole, "fee")) == ("done", list(range(30)))
    assert (len(model.calls("row")), client.status(whole.id).table.rows) == (30, [])


@pytest.mark.parametrize("limit", [{"max_iterations": 9}, {"max_tokens": 12_000}])
def test_a_proposed_table_keeps_the_users_limits_and_says_how_to_finish(
    run, cli, client, script, many, start_worker, limit
):
    script.plan, script.design = plan(table_task("List the fees")), design("fee:number")
    short = run("What fee does each have?", docs="m", **limit)
    assert (short.state, 0 < short.table.counts.done < 30) == ("partial", True)
    assert b"m/29.txt" in client.file(short.id, "table.csv")
    cli(*shlex.split(short.reason.rpartition("taskmill ")[2]))
    start_worker()
    assert values(client.result(short.id, wait=True), "fee") == list(range(30))


def test_columns_are_proposed_and_shown_for_review_before_any_row(
    client, script, model, start_worker
):
    script.design = tuple(
        {"columns": [{"name": name, "type": "words", "question": "Which?"}]}
        for name in ("fee", "law")
    )
    start_worker()
    waiting = client.result(
        client.submit("Review", docs="d", each="file", review_plan=True), wait=True
    )
    assert waiting.pending[0].arguments["columns"] == [
        {"name": "fee", "type": "text", "question": "Which?"}
    ]
    client.result(client.reject(waiting.id, reason="The law matters").id, wait=True)
    assert (model.calls("row"), "The law matters" in model.calls("design")[1].text) == ([], True)
    assert values(client.result(client.approve(waiting.id).id, wait=True), "law")[0] == "Scots"


def test_a_cancel_keeps_the_rows_so_far_and_a_delete_leaves_nothing(
    client, script, redis, many, start_worker
):
    script.row = lambda asked: Fail(503) if "is 4." in asked.text else copying(asked)
    start_worker()
    objective_id = client.submit("Fees", **many, max_parallel=1)
    eventually(
        lambda: "4 of 30 done, 0 failed, about " in (client.status(objective_id).activity or "")
    )
    client.cancel(objective_id)
    assert values(client.result(objective_id), "fee")[3:5] == [3, "pending"]
    client.delete(objective_id)
    assert redis.keys("*:rows:*") + redis.keys("*:subjects:*") == []


def test_rerun_pays_only_for_new_cells_and_failed_rows(run, client, script, model, monkeypatch):
    script.row = lambda asked: Fail(400, "No.") if "steep" in asked.text else copying(asked)
    first = run(docs="d", column=COLUMNS[:1])
    assert values(first, "law") == ["Scots", "=Irish()", "failed"]
    script.row = copying
    Path("d/b.pdf").write_bytes(files.pdf("The law is Manx."))
    model.asked.clear()
    monkeypatch.chdir("d")
    again = client.rerun(first.id, column=COLUMNS[1])
    assert (values(again, "law"), values(again, "fee")[0]) == (["Scots", "Manx", "Scots"], 1200)
    assert sorted(map(columns_in, model.calls("row"))) == [["fee"], ["law", "fee"], ["law", "fee"]]
    assert again.table.rows[0].source == "d/a.md"


def test_rerun_uses_the_stored_copies_if_the_files_are_gone(run, cli, model):
    first = run(docs="d", column=COLUMNS)
    Path("d").rename("gone")
    again = cli("rerun", first.id)
    assert ("stored copies" in again.stderr, len(model.calls("row"))) == (True, 3)
    cli("rerun", first.id, "--model", "other")
    assert len(model.calls("row")) == 6


def test_each_row_works_down_a_list_and_keeps_its_columns(run, client, script, model, docs):
    def agent(asked):
        if "Fill in one row" not in asked.text:
            return reporting(asked)
        if "Vell" not in asked.messages[1][1].rpartition("Your task")[2]:
            return answer("Nothing on it.", found=False)
        return (
            f"toll: 7 {cite(asked, '7 EUR')}" if results_in(asked) else call("Search", query="Vell")
        )

    Path("list.csv").write_text("name;source\nVell Tunnel;007\nAsh Ferry;008\n")
    script.task = agent
    result = run(docs=["list.csv", docs], each="row", column="toll:number=What is its toll?")
    assert (values(result, "toll"), states(result, "toll")) == ([7, None], ["found", "not_stated"])
    assert result.table.rows[0].input == {"name": "Vell Tunnel", "source": "007"}
    lines = client.file(result.id, "table.csv").decode("utf-8-sig").splitlines()
    assert lines[1].startswith("Vell Tunnel,007,7,,found,Its toll is 7 EUR.,notes/tunnel.txt")
    paid = len(model.calls("task"))
    assert values(client.rerun(result.id), "toll") == [7, None]
    assert len(model.calls("task")) == paid + 1  # the report


def test_a_lists_values_are_kept_as_they_are_shown(client):
    Path("list.csv").write_text('name,price,share,n\nA,"$1,200.50",15%,3\nB,N/A,1.10,4.5\n')
    rows = client.result(client.submit("Go", docs="list.csv", each="row")).table.rows
    assert [list(row.input.values()) for row in rows] == [
        ["A", "$1,200.50", "15%", 3],
        ["B", "N/A", "1.10", 4.5],
    ]


def test_a_list_of_bare_names_says_which_it_took_for_the_header(client, caplog):
    Path("list.csv").write_text("Vell Tunnel\nAsh Ferry\nOrn Bridge\n")
    client.submit("Go", docs="list.csv", each="row")
    assert 'taken for its header: "Vell Tunnel"' in caplog.text


def test_a_cell_that_the_judge_skipped_is_unverified_and_asked_again(run, client, script):
    script.judge = "They all look fine to me."
    result = run(docs="d/c.txt", column="audit:bool=May we audit?")
    assert states(result, "audit") == ["unverified"]
    script.judge = ()
    assert states(client.rerun(result.id), "audit") == ["found"]


def test_code_alone_catches_the_wrong_month(run, script):
    Path("d/a.md").write_text("It was signed on 5 March 2024.")
    script.row = {"cells": [{"column": "day", "sentences": [1], "value": "2024-11-05"}]}
    result = run(docs="d/a.md", column="day:date=When?", settings={"check_claims": "code"})
    assert states(result, "day") == ["unverified"]


def test_the_counts_cover_every_row(run, script):
    Path("fees").mkdir()
    for fee in range(11):
        Path(f"fees/{fee}.txt").write_text(f"The fee is {fee}.")
    script.task = answer("No.", found=False)
    assert "(others): 3" in run(docs="fees", column="fee:number=What fee?").report


def test_the_counts_say_yes_and_no_as_the_table_does(run, script):
    Path("audits").mkdir()
    for number, value in enumerate(["true", "true", "false"]):
        Path(f"audits/{number}.txt").write_text(f"The audit is {value}.")
    script.task = answer("No.", found=False)
    report = run(docs="audits", column="audit:bool=May we audit?").report
    assert "yes: 2" in report and "no: 1" in report


def test_a_comma_in_a_file_of_columns_is_named(client):
    Path("c.csv").write_text("name,question\nlaw,Which law, if any?\nfee,What fee?\nday,When?\n")
    with pytest.raises(taskmill.UsageError, match=r"Row 2 .* comma"):
        client.submit("Go", docs="d", columns="c.csv")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.csv", "\ufeffName;Type;Question\r\nfee;Number;What fee, in all?\r\n"),
        ("c.csv", 'name,,type,question,notes\nfee,,number,"What fee, in all?",Ask Ann\n'),
        ("c.jsonl", '{"name": "fee", "type": "number", "question": "What fee, in all?"}\n\n'),
    ],
)
def test_columns_may_come_in_a_file(client, name, text):
    Path(name).write_text(text)
    (column,) = client.status(client.submit("Go", docs="d", columns=name)).table.columns
    assert dict(column) == {"name": "fee", "type": "number", "question": "What fee, in all?"}


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"column": "law"}, "NAME\\[:TYPE\\]=QUESTION"),
        ({"column": "law:colour=Which?"}, "no type 'colour'"),
        ({"column": "law:a|a=Which?"}, "different choices"),
        ({"column": "law= "}, "Give it a question"),
        ({"column": ["law=A?", "LAW=B?"]}, "name is taken"),
        ({"column": "source=A?"}, "name is taken"),
        ({"column": [f"c{n}=A?" for n in range(51)]}, "50 columns at most"),
        ({"columns": "none.csv"}, "Can't read none.csv"),
        ({"columns": [{"name": "a", "asks": "A?"}]}, "no field 'asks'"),
        ({"each": "page"}, "folder, record or row"),
        ({"each": "row"}, "needs a table"),
        ({"each": "row", "docs": ["one.csv", "two.csv"]}, "one.csv and two.csv"),
        ({"each": "row", "docs": "one.csv", "column": "a=A?"}, "name is taken"),
        ({"each": "file", "docs": None}, "--docs or --index"),
        ({"sample": 2}, "Add --each"),
        ({"column": "law=Which?", "clarify": True}, "the plan already"),
        ({"each": "file", "sample": 0}, "from 1 on"),
    ],
)
def test_a_bad_table_is_refused_before_anything_is_paid(client, model, options, why):
    Path("one.csv").write_text("a,b\nx,1\n"), Path("two.csv").write_text("a,b\ny,2\n")
    with pytest.raises(taskmill.UsageError, match=why):
        client.submit("Go", **{"docs": "d"} | options)
    assert (client.objectives(), model.asked) == ([], [])


def test_a_small_objective_is_not_starved_by_a_table(client, script, many, start_worker):
    start_worker(2)
    script.plan, large = plan("Say hello"), client.submit("Fees", **many, max_parallel=2)
    script.task = lambda asked: "Hello" if "Say hello" in asked.text else reporting(asked)
    small = client.result(client.submit("Say hello", web=False), wait=True)
    last_row = [c for c in client.trace(client.result(large, wait=True).id) if c.name == "row"][-1]
    assert client.trace(small.id)[-1].started_at < last_row.started_at


@given(st.integers(1, 200), st.integers(0, 200))
def test_every_row_is_begun_once_whatever_the_sample(rows, spread):
    table = Parts(task=Task(id="t1", title=""), prefix="t1.", count=rows, spread=min(spread, rows))
    assert sorted(table.begin_next() for _ in range(rows)) == list(range(1, rows + 1))


@pytest.mark.parametrize(
    ("written", "value", "state"),
    [
        *[("-$64.18", "64.18", "unverified"), ("2.400 €", "2.4", "unverified")],
        *[("€15k", "15", "unverified"), ("15 million", "15", "unverified")],
        *[("forty-five", "40", "unverified"), ("38.85", "39", "unverified")],
        *[
            ("-$64.18", "-64.18", "found"),
            ("0.00005", "0.00005", "found"),
            ("15 days", "15", "found"),
        ],
    ],
)
def test_with_no_judge_a_number_is_found_only_if_its_quote_plainly_has_it(
    run, script, written, value, state
):
    Path("d/a.md").write_text(f"The fee is {written} in all.")
    script.row = {"cells": [{"column": "fee", "sentences": [1], "value": value}]}
    result = run(docs="d/a.md", column="fee:number=What fee?", settings={"check_claims": "code"})
    assert states(result, "fee") == [state]


def test_a_quotes_only_figure_is_judged_with_a_shorter_prompt(run, model):
    run(docs="d/a.md", column="fee:number=What fee?")
    plain = model.calls("judge")[0]
    model.asked.clear()
    run(docs="d/a.md", column="law=Which law?")
    assert plain.tokens < model.calls("judge")[0].tokens / 2


def test_the_judge_is_told_what_a_queried_column_means(run, script, model):
    def agent(asked):
        if not results_in(asked):
            return call("SQL", query="SELECT count(fee) AS n FROM results")
        return f"ANSWER: One.\n\n1 contract has a monthly charge {cite(asked, 'n: 1')}."

    script.task = agent
    run(docs="d", column="fee:number=What is the monthly charge?")
    assert "fee: What is the monthly charge?" in model.calls("judge")[-1].text
