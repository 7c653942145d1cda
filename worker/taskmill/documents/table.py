"""This module describes a collection's table as the tools see it.

The rows are stored as Parquet.
"""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from taskmill_planner.text.strings import unused_name
from taskmill_planner.types import Value


class Column(Value):
    name: str  # as the file has it, so it may need quoting in SQL
    type: str  # DuckDB's: BIGINT, DOUBLE, DATE, TIMESTAMP, BOOLEAN or VARCHAR


class Table(Value):
    # The name for SQL is in lower case, has no spaces or signs, and is unique within an objective.
    name: str
    source: str  # the file's name, as citations give it
    document: str  # the file's digest
    part: int = 0  # which of the file's tables it is
    sheet: str = ""  # the sheet's name, or a place in a document, such as "page 3, table 2"
    in_text: bool = False  # whether it stands among the text of a document
    caption: str = ""
    rows: int
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()  # what the reader assumed, such as "T" being a gap among numbers


# The words that DuckDB doesn't take for a table's name unless they are quoted.
_RESERVED = frozenset(
    re.findall(
        r"\w+",
        """all analyse analyze and anti any array as asc asof asymmetric at authorization binary
        both by case cast check collate collation column columns concurrently constraint
        create cross default deferrable desc describe distinct do else end except false fetch
        for foreign freeze from full generated glob group having ilike in initially inner
        intersect into is isnull join lambda lateral leading left like limit map natural not
        notnull null offset on only or order outer overlaps pivot pivot_longer pivot_wider
        placing positional primary qualify references returning right select semi show similar
        some struct summarize symmetric table tablesample then to trailing true try_cast tuple
        union unique unpack unpivot using variadic verbose when where window with""",
    )
)


_LONGEST_STEM = 35


def named(tables: Iterable[Table]) -> list[Table]:
    """Return the tables, each with a unique SQL name.

    The name comes from the table's file, and also from its sheet if the file holds several tables.
    """
    tables = list(tables)
    several = {table.source for table in tables if table.part or table.in_text}
    found: dict[str, Table] = {}
    for table in tables:
        stem = PurePosixPath(table.source.split("?")[0] or table.source).stem
        words = f"{stem[:_LONGEST_STEM]} {table.sheet}" if table.source in several else stem
        name = unused_name(_identifier(words), found)
        found[name] = table.model_copy(update={"name": name})
    return list(found.values())


def _identifier(words: str) -> str:
    name = re.sub(r"[\W_]+", "_", words.lower())[:60].strip("_") or "data"
    return f"t_{name}" if name[0].isdigit() or name in _RESERVED else name
