"""This module reads the columns that a user gives: in options, as values, or in a file."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from taskmill.documents.kinds import File, suffix_of
from taskmill.objectives.inputs import text_of
from taskmill.objectives.spec import Columns
from taskmill_config.errors import Flag, UsageError, concerning
from taskmill_planner.columns import fault_of
from taskmill_planner.text.strings import clean, one_line
from taskmill_planner.types import Column

_WRITTEN = re.compile(r"(?P<name>[^:=]*)(?::(?P<type>[^=]*))?=(?P<question>.*)", re.DOTALL)
_FIELDS = "name, type and question"
_LARGEST_FILE_BYTES = 1_000_000


@concerning("column")
def given_columns(written: Sequence[str], columns: Columns | None) -> list[Column]:
    if isinstance(columns, str | os.PathLike):
        columns = _in_file(Path(columns))
    found = [_column(fields) for fields in columns or ()]
    for text in written:
        if not (isinstance(text, str) and (match := _WRITTEN.fullmatch(text))):
            example = '"audit:bool=May we audit their books?"'
            raise UsageError(
                f"Write the column {str(text)[:60]!r} as NAME[:TYPE]=QUESTION, such as {example}."
            )
        found.append(_column(match.groupdict()))
    return found


@concerning("column")
def require_sound(columns: Sequence[Column], kept: Sequence[str]) -> None:
    for at, column in enumerate(columns):
        if fault := fault_of(column, columns[:at], kept):
            raise UsageError(f"The column {column.name[:60]!r} won't do. {fault}")


def _column(fields: Any) -> Column:
    if not isinstance(fields, Mapping):
        raise UsageError(f"Each of the columns needs the fields {_FIELDS}.")
    said = {
        str(k).strip().lower(): one_line(clean(str(v))) for k, v in fields.items() if v is not None
    }
    if unknown := said.keys() - Column.model_fields.keys():
        raise UsageError(f"A column has no field {min(unknown)[:60]!r}. Its fields are {_FIELDS}.")
    kind = said.get("type") or "text"
    return Column(
        name=said.get("name", ""),
        type=kind if "|" in kind else kind.lower(),
        question=said.get("question", ""),
    )


def _in_file(path: Path) -> list[Any]:
    from taskmill.documents.entries import entries_of
    from taskmill.documents.readers import read_files

    try:
        with path.expanduser().open("rb") as file:
            data = file.read(_LARGEST_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(
            f"Can't read {path}: {error.strerror}. Check ", Flag("columns"), "."
        ) from None
    mend = f"Give JSON Lines or CSV, with the fields {_FIELDS}."
    if len(data) > _LARGEST_FILE_BYTES:
        raise UsageError(f"{path} is over 1 MB, which no list of columns is. {mend}")
    suffix = suffix_of(path.name)
    if suffix in (".jsonl", ".ndjson"):
        return _json_lines(text_of(data, path), path, mend)
    (extract,) = read_files([File(data, suffix if suffix not in ("", ".txt") else ".csv")])
    if len(extract.parquet) != 1:
        why = "; ".join(extract.problems) or "it holds no list of them"
        raise UsageError(f"Can't take columns from {path}: {why}. {mend}")
    (listed,) = extract.listed
    for number, cells in listed.rows.items():
        if listed.header_width and any(cells[listed.header_width :]):
            mend = "Put a question that holds a comma in double quotes."
            raise UsageError(f"Row {number} of {path} has more cells than its header. {mend}")
    if "question" not in map(str.lower, listed.names):
        raise UsageError(f"The first row of {path} doesn't name the fields. {mend}")
    return [
        {name: value for name, value in entry.items() if name.lower() in Column.model_fields}
        for entry in entries_of(listed)
    ]


def _json_lines(text: str, path: Path, mend: str) -> list[Any]:
    found = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            found += [json.loads(line)] if line.strip() else []
        except (ValueError, RecursionError):
            raise UsageError(f"Line {number} of {path} isn't JSON. {mend}") from None
    if not found:
        raise UsageError(f"{path} holds no column. {mend}")
    return found
