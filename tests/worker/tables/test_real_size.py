"""Long documents are read whole, budgets are used up, and a large table is never held whole."""

import json
import logging
import os
import re
import shlex
from pathlib import Path

import pytest

import taskmill
from support.table import copying, reporting

FEE = {"docs": "d", "column": "fee:number=What fee?"}
PRICED = {"input_price": 3, "output_price": 15, "check_claims": "code", "context_tokens": 400_000}


@pytest.fixture(autouse=True)
def _scripted(script):
    script.row, script.task = copying, reporting
    Path("d").mkdir()


def write(name, size, middle="The fee is 7.", end=""):
    half = " ".join(f"Clause {n} binds both of the parties to it." for n in range(size // 84))
    Path("d", name).write_text(f"# Lease\n\n{half} {middle} {half.replace('Clause', 'Term')} {end}")


def test_a_document_over_the_window_is_read_in_parts_and_silence_is_of_all_of_it(run, model):
    write("long.md", 60_000)
    result = run(docs="d", column=[FEE["column"], "law=Which law?"])
    fee, law = result.table.rows[0].cells.values()
    assert (fee.value, fee.state, law.state, law.coverage) == (7, "found", "not_stated", "read")
    shown = "".join(asked.text for asked in model.calls("row"))
    assert set(re.findall(r"\w+ \d+ binds", Path("d/long.md").read_text())) == set(
        re.findall(r"\w+ \d+ binds", shown)
    )


@pytest.mark.parametrize("is_settled", [True, False])
def test_parts_that_disagree_are_put_side_by_side_and_the_cell_names_both(run, script, is_settled):
    def choosing(asked):
        if "different answers" not in asked.text:
            return copying(asked)
        number = int(re.search(r"^\[(\d+)\] The fee is 9", asked.text, re.M)[1])
        assert "The fee is 7" in asked.text
        return {"cells": [{"column": "fee", "sentences": [number], "value": "9" * is_settled}]}

    script.row = choosing
    write("long.md", 60_000, end="The fee is 9.")
    cell = run(**FEE).table.rows[0].cells["fee"]
    assert (cell.value, cell.state) == ((9, "found") if is_settled else (7, "unverified"))
    assert f'Another part of the document gives "{7 if is_settled else 9}"' in cell.reason


def test_four_texts_of_500_kb_fit_the_default_budget(run):
    for number in range(4):
        write(f"{number}.md", 500_000, f"The fee is {number}.")
    result = run(**FEE, settings={"context_tokens": 400_000, "check_claims": "code"})
    assert (result.state, result.table.counts.done) == ("done", 4)


def test_work_uses_nearly_all_of_its_share_and_never_passes_the_cap(run, model):
    for number in range(8):
        write(f"{number}.md", 100_000, f"The fee is {number}.")
    result = run(**FEE, max_tokens=190_000, max_parallel=1, settings=PRICED)
    assert result.stop_reason == "max_tokens"
    assert 0.7 * 190_000 < model.tokens <= 190_000


def test_the_estimate_comes_first_and_its_proposal_is_enough(run, model, caplog, cli, monkeypatch):
    for number in range(12):
        write(f"{number:02}.md", 120_000 if number % 4 == 3 else 10_000, f"The fee is {number}.")
    with caplog.at_level(logging.INFO, "taskmill"):
        sample = run(**FEE, sample=3, max_cost=0.2, settings=PRICED)
    first = int(re.search(r"will take about ([\d,]+) tokens", caplog.text)[1].replace(",", ""))
    command = shlex.split(sample.reason.rpartition("taskmill ")[2])
    monkeypatch.setenv("TASKMILL_CONTEXT_TOKENS", str(PRICED["context_tokens"]))
    cli(*command), cli("worker", "--burst")
    whole = taskmill.Client().result(sample.id)
    assert (whole.state, whole.table.counts.done) == ("done", 12)
    assert sample.table.estimate.cost_usd == pytest.approx(whole.usage.cost_usd, rel=0.2)
    assert first == pytest.approx(model.tokens, rel=0.3)


def test_a_cap_that_will_not_cover_the_table_is_named_at_once(redis, model, caplog):
    for number in range(10):
        write(f"{number}.md", 40_000, f"The fee is {number}.")
    taskmill.Client(**PRICED).submit("Go", **FEE, max_cost=0.2)
    assert re.search(r"limit of \$0.2 is likely to cover only [345] of the 10 rows", caplog.text)
    assert model.asked == []


def test_a_total_below_what_is_used_is_refused(run, model):
    for number in range(3):
        write(f"{number}.md", 10_000, f"The fee is {number}.")
    sample, calls = run(**FEE, sample=1), len(model.asked)
    with pytest.raises(taskmill.UsageError, match=r"--max-tokens is a total, and .* has used"):
        taskmill.run(resume=sample.id, max_tokens=1000)
    assert len(model.asked) == calls


def test_a_row_model_fills_the_rows_and_the_main_model_writes(run, model):
    write("a.md", 100)
    model.models.append({"id": "cheap"})
    run(**FEE, model="scripted", settings={"row_model": "cheap"})
    assert {asked.body["model"] for asked in model.calls("row")} == {"cheap"}
    assert {asked.body["model"] for asked in model.calls("task")} == {"scripted"}


def test_a_reused_cell_is_stored_once(run, client, redis):
    write("a.md", 100)
    again = client.rerun(run(**FEE).id)
    key = f"{os.environ['TASKMILL_KEY_PREFIX']}:{{}}:{again.id}"
    stored = b"".join(v for part in ("subjects", "rows") for v in redis.hvals(key.format(part)))
    assert (stored.count(b'"value":7'), again.table.rows[0].cells["fee"].value) == (1, 7)


def test_the_streamed_result_and_trace_are_those_of_the_client(run, client, cli):
    for number in range(3):
        write(f"é {number}.md", 100, f"The fee is {number}.")
    result = run(**FEE)
    assert cli.json("result", result.id) == json.loads(result.model_dump_json())
    assert cli.json("trace", result.id) == [
        json.loads(call.model_dump_json()) for call in client.trace(result.id)
    ]
