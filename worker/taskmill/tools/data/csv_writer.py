"""This module writes a query's result as CSV. It runs in an isolated process."""

import csv
import io
from typing import NamedTuple

from taskmill.tools.data.database import MOST_ROWS, BadQuery, Database, Files
from taskmill.tools.data.formatting import spreadsheet_text


class Written(NamedTuple):
    data: bytes
    rows: int
    tables_read: list[str]


def as_csv(files: Files, query: str, largest_mb: int) -> Written:
    database = Database(files)
    result = database.select(query)
    if figure := database.typed_figure(query, result):
        mend = "Cite figures from documents in your answer. A CSV of them needs a table task."
        raise BadQuery(f"{figure} was typed into the query, and is in no table. {mend}")
    if result.more:
        raise BadQuery(f"The result has over {MOST_ROWS:,} rows. Filter or aggregate it.")
    text = io.StringIO()
    writer = csv.writer(text)
    for row in (result.columns, *result.rows):
        writer.writerow(map(spreadsheet_text, row))
        if text.tell() > largest_mb * 10**6:
            raise BadQuery(f"The file would be over {largest_mb} MB. Select fewer rows or columns.")
    # Without the byte order mark, Excel reads UTF-8 as a local encoding.
    return Written(text.getvalue().encode("utf-8-sig"), len(result.rows), result.tables)
