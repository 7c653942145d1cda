import json
from pathlib import Path

import ablation


def test_every_aid_names_a_real_function():
    assert all(callable(getattr(aid.module, aid.function)) for aid in ablation.AIDS.values())


def test_an_aid_is_taken_away_and_a_second_run_calls_no_model(client, model, play, docs, capsys):
    Path("set").mkdir()
    Path(docs).rename("set/docs")
    row = {"id": 1, "question": "How long?", "answers": ["4 km"], "support": ["tunnel.txt"]}
    Path("set/questions.jsonl").write_text(f"{json.dumps(row)}\n" * 2)

    def query(asked):
        """Right only while it isn't shown the table that has nothing to do with the others."""
        shown = asked.messages[-1][1]
        distracted = "weather(" in shown and "orders(" in shown
        return {"sql": "" if distracted else "SELECT count(*) - 35 FROM orders"}

    play(query=query)
    arguments = ["set", "--out", "out", "--systems", "few-tables"]
    assert ablation.main(arguments) == 0
    table, calls = capsys.readouterr().out, len(model.asked)
    assert table.splitlines()[2:] == ["| With all | 20 |", "| Without few-tables | 0 |"]
    assert (ablation.main(arguments), len(model.asked)) == (0, calls)
