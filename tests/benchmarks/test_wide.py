import gzip
import json
from contextlib import closing
from pathlib import Path

import offline_web
import wide
from support import directory
from support.script import plan, table_task
from support.table import reporting


def test_a_missed_row_and_a_wrong_figure_are_counted(redis, model, script, monkeypatch, capsys):
    pages = [("/list", "Directory of mills", "[Mill 1.](/1)\n[Mill 2.](/2)")]
    pages += [(f"/{n}", f"Mill {n}", f"It is organic.\nIt charges 10{n} euros.") for n in (1, 2)]
    with gzip.open("pages.jsonl.gz", "wt") as file:
        for page in pages:
            print(json.dumps(dict(zip(("path", "title", "text"), page, strict=True))), file=file)
    rows = [{"name": f"Mill {n}", "price": price} for n, price in ((1, 101), (2, 7), (3, 103))]
    job = {"objective": directory.OBJECTIVE, "rows": rows, "recommend": "Mill 1"}
    Path("job.json").write_text(json.dumps(job))
    script.plan, script.design = plan(table_task("List them"), evidence=True), directory.DESIGN
    script.listing = lambda asked: {"items": [{"name": "Mill 1"}, {"name": "Mill 2"}]}
    script.task = lambda a: (directory.looking_up if directory.is_for_a_row(a) else reporting)(a)
    with closing(offline_web.OfflineWeb(Path())) as web:
        for name, value in web.variables.items():
            monkeypatch.setenv(name, value)
        assert wide.main([".", "--out", "out"]) == 0
    printed = capsys.readouterr().out
    assert "| Right rows | 1 of 3 |" in printed and "| Wrong rows | 1 |" in printed
    assert Path("out/table.xlsx").exists()
