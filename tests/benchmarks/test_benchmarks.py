"""The benchmark commands count rightly, and resume."""

import json
import re
from pathlib import Path

import pytest

import questions
import reports
from rig import scores
from support.script import answer, call, cite, plan, title_of


@pytest.mark.parametrize(
    ("said", "right", "question", "f1"),
    [
        ("The Orn bridge.", "Orn Bridge", "Which?", 1),
        ("Leeds, England", "Leeds", "Where?", 2 / 3),
        ("", "Leeds", "Where?", 0),
        ("青葉橋です", "青葉橋", "どこですか", 0.75),
    ],
)
def test_f1(said, right, question, f1):
    assert scores.f1(said, [right], question) == pytest.approx(f1)


def test_an_interval_is_as_wide_as_theory_says():
    assert scores.interval([0, 1] * 50, 100) == "50 (40 to 60)"


@pytest.fixture
def folder(tmp_path, docs):
    (tmp_path / "set").mkdir()
    Path(docs).rename("set/docs")
    rows = [
        ("How long is the Vell Tunnel?", "4 km", "tunnel.txt"),
        ("Who designed the Orn Bridge?", "Ida Holm", "bridge.md"),
    ]
    lines = [
        json.dumps({"id": n, "question": question, "answers": [answer], "support": [support]})
        for n, (question, answer, support) in enumerate(rows)
    ]
    Path("set/questions.jsonl").write_text("\r\n".join(lines), encoding="utf-8-sig")
    return str(tmp_path / "set")


def knows_only_the_tunnel(asked):
    if "tools" in asked.body:
        return "4 km" if asked.messages[-1][0] == "tool" else call("search", query="tunnel")
    return {"answer": "4 km"} if "response_format" in asked.body else "Final Answer: it is 4 km"


def agent_that_knows_only_the_tunnel(asked):
    if "Tunnel" in title_of(asked) and "4 km" in asked.text:
        return answer(f"4 km {cite(asked, '4 km')}")
    return answer("", found=False)


def row(table, name):
    return [cell.split()[0] for cell in re.search(rf"\| {name} \|(.*)\|", table)[1].split("|")]


def test_every_system_is_scored_and_a_second_run_calls_no_model(
    folder, client, model, script, capsys
):
    script.plan = lambda asked: plan(asked.text.rpartition("Objective: ")[2])
    script.other, script.task = knows_only_the_tunnel, agent_that_knows_only_the_tunnel
    assert questions.main([folder, "--out", "out"]) == 0
    table, calls = capsys.readouterr().out, len(model.asked)
    assert table.startswith("|  | taskmill | single | agent | babyagi | removed |")
    assert row(table, "F1") == ["50", "50", "50", "50", "0"]
    assert row(table, "Abstained, %") == ["50", "0", "0", "0", "100"]
    assert row(table, "Calls")[:3] == ["4.0", "1.0", "2.0"]
    assert (questions.main([folder, "--out", "out"]), len(model.asked)) == (0, calls)
    assert capsys.readouterr().out == table


def test_a_folder_without_questions_is_explained(client, capsys):
    assert questions.main(["nowhere", "--out", "out"]) == 2
    assert "Can't read nowhere/questions.jsonl" in capsys.readouterr().err


def test_facts_are_counted_in_each_report(tmp_path, client, script, capsys):
    (tmp_path / "cases/plan").mkdir(parents=True)
    Path("cases/plan/objective.toml").write_text(
        'objective = "Plan a picnic"\n'
        'facts = [{text = "Food", all = ["bread"]}, {text = "Weather", all = ["rain"]}]'
    )
    script.task = "Bring Bread."
    assert reports.main(["cases", "--out", "out"]) == 0
    assert row(capsys.readouterr().out, "Facts covered, %") == ["50"]


def test_the_open_objectives_can_be_read(root):
    assert len(reports.read_cases(root / "benchmarks/objectives")) == 10
