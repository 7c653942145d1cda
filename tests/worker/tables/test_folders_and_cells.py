"""A row may be a folder, may read references, and has cells that hold what documents say."""

import csv
import io
import re
import zipfile
from datetime import date
from pathlib import Path

import pytest

import taskmill
from support.script import call, judging, results_in
from support.table import copying, reporting
from taskmill.documents import kinds, readers
from taskmill.tables import subjects


@pytest.fixture(autouse=True)
def _scripted(script):
    script.row, script.task = copying, reporting


def write(**texts):
    for name, text in texts.items():
        path = Path(name.replace("__", "/") + ".md")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def numbers(asked, words):
    return [int(n) for n in re.findall(rf"^\[(\d+)\] .*{words}", asked.text, re.MULTILINE)]


def cell_of(result, column, row=0):
    return result.table.rows[row].cells[column]


def sources_of(result, cell):
    return [citation.source for citation in result.citations if citation.n in cell.citations]


def latest(asked):
    value = re.findall(r"The term is (\d+)", asked.text)[-1]
    return {"cells": [{"column": "term", "sentences": numbers(asked, "term is"), "value": value}]}


@pytest.mark.parametrize("packed", [False, True])
def test_a_folder_is_one_row_whose_cell_cites_the_contract_and_its_amendment(run, script, packed):
    write(
        d__acme__1="The term is 12.", d__acme__later__2="The term is 36.", d__loose="The term is 6."
    )
    with zipfile.ZipFile("all.zip", "w") as archive:
        for path in Path("d").rglob("*.md"):
            archive.write(path)
    script.row, root = latest, "all.zip/d" if packed else "d"
    result = run(docs="all.zip" if packed else "d", each="folder", column="term:number=How long?")
    rows = [(row.source, row.cells["term"].value) for row in result.table.rows]
    assert rows == [(f"{root}/acme", 36), (f"{root}/loose.md", 6)]
    cited = sources_of(result, cell_of(result, "term"))
    assert cited == [f"{root}/acme/1.md", f"{root}/acme/later/2.md"]


def test_an_unreadable_amendment_leaves_its_folders_cells_in_doubt(run, client, script, model):
    write(d__acme__1="The term is 12.", d__birch__1="The term is 3.")
    script.row = latest
    first = run(docs="d", each="folder", column="term:number=How long?")
    Path("d/acme/2.pdf").write_bytes(b"%PDF")
    cell = cell_of(client.rerun(first.id), "term")
    assert (cell.state, "d/acme/2.pdf" in cell.reason) == ("unverified", True)
    assert len(model.calls("row")) == 3


def breaching(asked):
    cited = numbers(asked, "(?:may last|term is)")
    return {
        "cells": [{"column": "breach", "sentences": cited, "reason": "Too long.", "value": "true"}]
    }


def test_a_reference_is_no_row_and_every_row_reads_it_first(run, client, script, model):
    write(d__a="The term is 36.", d__b="The term is 48.", d__policy="A deal may last 24 months.")
    script.row = breaching
    result = run(docs="d", reference="d/policy.md", column="breach:bool=Does it break our policy?")
    cell = cell_of(result, "breach")
    assert [row.source for row in result.table.rows] == ["d/a.md", "d/b.md"]
    assert (cell.reason, sources_of(result, cell)) == ("Too long.", ["d/policy.md", "d/a.md"])
    assert len({asked.text.partition("24 months.")[0] for asked in model.calls("row")}) == 1
    assert "Too long." in model.calls("judge")[0].text
    client.rerun(result.id)
    assert len(model.calls("row")) == 2
    write(d__policy="A deal may last 30 months.")
    client.rerun(result.id)
    assert len(model.calls("row")) == 4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"reference": "d/a.md"}, "Give those with --docs"),
        ({"docs": "d/a.md", "reference": "d/a.md"}, "would have no row"),
        ({"docs": "d", "reference": "nowhere.md"}, "no file or folder"),
        ({"docs": "d", "each": "folder"}, "there is none"),
        ({"each": "record"}, "Give some with --docs"),
        ({"docs": "d", "each": "page"}, "takes file, folder, record or row"),
    ],
)
def test_a_bad_combination_is_refused_before_anything_is_paid(client, model, options, words):
    write(d__a="The term is 36.")
    with pytest.raises(taskmill.UsageError, match=words):
        client.submit("Go", column="term=How long?", **options)
    assert (model.asked, client.objectives()) == ([], [])


def test_a_reference_that_fills_the_window_pauses_before_any_call(run, model):
    write(d__a="The term is 36.", policy=" ".join(f"Rule {n} is strict." for n in range(1000)))
    result = run(docs="d", reference="policy.md", column="term=How long?")
    assert (result.state, "over half" in result.reason, model.asked) == ("paused", True, [])


def test_units_are_kept_and_no_query_mixes_them(run, client, script):
    write(d__a="The fee is 2400 GBP a month.", d__b="The fee is 300000 JPY a month.")
    seen, split = [], "SELECT fee_unit, sum(fee) AS total FROM results GROUP BY 1 ORDER BY 1"
    script.task = (
        call("SQL", query="SELECT sum(fee) FROM results"),
        call("SQL", query=split),
        lambda asked: seen.extend(results_in(asked)) or reporting(asked),
    )
    result = run(docs="d", column="fee:number=What fee?")
    assert (cell_of(result, "fee").value, cell_of(result, "fee").unit) == (2400, "GBP a month")
    assert "different units: GBP a month, JPY a month" in seen[0] and "302" not in "".join(seen)
    assert re.search(r"GBP a month.*2,?400", seen[1])
    sheet = csv.DictReader(io.StringIO(client.file(result.id, "table.csv").decode("utf-8-sig")))
    assert [row["fee_unit"] for row in sheet] == ["GBP a month", "JPY a month"]


