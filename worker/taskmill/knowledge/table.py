"""A table of a collection, as the tools see it. Its rows are stored as Parquet."""

from taskmill_planner.values import Value


class Column(Value):
    name: str  # as the file has it, so it may need quoting in SQL
    type: str  # DuckDB's: BIGINT, DOUBLE, DATE, TIMESTAMP, BOOLEAN or VARCHAR


class Table(Value):
    name: str  # for SQL: lower case, without spaces or signs, and unique among an objective's
    source: str  # the file's name, as citations give it
    document: str  # the file's digest
    part: int = 0  # which of the file's tables it is
    sheet: str = ""
    rows: int
    columns: tuple[Column, ...]
    notes: tuple[
        str, ...
    ] = ()  # what reading it assumed, such as "T" being a gap in a number column
