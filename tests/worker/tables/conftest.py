from pathlib import Path

import pytest


@pytest.fixture
def many():
    Path("m").mkdir()
    for number in range(30):
        Path(f"m/{number:02}.txt").write_text(f"The fee is {number}.")
    return {"docs": "m", "column": "fee:number=What fee?"}
