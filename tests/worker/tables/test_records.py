"""With --each record, every record of a document is a row, and code checks that none is lost."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import taskmill
from support import files
from support.records import COLUMNS, invoice, own_lines, reading
from support.script import answer, call, cite, design, plan, results_in, table_task
from support.server import Say
from support.table import reporting
from taskmill_planner.briefs import RowBrief
from taskmill_planner.llm.requests import Reply
from taskmill_planner.runtime import Runtime
from taskmill_planner.table.reading import Document
from taskmill_planner.table.records import read_records
from taskmill_planner.types import Column, Limits, Passage

LINES = {"docs": "d", "each": "record", "column": COLUMNS}


@pytest.fixture(autouse=True)
def _scripted(script):
    script.records, script.task = reading, reporting
    Path("d").mkdir()


def values(result):
    return [tuple(cell.value for cell in row.cells.values()) for row in result.table.rows]


def test_each_line_of_each_invoice_is_a_row_and_equal_ones_are_kept(run, client, model):
    Path("d/two.md").write_text(invoice("A", [5, 7]) + invoice("B", [9]))
    Path("d/twins.md").write_text("This is invoice C.\n\n" + "Item nail costs 2.\n\n" * 2)
    Path("d/letter.md").write_text("Thank you for your custom.")
    Path("d/torn.pdf").write_bytes(b"%PDF")
    result = run(**LINES)
    nails, lines = [("C", "nail", 2)] * 2, [("A", "A-1", 5), ("A", "A-2", 7), ("B", "B-1", 9)]
    assert values(result) == [(), *nails, *lines]
    assert [row.task for row in result.table.rows[:3]] == ["t1.2", "t1.3.1", "t1.3.2"]
    assert dict(client.status(result.id).table.counts) == dict(result.table.counts)
    quotes = {c.n: c.quote for c in result.citations}
    last = [quotes[cell.citations[0]] for cell in result.table.rows[-1].cells.values()]
    assert last == ["This is invoice B.", "Item B-1 costs 9.", "Item B-1 costs 9."]
    checks = [(c.printed, c.extracted, c.agrees) for c in result.table.documents[-1].checks]
    assert checks == [(12, 12, True), (9, 9, True)]
    assert "5 records, from 3 of 4 documents" in result.report
    assert "check against in d/twins.md" in result.report and "found in d/letter" in result.report
    assert all("Questions on one record" not in asked.text for asked in model.asked)
    sheet = list(csv.reader(io.StringIO(client.file(result.id, "table.csv").decode("utf-8-sig"))))
    assert [row[0] for row in sheet[-3:]] == ["d/two.md"] * 3
    book = openpyxl.load_workbook(io.BytesIO(client.file(result.id, "table.xlsx")))
    assert [cell.value for cell in book["Checks"][5]][-4:] == [9, 9, "yes", None]


def test_a_long_list_takes_its_heading_from_another_part_and_a_cut_reply_is_split(
    run, script, model
):
    script.records = lambda asked: (
        Say(json.dumps(reading(asked))[:200], cut_off=True)
        if len(own_lines(asked)) > 80
        else reading(asked)
    )
    Path("d/long.md").write_text(invoice("A", range(1, 401)))
    result = run(**LINES)
    assert values(result) == [("A", f"A-{n}", n) for n in range(1, 401)]
    assert [check.agrees for check in result.table.documents[0].checks] == [True]


@pytest.mark.parametrize("fault", ["dropped", "altered"])
@pytest.mark.parametrize("is_mended", [True, False])
def test_a_document_that_does_not_add_up_is_read_again_there_and_then_named(
    run, script, model, fault, is_mended
):
    def careless(asked):
        said = reading(asked)
        for record in said["records"]:
            if record["values"][1] == "B-2" and not (is_mended and "didn't add up" in asked.text):
                record["values"][2] = "3"
                said["records"] = [r for r in said["records"] if fault == "altered" or r != record]
        return said

    script.records = careless
    Path("d/a.md").write_text(invoice("A", range(1, 301)) + invoice("B", [10, 20, 30]))
    result = run(**LINES)
    again = [asked for asked in model.calls("records") if "didn't add up" in asked.text]
    assert len(again) == 1 < len(model.calls("records")) - 1
    assert all(check.agrees for check in result.table.documents[0].checks) == is_mended
    found = 43 if fault == "altered" else 40
    said = f"is printed as 60, and the records give {found} ({found - 60})"
    assert (said in result.report) != is_mended


def test_code_copies_the_rows_of_a_table_and_checks_their_running_numbers(run, script):
    rows = [f"{n},Bolt {n},{n}.50,0{n}/25/2024" for n in (1, 2, 3, 5)]
    Path("d/a.csv").write_text("\n".join(["No,Name,Price,Day", *rows]))
    labels = ["Name", "Price", "Day", "No"]
    script.records = {"copies": [{"first": 1, "last": 4, "labels": labels, "units": ["", "EUR"]}]}
    result = run(
        docs="d", each="record", column=["item=What?", "cost:number=Cost?", "day:date=Day?"]
    )
    assert values(result)[-1] == ("Bolt 5", 5.5, "2024-05-25")
    cells = result.table.rows[-1].cells.values()
    assert [(c.state, c.unit) for c in cells] == [
        ("found", None),
        ("found", "EUR"),
        ("found", None),
    ]
    (check,) = result.table.documents[0].checks
    assert (check.printed, check.extracted, check.agrees) == (5, 4, False)


def test_a_value_that_its_line_lacks_is_unverified(run, script):
    Path("d/a.pdf").write_bytes(files.pdf("Item nail costs 2.", "Thanks."))
    script.records = {"records": [{"at": [1], "values": ["^", "nail", "20"]}]}
    result = run(**LINES)
    states = [cell.state for cell in result.table.rows[0].cells.values()]
    assert states == ["not_stated", "found", "unverified"]
    assert (result.table.documents[0].pages, result.table.documents[0].pages_read) == (2, 2)


def test_a_rerun_reads_only_the_changed_document_and_tells_which_record_changed(
    run, client, model, script
):
    script.compare = {"pairs": [{"old": 1, "new": 1, "same": True}]}  # its item
    Path("d/a.md").write_text(invoice("A", range(1, 151)))
    Path("d/b.md").write_text(invoice("B", [1, 2]))
    first, calls = run(**LINES), len(model.calls("records"))
    Path("d/b.md").write_text(invoice("B", [1, 3, 4]))
    second = client.rerun(first.id)
    client.delete(first.id)
    assert len(model.calls("records")) == calls + 1
    assert values(client.result(second.id))[149:] == [("A", "A-150", 150), *values(second)[150:]]
    changed = [(c.source, c.column, c.old, c.new) for c in second.changes.changed]
    assert changed == [("d/b.md, record 2", "amount", 2, 3)]
    assert {c.source for c in second.changes.added} == {"d/b.md, record 3"}
    assert second.changes.removed == []


def test_a_sample_is_of_documents_and_resume_does_the_rest(run):
    for name in "ABC":
        Path(f"d/{name}.md").write_text(invoice(name, [1, 2]))
    sample = run(**LINES, sample=1)
    assert (sample.table.counts.done, sample.table.counts.pending) == (2, 2)
    assert "2 of its documents are left" in sample.reason
    assert taskmill.run(resume=sample.id).table.counts.done == 6


def test_the_planner_can_choose_records_and_a_query_shows_their_quotes(run, script):
    Path("d/a.md").write_text(invoice("A", [5, 7]))
    script.plan = plan(table_task("List the lines"))
    script.design = design("invoice", "item", "amount:number", rows="records", thing="a line")
    query, seen = "SELECT row_id, amount FROM results WHERE amount > 6", []
    script.task = (call("SQL", query=query), lambda a: seen.extend(results_in(a)) or reporting(a))
    assert len(run(docs="d").table.rows) == 2
    assert "Item A-2 costs 7." in seen[0] and "A-1" not in seen[0]


def test_the_built_in_model_is_refused_before_anything_is_paid(client):
    Path("d/a.md").write_text(invoice("A", [5]))
    with pytest.raises(taskmill.UsageError, match="--each record needs a model that reads whole"):
        client.submit("Go", **LINES, model="local")


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.integers(1, 999), min_size=1, max_size=60), min_size=1), st.data())
def test_wherever_the_parts_end_all_records_come_out_and_a_lost_one_is_noticed(invoices, data):
    text = "".join(invoice(f"N{n}", amounts) for n, amounts in enumerate(invoices))
    passages = [Passage(source="a", text=line) for line in text.split("\n\n") if line]
    items = [f"N{n}-{at + 1}" for n, amounts in enumerate(invoices) for at in range(len(amounts))]
    lost = data.draw(st.sampled_from([None, *items]))

    def model(request):
        said = reading(request.messages[-1])
        said["records"] = [record for record in said["records"] if record["values"][1] != lost]
        return Reply(text=json.dumps(said))

    types = {"invoice": "text", "item": "text", "amount": "number"}
    brief = RowBrief(
        objective="Go",
        today="2026-01-01",
        limits=Limits(window_tokens=data.draw(st.integers(4000, 6000))),
        task_id="t1.1",
        columns=tuple(Column(name=name, type=kind, question="?") for name, kind in types.items()),
    )
    runtime = Runtime(model, use_tool=None, similarity=None, in_source=None)
    rows, checks = read_records(runtime, brief, Document(passages, None), "")
    assert [row["item"].value for row in rows] == [item for item in items if item != lost]
    assert all(row["item"].value.startswith(f"{row['invoice'].value}-") for row in rows)
    assert (len(checks), all(check.agrees for check in checks)) == (len(invoices), lost is None)


@pytest.mark.parametrize(("covers", "extracted"), [("page", 7), ("section", 12)])
def test_a_total_may_cover_only_its_own_page(run, script, covers, extracted):
    def by_page(asked):
        said = reading(asked)
        return said | {"totals": [total | {"covers": covers} for total in said["totals"]]}

    script.records = by_page
    pages = "This is invoice 1.\n\nItem a costs 5.", "Item b costs 7.\n\nThe total is 7."
    Path("a.pdf").write_bytes(files.pdf(*pages))
    (document,) = run(docs="a.pdf", column=COLUMNS, each="record").table.documents
    assert [(check.printed, check.extracted) for check in document.checks] == [(7, extracted)]


def test_the_report_can_cite_a_total_that_does_not_agree(run, script):
    script.records = reading
    script.task = lambda asked: answer(
        f"It prints 99, but adds up to 12 {cite(asked, 'printed as')}."
    )
    Path("a.md").write_text(invoice("A", [5, 7], total=False) + "The total is 99.")
    result = run(docs="a.md", each="record", column=COLUMNS)
    assert [claim.verdict for claim in result.claims] == ["supported"]
    assert result.citations[0].location == "check of totals"
