"""The benchmarks of claims and of tables score what the product says."""

import json
import re
from pathlib import Path

import claims
import filings
import records
import table
from support import files
from support.script import cite, judging, plan
from support.table import copying, reporting


def write_lines(path, *lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def test_claims_are_judged_in_a_batch_and_a_second_run_calls_no_model(model, script, capsys):
    pairs = [("Costs fell.", False), ("Costs went up.", True), ("Costs rose by 9%.", False)]
    write_lines(
        "set/pairs.jsonl",
        *(
            {"id": n, "claim": c, "quotes": ["Costs rose."], "supported": s}
            for n, (c, s) in enumerate(pairs)
        ),
    )
    script.judge = judging(contradicted="fell")
    assert [claims.main(["set", "--out", "out"]) for _ in range(2)] == [0, 0]
    verdicts = map(json.loads, Path("out/verdicts.jsonl").read_text().splitlines())
    assert [(v["id"], v["flagged"]) for v in verdicts] == [("0", True), ("1", False), ("2", True)]
    printed = capsys.readouterr().out
    assert (len(model.asked), "accuracy, % | 100 |" in printed) == (1, True)
    assert re.findall(r"those that pass with .* \| (\d+) \|", printed) == ["0"] * 6


def test_a_filings_claims_are_counted_and_each_answer_gets_a_page(redis, model, script, capsys):
    asked = {"id": "q1", "question": "What were the sales?", "answers": ["9"], "support": ["a.md"]}
    write_lines("set/questions.jsonl", asked)
    Path("set/docs").mkdir()
    Path("set/docs/a.md").write_text("Sales were 9 euros.")
    script.plan = plan("What were the sales?")
    script.task = lambda asked: f"Sales were 9 euros {cite(asked, 'Sales')}."
    assert filings.main(["set", "--out", "out"]) == 0
    assert "| Claims marked | 0 |" in capsys.readouterr().out
    assert Path("out/q1.md").read_text().startswith("Label: 9\n\ndone: ")


def test_records_are_scored_against_their_labels(redis, model, script, capsys):
    write_lines("set/a.jsonl", {"item": "nail", "amount": 2}, {"item": "bolt", "amount": 3})
    Path("set/a.pdf").write_bytes(files.pdf("A nail costs 2.", "A bolt costs 3."))
    said = [{"at": [1], "values": ["nail", "2"]}, {"at": [2], "values": ["bolt", "4"]}]
    script.records, script.task = {"records": said}, reporting
    assert records.main(["set", "--out", "out"]) == 0
    printed = capsys.readouterr().out
    assert "| Records exactly right | 1 of 2 |" in printed and "| Wrong or extra | 1 |" in printed


def test_cells_are_scored_beside_the_baseline_and_an_empty_table(redis, model, script, capsys):
    columns = [("law", "text"), ("audit", "bool")]
    write_lines("set/columns.jsonl", *({"name": n, "type": t, "question": "?"} for n, t in columns))
    cells = {
        "law": {"value": "Iowa", "quotes": ["State of Iowa"]},
        "audit": {"value": False, "quotes": []},
    }
    write_lines("set/labels.jsonl", {"source": "a.md", "cells": cells})
    Path("set/docs").mkdir()
    Path("set/docs/a.md").write_text("The law is the State of Iowa.")
    script.row, script.task, script.other = copying, reporting, lambda _: {"value": "true"}
    assert table.main(["set", "--out", "out"]) == 0
    printed = capsys.readouterr().out
    assert "| Cells right, % | 100 | 0 | 50 (0 to 100) |" in printed
    assert "label's | 1 of 1 |" in printed
