"""The options and the sources with which an objective is run again."""

import logging
from pathlib import Path
from typing import Any, NamedTuple, cast

from taskmill.documents import kinds
from taskmill.documents.decoding import checked_encoding
from taskmill.documents.sources import Gathered, can_read, gather, is_url
from taskmill.objectives.column_options import given_columns
from taskmill.objectives.spec import ObjectiveSpec, listed
from taskmill.objectives.submission import RerunSource, require_known
from taskmill.objectives.table_options import PreviousTable
from taskmill.store import Store
from taskmill.store.records import Objective, Origin
from taskmill_config.errors import UsageError
from taskmill_config.settings import Settings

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
    """Given options replace the old ones, and columns are added."""
    require_known(changes, ObjectiveSpec)
    old = store.objectives.find(objective_id)
    if old.turn:
        raise UsageError(f"{old.id} is a turn of a conversation. Run {old.turn.about} again.")
    given: dict[str, Any] = {
        k: v for k, v in changes.items() if v is not None and v not in ((), [])
    }
    origin, options = old.origin or Origin(), _options_of(old)
    if "model" in given and "max_cost" in origin.unset:  # the new one may have no price
        del options["max_cost"]
    added = given_columns(listed(given.pop("column", None)), given.pop("columns", None))
    earlier = old.table.columns if old.table else []
    replaced = {column.name.lower(): column for column in added}
    columns = [replaced.pop(column.name.lower(), column) for column in earlier]
    columns += [column for column in added if column not in columns]
    options |= given | {"columns": [column.model_dump() for column in columns]}
    table = (
        PreviousTable(old.table, list(store.rows.all(old.id, old.table.rows)))
        if old.table
        else None
    )
    again = RerunSource(old, table)
    if "docs" not in given:
        again = _with_sources(again, store, settings, options.pop("encoding", None), reads_paths)
    return Rerun(old, cast(ObjectiveSpec, options), again)


def _options_of(old: Objective) -> dict[str, Any]:
    """A limit that was left to grow grows anew."""
    origin = old.origin or Origin()
    grows = set(origin.unset) - {"max_cost", "max_parallel"}
    options = {name: value for name, value in old.budget if name not in grows}
    return options | {
        "model": None if old.python_llm else old.model.name,
        "encoding": origin.encoding,
        "index": [index.name for index in old.indexes],
        "web": old.web,
        "review_plan": old.review_plan,
        "approve": old.approve,
        "notify": None if old.schedule else old.notify,
        "each": old.table.each if old.table else None,
    }


def _with_sources(
    again: RerunSource, store: Store, settings: Settings, encoding: str | None, reads_paths: bool
) -> RerunSource:
    old = again.earlier
    assert old is not None
    origin = (old.origin or Origin()).model_copy(update={"encoding": encoding})
    paths, folder = [source for source in origin.docs if not is_url(source)], Path(origin.folder)
    if origin.docs and all(reads_paths and can_read(path, folder) for path in paths):
        return again._replace(
            sources=gather(origin.docs, settings, encoding, folder), origin=origin
        )
    is_a_list = again.table is not None and again.table.state.each == "row"
    if old.collection or is_a_list:
        log.warning("Its sources can't be read again from here, so the stored copies serve.")
    sources = _stored(store, old.collection, encoding) if old.collection else None
    return again._replace(sources=sources, origin=origin, keeps_its_list=is_a_list)


def _stored(store: Store, collection: str, encoding: str | None) -> Gathered:
    manifest = store.documents.manifest(collection)
    gathered = Gathered(checked_encoding(encoding), unread=list(manifest.unread))
    gathered.retrieved = dict(manifest.retrieved)
    contents = store.documents.get(manifest.digests, ["data"] * len(manifest.documents))
    for (name, digest), data in zip(manifest.documents, contents, strict=True):
        gathered.add(name, data or b"", kinds.parsed(digest).suffix)
    return gathered
