"""This module picks the tables that fit a task best, and describes them for the model."""

from collections.abc import Sequence
from contextlib import suppress

from pydantic import TypeAdapter

from taskmill.documents.table import Table
from taskmill.tools.data.database import BadQuery
from taskmill.tools.data.schemas import bare_columns, described_columns
from taskmill.tools.data.tables import Tables
from taskmill_planner.text.words import closeness, spaced, term_set
from taskmill_planner.types import ColumnSchema, TableSchema

_MOST_LISTED = 12
_FOR_BEING_NAMED = 0.25  # a surer sign than sharing a word with one of a table's columns
_SCHEMA = "schema:2"  # a field of the stored document; a new form gets a new name
_COLUMNS = TypeAdapter(tuple[ColumnSchema, ...])


def likeliest_tables(tables: Tables) -> tuple[TableSchema, ...]:
    subject, similarity = tables.context.subject, tables.context.embedder.similarity
    wanted = term_set(subject)
    likely = sorted(tables.by_name, key=lambda n: -len(wanted & _terms(tables.by_name[n])))
    found = _schemas(tables, likely[:_MOST_LISTED])
    scores = closeness(subject, [spaced(table.description) for table in found], similarity)
    fit = {table.name: score for table, score in zip(found, scores, strict=True)}
    for name in fit:
        if wanted & term_set(spaced(name)):
            fit[name] += _FOR_BEING_NAMED
    return tuple(sorted(found, key=lambda table: -fit[table.name]))


def _terms(table: Table) -> set[str]:
    return term_set(
        *map(spaced, [table.source, table.sheet, table.caption, *(c.name for c in table.columns)])
    )


def _field(table: Table) -> str:
    """Return the field under which a table's schema is stored with its document.

    It doesn't use the table's number, which changes if OCR later finds more tables.
    """
    return f"{_SCHEMA}:{table.part}:{table.sheet}"


def _schemas(tables: Tables, names: Sequence[str]) -> list[TableSchema]:
    """Return the tables' schemas. Each is worked out once, and stored with its document."""
    documents, columns = tables.context.store.documents, {}
    chosen = {name: tables.by_name[name] for name in names}
    for name, table in chosen.items():
        if stored := documents.field(table.document, _field(table)):
            columns[name] = _COLUMNS.validate_json(stored)
    if missing := {name: table for name, table in chosen.items() if name not in columns}:
        with suppress(BadQuery):  # too slow or too large: the columns' names will do
            columns |= tables.compute(described_columns, missing, missing)
        for name, table in missing.items():
            described = columns.setdefault(name, bare_columns(table))
            documents.put(table.document, {_field(table): _COLUMNS.dump_json(described)})
    return [
        TableSchema(
            **table.model_dump(
                include={"source", "sheet", "document", "rows", "caption", "in_text", "notes"}
            ),
            name=name,
            columns=columns[name],
            has_more_columns=len(table.columns) > len(columns[name]),
        )
        for name, table in chosen.items()
    ]
