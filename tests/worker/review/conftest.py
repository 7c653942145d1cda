from pathlib import Path

import pytest

from support.table import copying, reporting


@pytest.fixture
def deals(script):
    """Three made-up contracts. One has a fee that is no number, and so is unverified."""
    script.row, script.task = copying, reporting
    Path("d").mkdir()
    Path("d/a.md").write_text("The law is Scots. The fee is 1200 GBP a month.")
    Path("d/b.md").write_text("The law is Irish.")
    Path("d/c.md").write_text("The law is Scots. The fee is steep.")
    return {"docs": "d", "column": ["law=Which law?", "fee:number=What fee?"]}


@pytest.fixture
def many(script):
    script.row, script.task = copying, reporting
    Path("m").mkdir()
    for number in range(1, 31):
        law = " The law is Scots." * (number % 2)
        Path(f"m/{number:02}.txt").write_text(f"The fee is {number}.{law}")
    return {"docs": "m", "column": ["fee:number=What fee?", "law=Which law?"]}


@pytest.fixture
def cell(client):
    def cell(objective_id, row, column):
        rows = client.result(objective_id).table.rows
        return next(r for r in rows if row in (r.source, r.task)).cells[column]

    return cell
