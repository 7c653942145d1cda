"""This module unpacks the files in a ZIP archive, and in the archives within it."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from taskmill.documents import unwanted
from taskmill.documents.decoding import Unreadable
from taskmill.documents.kinds import ARCHIVE, suffix_of, unsuitable
from taskmill_planner.text.strings import clean, one_line

DEEPEST = 3
MOST_MEMBERS = 5000
LARGEST_UNPACKED_MB = 500


class Member(NamedTuple):
    name: str  # a label such as "archive.zip/notes/a.txt", never opened as a path
    data: bytes = b""
    problem: str | None = None


def unpacked(name: str, data: bytes) -> list[Member]:
    """Return the members of an archive, or the file itself if it isn't an archive.

    An archive that is over the limit on files or total size is refused whole.
    """
    try:
        return list(_Unpacker().members(name, data, depth=0))
    except Unreadable as problem:
        return [Member(name, problem=str(problem))]


class _Unpacker:
    def __init__(self) -> None:
        self._count = self._size = 0

    def members(self, name: str, data: bytes, depth: int) -> Iterator[Member]:
        if suffix_of(name) != ARCHIVE:
            yield Member(name, data)
            return
        if depth >= DEEPEST:
            yield Member(name, problem=f"archives are opened {DEEPEST} deep; unpack it first")
            return
        try:
            archive = zipfile.ZipFile(io.BytesIO(data))
        except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError):
            yield Member(name, problem="it is damaged, or isn't ZIP")
            return
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        self._count_in(entries)
        if not entries:
            yield Member(name, problem="it is empty")
        paths = [PurePosixPath(entry.filename) for entry in entries]
        marked = {path.parent.parts for path in paths if path.name in unwanted.DEPENDENCY_MARKS}
        for entry in entries:
            for member in _opened(archive, entry, name, marked):
                if member.problem:
                    yield member
                else:
                    yield from self.members(member.name, member.data, depth + 1)

    def _count_in(self, entries: list[zipfile.ZipInfo]) -> None:
        """Add the entries to the running totals, and raise `Unreadable` if a limit is passed.

        The declared sizes can be trusted, because `zipfile` doesn't unpack past them.
        """
        self._count += len(entries)
        self._size += sum(entry.file_size for entry in entries)
        if self._count > MOST_MEMBERS:
            raise Unreadable(f"it holds over {MOST_MEMBERS:,} files; unpack it first")
        if self._size > LARGEST_UNPACKED_MB * 10**6:
            raise Unreadable(f"it unpacks to over {LARGEST_UNPACKED_MB} MB; split it")


def _opened(
    archive: zipfile.ZipFile, entry: zipfile.ZipInfo, within: str, marked: set[tuple[str, ...]]
) -> Iterator[Member]:
    """Yield the entry's contents or the reason why it is left out, or nothing if it is hidden.

    `marked` lists the folders whose contents show that they hold dependencies.
    """
    path = PurePosixPath(one_line(clean(entry.filename)).replace("\\", "/"))
    parts = [part for part in path.parts if part not in ("/", "//", "..")]
    name, suffix = "/".join([within, *parts]), suffix_of(path.name)
    for depth, part in enumerate(parts[:-1], 1):
        if part in unwanted.DEPENDENCY_FOLDERS or tuple(parts[:depth]) in marked:
            yield Member("/".join([within, *parts[:depth]]), problem=unwanted.HOLDS_DEPENDENCIES)
            return
    if unwanted.has_a_secret_name(path.name):
        yield Member(name, problem=unwanted.LOOKS_SECRET)
    elif any(map(unwanted.is_hidden, parts)):
        return
    elif entry.flag_bits & 1:
        yield Member(name, problem="it is encrypted; unpack it first")
    elif problem := unsuitable(suffix, entry.file_size):
        yield Member(name, problem=problem)
    else:
        yield _read(archive, entry, name)


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> Member:
    try:
        with archive.open(entry) as file:
            data = file.read(entry.file_size + 1)
    except Exception:  # each compression method raises its own errors
        return Member(name, problem="it is damaged, or packed in an unknown way; unpack it first")
    if unwanted.holds_a_secret(data, suffix_of(name)):
        return Member(name, problem=unwanted.LOOKS_SECRET)
    return Member(name, data)
