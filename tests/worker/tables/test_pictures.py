"""A model that takes pictures is shown the pages whose text doesn't tell all."""

import io
import json
from pathlib import Path

import pytest
from fpdf import FPDF
from PIL import Image

import taskmill
from support import files
from support.pictures import judging_by_sight, looking, photo, scan, seen, shown_in
from support.script import answer, call, cite, lacking, results_in
from support.server import Fail
from support.table import reporting
from taskmill.documents.kinds import File
from taskmill.documents.page_pictures import drawn

FEE = "fee:number=What is the fee?"


@pytest.fixture(autouse=True)
def _scripted(script, without_ocr):
    script.row, script.task, script.judge = looking, reporting, judging_by_sight


def saved(name, data):
    Path(name).write_bytes(data)
    return name


def with_a_chart():
    document = FPDF()
    document.set_font("Helvetica")
    document.add_page()
    document.multi_cell(0, 8, "Our fees rose again this year, as the chart below shows. " * 6)
    document.image(io.BytesIO(photo(120)), 20, 80, 170, 130)
    return saved("chart.pdf", bytes(document.output()))


def cell_of(result):
    return result.table.rows[0].cells["fee"]


@pytest.mark.parametrize(
    ("name", "data"), [("a.pdf", scan(0, 120)), ("a.png", photo(120))], ids=["pdf", "png"]
)
def test_a_scan_is_read_and_judged_without_ocr_and_journalled_by_reference(run, client, name, data):
    result = run(docs=saved(name, data), column=FEE)
    (citation,) = [c for c in result.citations if c.n in cell_of(result).citations]
    assert (result.state, cell_of(result).value, cell_of(result).state) == ("done", 120, "found")
    assert citation.location.endswith("read from its picture")
    assert "scanned" not in result.report and "is a picture" not in result.report
    traced = json.dumps([made.input for made in client.trace(result.id)])
    assert '"picture": {"document"' in traced and "/9j/" not in traced


def test_a_figure_that_the_judge_does_not_read_in_the_picture_is_unverified(run, script):
    script.row = {"cells": [{"column": "fee", "sentences": [1], "value": "150"}]}
    cell = cell_of(run(docs=saved("a.pdf", scan(120)), column=FEE))
    assert (cell.value, cell.state) == (150, "unverified")


def test_without_a_judge_nothing_from_a_picture_is_found(redis, model, script):
    script.row = {"cells": [{"column": "fee", "sentences": [1], "value": "true"}]}
    client = taskmill.Client(check_claims="code")
    result = taskmill.run(
        "Go", docs=saved("a.png", photo(9)), column="fee:bool=Any?", client=client
    )
    assert (cell_of(result).state, "rests on a picture" in cell_of(result).reason) == (
        "unverified",
        True,
    )


def test_a_long_scan_is_read_in_parts_and_all_its_pages_are_seen(run, model):
    result = run(docs=saved("a.pdf", scan(*[0] * 8, 120)), column=FEE)
    assert (cell_of(result).value, cell_of(result).coverage) == (120, "read")
    assert all(
        f"a.pdf, page {n}:" in "".join(a.text for a in model.calls("row")) for n in range(1, 10)
    )
    assert max(len(asked.pictures) for asked in model.calls("row")) * 1600 < 8192


@pytest.mark.parametrize(("setting", "count"), [("auto", 0), ("always", 1)])
def test_plain_prose_gets_a_picture_only_if_it_is_asked_for(redis, model, setting, count):
    client, docs = taskmill.Client(page_images=setting), saved("a.pdf", files.pdf("It is free."))
    taskmill.run("Go", docs=docs, column=FEE, client=client)
    assert len(model.calls("row")[0].pictures) == count


def test_a_chart_is_shown_beside_its_text(run, model):
    result = run(docs=with_a_chart(), column=FEE)
    assert "Our fees rose" in model.calls("row")[0].text
    assert (cell_of(result).value, "wasn't read" in result.report) == (120, False)


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(400, "messages[1]: unknown variant `image_url`, expected `text`"),
        Fail(404, "No endpoints found that support image input"),
        Fail(500, "image input is not supported - hint: you may need to provide the mmproj"),
        Fail(400, "Input should be a valid string"),
    ],
)
def test_if_pictures_are_refused_the_text_is_read_and_the_chart_is_named(
    run, script, model, refusal
):
    script.before = lambda asked: refusal if asked.pictures else None
    result = run(docs=with_a_chart(), column=FEE)
    assert (result.state, cell_of(result).state, cell_of(result).coverage) == (
        "done",
        "not_stated",
        "searched",
    )
    assert "chart or picture" in model.calls("row")[-1].text
    assert "chart.pdf: a chart or picture on page 1 wasn't read" in result.report.replace("\\", "")
    assert sum(bool(asked.pictures) for asked in model.asked) == 1


