"""What a reader gets out of a file. It has no name, as the same bytes may have several."""

from collections.abc import Iterable

from pydantic import Field

from taskmill.documents.table import Table
from taskmill_planner.types import Passage, Value


class Extract(Value):
    passages: tuple[Passage, ...] = ()
    tables: tuple[Table, ...] = ()
    parquet: tuple[bytes, ...] = Field(default=(), exclude=True)  # one for each table
    problems: tuple[str, ...] = ()  # why the file, or a part of it, wasn't read


def joined(parts: Iterable[Extract]) -> Extract:
    parts = list(parts)
    return Extract(
        passages=tuple(passage for part in parts for passage in part.passages),
        tables=tuple(table for part in parts for table in part.tables),
        parquet=tuple(data for part in parts for data in part.parquet),
        problems=tuple(problem for part in parts for problem in part.problems),
    )
