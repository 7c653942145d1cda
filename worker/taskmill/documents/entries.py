"""A table's rows as named values, for a list to work down or a file of columns."""

import tempfile
from datetime import date
from pathlib import Path
from typing import Any

from taskmill_planner.columns import CellValue


def entries_of(parquet: bytes) -> list[dict[str, CellValue]]:
    import duckdb

    with tempfile.TemporaryDirectory(prefix="taskmill-") as folder, duckdb.connect() as database:
        (path := Path(folder, "rows.parquet")).write_bytes(parquet)
        rows = database.read_parquet(str(path))
        return [dict(zip(rows.columns, map(_plain, row), strict=True)) for row in rows.fetchall()]


def _plain(value: Any) -> CellValue:
    plain: CellValue = str(value) if isinstance(value, date) else value
    return plain
