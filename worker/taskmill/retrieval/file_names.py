"""This module gives an objective's files unique names, as two collections may share a name."""

from collections import Counter
from collections.abc import Sequence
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
    is_a_reference: bool = False
    roots: tuple[str, ...] = ()  # of its collection

    @property
    def folder(self) -> str:
        """The first subfolder below the user's folder that holds this file, or "" if none."""
        root = max((r for r in self.roots if self.own_name.startswith(r)), key=len, default=None)
        if root is None or "/" not in (rest := self.own_name.removeprefix(root)):
            return ""
        return self.name.removesuffix(rest) + rest.partition("/")[0]


def short_names(files: Sequence[File]) -> dict[str, str]:
    """Return the shortest end of each file's or subfolder's path that no other has, by path.

    An address stays whole, and so isn't listed. Nor is a path that can't be shortened.
    """
    paths = {path for file in files for path in (file.name, file.folder) if "://" not in path}
    ends = Counter(end for path in paths for end in _ends(path))
    own = {path: next((end for end in _ends(path) if ends[end] == 1), path) for path in paths}
    return {path: name for path, name in sorted(own.items()) if name != path}


def _ends(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]


def references_of(documents: Documents, objective: Objective) -> list[tuple[str, str]]:
    """Return the name and digest of each document that every row may read."""
    manifest = documents.manifest(objective.collection or "")
    count = len(manifest.references)
    return list(manifest.documents[-count:]) if count else []  # which come last


def files_of(documents: Documents, objective: Objective) -> list[File]:
    """Return all of an objective's files, read or not.

    If different files have the same name, one from an index is named "INDEX:NAME".
    """
    indexes = {index.collection: index.name for index in objective.indexes}
    indexes.pop(objective.collection or "", None)
    files: dict[tuple[str, str], File] = {}
    for collection in objective.collections:
        manifest = documents.manifest(collection)
        days, references, roots = dict(manifest.retrieved), set(manifest.references), manifest.roots
        found = [
            File(n, n, collection, d, days.get(n, ""), "", n in references, roots)
            for n, d in manifest.documents
        ]
        found += [
            File(u.name, u.name, collection, "", problem=u.reason, roots=roots)
            for u in manifest.unread
        ]
        if len(objective.collections) == 1 and not manifest.unread:
            return found
        for file in found:
            files.setdefault((file.name, file.digest), file)
    namesakes = Counter(name for name, _ in files)
    return [
        file._replace(name=f"{indexes[file.collection]}:{file.name}")
        if namesakes[file.name] > 1 and file.collection in indexes
        else file
        for file in files.values()
    ]
