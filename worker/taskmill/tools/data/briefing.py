"""What a model is told of an objective's tables: those that fit its task best."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from taskmill.documents.table import Table
from taskmill.tools.context import ToolContext
from taskmill.tools.data.database import BadQuery
from taskmill.tools.data.schemas import bare_schema, schemas
from taskmill.tools.data.tables import Tables
from taskmill_planner.small_model.queries import name_terms, spaced
from taskmill_planner.text.sizes import clip, squeeze
from taskmill_planner.text.words import one_line, term_set
from taskmill_planner.types import Limits, Passage

_MOST_LISTED = 12
_SCHEMA = "schema:1"  # a field of the stored document; a new form of line gets a new name


class TableBriefing(NamedTuple):
    lines: tuple[str, ...] = ()
    about_tables: bool = False


def briefing(tables: Tables) -> TableBriefing:
    context = tables.context
    if not tables.by_name:
        return TableBriefing()
    wanted = term_set(context.subject)
    likely = sorted(tables.by_name, key=lambda n: -len(wanted & name_terms(_about(tables, n))))
    columns = _schemas(tables, likely[:_MOST_LISTED])
    rivals = [f"{passage.heading or passage.source} {passage.text}" for passage in _rivals(tables)]
    texts = [f"{_about(tables, name)} {_values(listed)}" for name, listed in columns.items()]
    scores = _fits(context, texts + rivals)
    fit = {
        # To name a table is a surer sign than to share a word with one of its columns.
        name: score + 0.25 * bool(wanted & name_terms(name))
        for name, score in zip(columns, scores, strict=False)
    }
    ranked = sorted(fit, key=lambda name: -fit[name])
    lines = [_line(name, tables.by_name[name], columns[name]) for name in ranked]
    lines = [clip(lines[0], tables.most_tokens // 2), *squeeze(lines[1:], tables.most_tokens // 2)]
    if others := likely[_MOST_LISTED:]:
        lines.append(clip(f"-- {len(others):,} more tables: {', '.join(others)}", 150))
    about_tables = all(fit[ranked[0]] > score for score in scores[len(texts) :])
    return TableBriefing(tuple(filter(None, lines)), about_tables)


def _about(tables: Tables, name: str) -> str:
    table = tables.by_name[name]
    return spaced(f"{table.source} {table.sheet} table: {', '.join(c.name for c in table.columns)}")


def _values(schema: str) -> str:
    return " ".join(re.findall(r"'([^']*)'", schema))


def _line(name: str, table: Table, columns: str) -> str:
    return one_line(f"{name}({columns}) -- {table.rows:,} rows, from {table.source} {table.sheet}")


def _schemas(tables: Tables, names: Sequence[str]) -> dict[str, str]:
    """Computed once, and kept with the document."""
    documents, found = tables.context.store.documents, {}
    for name in names:
        table = tables.by_name[name]
        if stored := documents.get([table.document], f"{_SCHEMA}:{table.part}")[0]:
            found[name] = stored.decode()
    if missing := {name: tables.by_name[name] for name in names if name not in found}:
        with suppress(BadQuery):  # too slow or too large: the columns' names will do
            found |= tables.compute(schemas, missing, missing)
        for name, table in missing.items():
            schema = found.setdefault(name, bare_schema(table))
            documents.put(table.document, f"{_SCHEMA}:{table.part}", schema.encode())
    return {name: found[name] for name in names}


def _rivals(tables: Tables) -> list[Passage]:
    """The passages of other documents that fit the subject best."""
    context, tabular = tables.context, {table.document for table in tables.by_name.values()}
    embedder, subject, found = context.embedder, context.subject, []
    for collection in context.objective.collections:
        shelf = context.library.open(collection, lambda progress: None)
        if any(passage.document not in tabular for passage in shelf.passages):
            vector = embedder.embed([subject]) if embedder.reads(subject) else None
            hits = shelf.search(subject, vector, Limits(window_tokens=100_000)).passages
            found += [passage for passage in hits if passage.document not in tabular][:3]
    return found


def _fits(context: ToolContext, texts: Sequence[str]) -> list[float]:
    """The share of the subject's words that each text has, plus its nearness in meaning."""
    wanted = term_set(context.subject)
    near = context.embedder.similarity(context.subject, texts) if len(texts) > 1 else None
    return [
        len(wanted & term_set(text)) / max(1, len(wanted)) + nearness
        for text, nearness in zip(texts, near or [0] * len(texts), strict=True)
    ]