@pytest.mark.parametrize(
    ("kind", "text", "said", "value", "state"),
    [
        ("number", "The fee: N/A.", ["N/A"], None, "not_stated"),
        ("number", "The fee is [***].", ["[redacted]"], None, "redacted"),
        ("date", "Signed on 11/__/2006.", ["2006-11"], "2006-11", "found"),
        ("number", "No. 340000000000000017.", ["340000000000000017"], 340000000000000017, "found"),
        ("list", "Ida and Jon sign.", ["Ida", "Jon"], ["Ida", "Jon"], "found"),
        ("number", "They cost 5 and 7.", ["5", "7"], None, "unverified"),
        ("number", "It is 5, yes 5.", ["5", "5"], 5, "found"),
    ],
)
def test_a_cell_holds_what_its_document_says(run, client, script, kind, text, said, value, state):
    write(d__a=text)
    script.row = {"cells": [{"column": "it", "sentences": [1], "value": one} for one in said]}
    result = run(docs="d", column=f"it:{kind}=What?")
    cell = cell_of(result, "it")
    assert (cell.value, cell.state, result.state) == (value, state, "done")
    assert ("There are 2 values: 5; 7" in cell.reason) == (state == "unverified")
    if isinstance(value, int | str):
        assert f"- {value}"[: 6 if kind == "date" else None] in result.tasks[0].result + reported(
            client, result
        )
    assert client.file(result.id, "table.xlsx").startswith(b"PK")


def reported(client, result):
    """Return the prompt of the review, which has the counts that SQL made."""
    return "".join(str(call.input) for call in client.trace(result.id) if call.step == "plan")


def test_a_cell_that_depends_on_the_day_is_not_reused_on_another(
    run, client, script, model, monkeypatch
):
    write(d__a="The live is true. The law is Scots.")
    script.row = lambda asked: copying(asked) | {"dated": ["live"]}
    first = run(docs="d", column=["law=Which law?", "live:bool=Is it in force today?"])
    assert f"Today is {date.today()}" in model.calls("row")[0].text
    client.rerun(first.id)
    assert len(model.calls("row")) == 1
    monkeypatch.setattr(subjects, "date", type("Later", (), {"today": lambda: date(2999, 1, 1)}))
    client.rerun(first.id)
    asked = model.calls("row")[1].text
    assert "- law (text)" not in asked and "- Which law? Scots" in asked


def test_a_cell_that_the_judge_fails_gets_a_second_look(run, script, model):
    write(d__a="The law is Scots. The courts are Irish.")
    script.row = ({"cells": [{"column": "law", "sentences": [2], "value": "Irish"}]}, copying)
    script.judge = judging(unsupported="Answer: Irish")
    cell = cell_of(run(docs="d", column="law=Which law?"), "law")
    assert (cell.value, cell.state) == ("Scots", "found")
    assert "failed their check:\n- law: Irish" in model.calls("row")[1].text


def test_a_query_of_one_column_brings_no_quotes_of_a_namesake(run, script):
    write(d__a="The q2 is two. The q20 is twenty.")
    seen, query = [], "SELECT source, q20 FROM results"
    script.task = (call("SQL", query=query), lambda a: seen.extend(results_in(a)) or reporting(a))
    run(docs="d", column=["q2=Two?", "q20=Twenty?"])
    assert "The q20 is twenty." in seen[0] and "The q2 is" not in seen[0]


def test_a_late_row_of_a_long_csv_is_found(run, script, model):
    Path("a.csv").write_text("id,note\n" + "".join(f"{n},fine\n" for n in range(2500)) + "0,a leak")
    script.task = (call("Find", text="leak"),)
    run(docs="a.csv", settings={"embedding_model": "openai:letters"})
    assert all(words in model.calls("task")[1].text for words in ("note: a leak", "a.csv: 1 found"))


def tables_in(text):
    extract = readers.read(kinds.File(text.encode(), ".csv"))
    return [(list(filter(None, found.names)), len(found.rows)) for found in extract.listed]


@pytest.mark.parametrize(
    ("text", "tables"),
    [
        (
            "Town,Size,,Fruit,Cost\nAyr,5,,Fig,1\nEly,6,,Plum,2\nRye,7,,,\n",
            [(["Town", "Size"], 3), (["Fruit", "Cost"], 2)],
        ),
        ("Town,Size,,Rank,Cost\nAyr,5,,1,1\nEly,6,,2,2\n", [(["Town", "Size", "Rank", "Cost"], 2)]),
        ("```csv\nFirm,Town\nAcme,Ayr\n```\n", [(["Firm", "Town"], 1)]),
        ("Firm,Sales\n(name),(EUR)\nAcme,\nBirch,\n", [(["Firm", "Sales"], 2)]),
    ],
)
def test_a_sheet_gives_its_real_rows(text, tables):
    assert tables_in(text) == tables
