"""This module copies an objective's spec with changes, and finds its sources again."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

from taskmill.blobs.errors import MissingBlob
from taskmill.documents import kinds
from taskmill.documents.decoding import checked_encoding
from taskmill.documents.gathered import Gathered
from taskmill.documents.sources import can_read, gather, is_url, shown_name
from taskmill.objectives.column_options import given_columns
from taskmill.objectives.spec import ObjectiveSpec, given_options
from taskmill.objectives.submission import RerunSource
from taskmill.retrieval.file_names import references_of
from taskmill.store import Store
from taskmill.store.records import Objective
from taskmill.tables.rows import StoredRows
from taskmill.tables.subjects import PreviousTable
from taskmill_config.errors import Flag, UsageError
from taskmill_config.settings import Settings
from taskmill_planner.types import RowSource

log = logging.getLogger("taskmill")


class Rerun(NamedTuple):
    earlier: Objective
    options: ObjectiveSpec
    again: RerunSource


def prepare(
    store: Store,
    settings: Settings,
    objective_id: str,
    changes: ObjectiveSpec,
    *,
    reads_paths: bool,
) -> Rerun:
    """Return an objective's spec with changes. They replace its options, but columns are added."""
    given, old = given_options(changes), store.objectives.find(objective_id)
    if old.turn:
        raise UsageError(f"{old.id} is a turn of a conversation. Run {old.turn.about} again.")
    table = previous_table(store, old)
    added = given_columns(given.pop("column", ()), given.pop("columns", None))
    replaced = {column.name.lower(): column for column in added}
    earlier = table.plan.columns if table else given_columns((), old.spec.get("columns"))
    columns = [replaced.pop(column.name.lower(), column) for column in earlier]
    columns += [column for column in added if column not in columns]
    options = old.spec | given | {"columns": [column.model_dump() for column in columns]}
    if old.schedule and "notify" not in given:
        options.pop("notify", None)
    adds_private_sources = not old.collections and given.keys() & {"docs", "index"}
    if "web" not in given and (adds_private_sources or "from_" in given):
        options.pop("web", None)  # so that the safe default is chosen anew
    if table and added:
        table = table._replace(is_the_users=True)
    if old.question and "clarify" not in given:  # it has been asked once
        options.pop("clarify", None)
    again = RerunSource(old, table)
    if "docs" not in given:
        again = _with_sources(again, store, settings, options, given, reads_paths)
    elif "reference" not in given and references_of(store.documents, old):
        options["reference"] = _references_again(old, reads_paths)
    return Rerun(old, cast(ObjectiveSpec, options), again)


def previous_table(store: Store, old: Objective) -> PreviousTable | None:
    """Return the table that a new run starts with, so that the two can be compared.

    That is the first table, unless it took its rows from other tasks. The review adds the rest.
    """
    table = next(iter(old.tables.values()), None)
    if table is None or table.plan.rows in (None, RowSource.QUERY):
        return None
    if table.plan.rows is RowSource.FOUND and table.task.depends_on and not table.plan.searches:
        return None
    return PreviousTable(table.plan, StoredRows(store, old, table).unreviewed(), table.is_the_users)


def _with_sources(
    again: RerunSource,
    store: Store,
    settings: Settings,
    spec: dict[str, Any],
    given: dict[str, Any],
    reads_paths: bool,
) -> RerunSource:
    old, docs, encoding = again.earlier, spec.get("docs", ()), spec.get("encoding")
    assert old is not None
    folder, new = Path(old.folder), given.get("reference", ())
    references = () if new else spec.get("reference", ())
    paths = [source for source in (*docs, *references) if not is_url(source)]
    gone = [path for path in paths if not (reads_paths and can_read(path, folder))]
    there = [source for source in docs if source not in gone]
    if (docs or references) and (not gone or (there and set(gone).isdisjoint(references))):
        fresh = gather(there, settings, encoding, folder, references)
        if gone and old.collection:
            log.warning(
                "%s can't be read again from here, so stored copies serve.", ", ".join(gone)
            )
            _add_stored(fresh, store, old.collection, [shown_name(path, folder) for path in gone])
        sources: Gathered | None = _with(fresh, new, settings, spec)
        return again._replace(sources=sources, folder=old.folder, stale=gone)
    is_a_list = again.table is not None and again.table.plan.rows is RowSource.LIST
    if old.collection or is_a_list:
        log.warning("Its sources can't be read again from here, so the stored copies serve.")
    sources = _stored(store, old.collection, encoding) if old.collection else None
    if sources and new:
        for name in sources.references:
            del sources.documents[name]
        sources.references = []
    sources = _with(sources or Gathered(), new, settings, spec) if new else sources
    return again._replace(
        sources=sources, folder=old.folder, keeps_its_list=is_a_list, stale=[*docs, *references]
    )


def _with(
    sources: Gathered, references: Sequence[Any], settings: Settings, spec: dict[str, Any]
) -> Gathered:
    """Add new references to the sources and the spec. Their paths start from the current folder."""
    if references:
        sources.add_references(gather(references, settings, spec.get("encoding")))
        spec["reference"] = [
            s if is_url(s) else str(Path(s).expanduser().absolute()) for s in references
        ]
    return sources


def _references_again(old: Objective, reads_paths: bool) -> list[str]:
    given = old.spec.get("reference", ())
    paths = [source for source in given if not is_url(source)]
    if not given or not all(reads_paths and can_read(path, Path(old.folder)) for path in paths):
        raise UsageError(
            "Its references can't be read again from here. Give ", Flag("reference"), "."
        )
    return [s if is_url(s) else str(Path(old.folder, Path(s).expanduser())) for s in given]


def _stored(store: Store, collection: str, encoding: str | None) -> Gathered:
    gathered = Gathered(checked_encoding(encoding))
    _add_stored(gathered, store, collection, None)
    manifest = store.documents.manifest(collection)
    gathered.retrieved, gathered.references = dict(manifest.retrieved), list(manifest.references)
    gathered.require_some()
    return gathered


def _add_stored(
    gathered: Gathered, store: Store, collection: str, under: list[Path] | None
) -> None:
    """Add a collection's files: all of them, or those that came from some files and folders."""

    def is_wanted(name: str) -> bool:
        is_there = under is None or any(map(Path(name).is_relative_to, under))
        return is_there and name not in gathered.documents

    manifest = store.documents.manifest(collection)
    gathered.unread += [file for file in manifest.unread if is_wanted(file.name)]
    gathered.roots += filter(is_wanted, manifest.roots)
    for name, digest in (pair for pair in manifest.documents if is_wanted(pair[0])):
        read = partial(store.documents.field, digest, "data")
        try:
            gathered.add(name, read() or b"", kinds.parsed(digest).suffix, read)
        except MissingBlob:
            gathered.leave_out(name, "its stored copy is missing")
