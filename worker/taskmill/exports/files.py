"""This module gives an objective's files: those that tasks stored, and those made on demand."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from taskmill.exports import markdown
from taskmill.store.outputs import MAIN_TABLE, REPORT_FILE, SOURCES_FILE, TABLE_FORMS
from taskmill_config.errors import NotFound

if TYPE_CHECKING:
    from taskmill.service.views import Result, Table

OTHER_FORMS = ("report.html", "report.docx")


def table_named(result: Result, name: str) -> Table | None:
    """Return the table that a file holds, if the result has that file."""
    for table in result.tables if name in result.files else ():
        stem = MAIN_TABLE if result.table and table.task == result.table.task else table.name
        if name in (stem + form for form in TABLE_FORMS):
            return table
    return None


def content(
    result: Result, name: str, checked: Mapping[str, str], stored: Callable[[str], bytes | None]
) -> bytes:
    """Return a file. `checked` has the texts of written files as they stand after their check."""
    if name not in result.files:
        raise NotFound(f"{result.id} has no file {name!r}. It has: {', '.join(result.files)}")
    if name in checked:
        return markdown.with_sources(result, checked[name], name).encode()
    if name != REPORT_FILE and (data := stored(name)) is not None:
        return data
    return (markdown.all_quotes(result) if name == SOURCES_FILE else result.markdown()).encode()