def test_with_no_pictures_a_scan_fails_and_says_how_to_have_it_read(redis, model):
    client, docs = taskmill.Client(page_images="never"), saved("a.pdf", scan(120))
    (row,) = taskmill.run("Go", docs=docs, column=FEE, client=client).table.rows
    assert (row.state, "[ocr]" in row.reason, model.calls("row")) == ("failed", True, [])


def test_records_in_pictures_are_judged_one_by_one_and_added_up(run, script, model):
    def reading(asked):
        fees = seen(asked)
        records = [{"at": [n], "values": [str(fee), ""]} for n, fee in fees.items()]
        total = {"at": max(fees), "column": "fee", "value": "170", "covers": "document"}
        return {"records": records, "totals": [total]}

    script.records = reading
    result = run(
        docs=saved("a.pdf", scan(50, 120)),
        column=FEE,
        each="record",
        settings={"context_tokens": 32_000},
    )
    cells = [row.cells["fee"] for row in result.table.rows]
    assert [(cell.value, cell.state) for cell in cells] == [(50, "found"), (120, "found")]
    (document,) = result.table.documents
    assert (document.pages_read, document.checks[0].agrees) == (2, True)
    assert "(of the record: 120)" in model.calls("judge")[0].text


def asking_for(**arguments):
    def agent(asked):
        if not asked.pictures and not results_in(asked):
            return call("ReadFile", **arguments)
        return answer("".join(f"It is {fee} [{n}]." for n, fee in seen(asked).items()) or "No.")

    return agent


def test_an_agent_reads_a_scan_and_its_claim_is_judged_on_the_picture(run, script, model):
    script.task = asking_for(name="a.pdf", pages=2)
    result = run(docs=saved("a.pdf", scan(0, 120)))
    assert "use ReadFile" in model.calls("task")[0].text
    assert (result.answer, result.claims[0].verdict) == ("It is 120.", "supported")
    assert result.citations[0].location == "page 2, read from its picture"
    assert "can't be searched without OCR" in result.report.replace("\\", "")


def test_an_agent_can_ask_to_see_any_page(run, script, model):
    script.task = asking_for(name="a.pdf", pages=2, pictures=True)
    run(docs=saved("a.pdf", files.pdf("One.", "Two.", "Three.")))
    assert len(model.calls("task")[1].pictures) == 1
    assert "a.pdf, page 2:" in model.calls("task")[1].text


def test_a_search_shows_the_chart_on_the_page_that_it_found(run, script):
    def agent(asked):
        if not asked.pictures:
            return call("Search", query="fees")
        return answer(f"The fee is {max(seen(asked).values())} {cite(asked, 'as a picture')}.")

    script.task = agent
    result = run(docs=with_a_chart())
    assert (result.answer, result.claims[0].verdict) == ("The fee is 120.", "supported")


def test_a_claim_of_absence_is_checked_against_the_pictures_too(run, script, model):
    script.task = lambda asked: (
        answer(f"There is no penalty {cite(asked, 'Our fees')}.")
        if "Our fees" in asked.text
        else call("Search", query="fees")
    )
    script.judge = {"verdicts": [{"claim": n, "verdict": "absence"} for n in (1, 2)]}
    script.absence = lacking("as a picture")
    result = run(docs=with_a_chart())
    assert result.claims[0].verdict == "contradicted"
    assert len(model.calls("absence")[0].pictures) == 1


def test_one_bad_picture_does_not_turn_pictures_off(run, script):
    bad = Fail(400, "Could not process image")
    script.before = lambda asked: bad if 50 in seen(asked).values() else None
    docs = [saved(f"{n}.png", photo(shade)) for n, shade in enumerate([120, 50, 130])]
    rows = run(docs=docs, column=FEE, max_parallel=1).table.rows
    assert [row.state for row in rows] == ["done", "failed", "done"]


def test_a_scan_of_sixteen_bits_is_not_drawn_blank():
    Image.new("I;16", (9, 9), 30_720).save(data := io.BytesIO(), "PNG")
    (jpeg,) = drawn(File(data.getvalue(), ".png"), [1])
    assert shown_in(Image.open(io.BytesIO(jpeg))) == 120
