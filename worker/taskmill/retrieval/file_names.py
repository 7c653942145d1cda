"""This module names an objective's files, of which two collections may each have one by a name."""

from collections import defaultdict
from typing import NamedTuple

from taskmill.store.documents import Documents
from taskmill.store.records import Objective


class File(NamedTuple):
    name: str  # which no other file of the objective has
    own_name: str  # within its collection
    collection: str
    digest: str  # empty if it was left out
    retrieved: str = ""
    problem: str = ""  # why it was left out


def files_of(documents: Documents, objective: Objective) -> list[File]:
    """Return all of an objective's files, read or not.

    If different files have the same name, one from an index is named "INDEX:NAME".
    """
    indexes = {index.collection: index.name for index in objective.indexes}
    indexes.pop(objective.collection or "", None)
    by_name: dict[str, dict[str, File]] = defaultdict(dict)
    for collection in objective.collections:
        manifest = documents.manifest(collection)
        days = dict(manifest.retrieved)
        found = [File(n, n, collection, d, days.get(n, "")) for n, d in manifest.documents]
        found += [File(u.name, u.name, collection, "", problem=u.reason) for u in manifest.unread]
        for file in found:
            by_name[file.name].setdefault(file.digest, file)
    return [
        file._replace(name=f"{indexes[file.collection]}:{name}")
        if len(namesakes) > 1 and file.collection in indexes
        else file
        for name, namesakes in by_name.items()
        for file in namesakes.values()
    ]
