"""This module unpacks the files in a ZIP archive, and in the archives within it."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import IO, NamedTuple

from taskmill.documents import unwanted
from taskmill.documents.gathered import MOST_FILES
from taskmill.documents.kinds import ARCHIVE, suffix_of, unsuitable
from taskmill_planner.text.strings import clean, one_line

DEEPEST = 3
_ANY_MAY_UNPACK_TO_MB = 500
_MOST_TIMES_ITS_SIZE = 20  # a large archive may unpack to this many times its size


class Member(NamedTuple):
    name: str  # a label such as "archive.zip/notes/a.txt", never opened as a path
    data: bytes = b""
    problem: str | None = None


def unpacked(name: str, archive: IO[bytes]) -> Iterator[Member]:
    """Yield the members of an archive, one at a time.

    An archive that would pass the limit on files or total size is refused whole.
    """
    size = archive.seek(0, io.SEEK_END)
    return _Unpacker(max(_ANY_MAY_UNPACK_TO_MB * 10**6, _MOST_TIMES_ITS_SIZE * size)).members(
        name, archive, depth=0
    )


def members_of(name: str, data: bytes) -> Iterable[Member]:
    """Return the members of an archive, or the file itself if it isn't an archive."""
    return unpacked(name, io.BytesIO(data)) if suffix_of(name) == ARCHIVE else [Member(name, data)]


class _Unpacker:
    def __init__(self, largest: int) -> None:
        self._largest, self._count, self._size = largest, 0, 0

    def members(self, name: str, file: IO[bytes], depth: int) -> Iterator[Member]:
        if depth >= DEEPEST:
            yield Member(name, problem=f"archives are opened {DEEPEST} deep; unpack it first")
            return
        try:
            archive = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError):
            yield Member(name, problem="it is damaged, or isn't ZIP")
            return
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        if problem := self._count_in(entries):
            yield Member(name, problem=problem)
            return
        marked = unwanted.marked_folders(map(_parts, entries))
        for entry in entries:
            for member in _opened(archive, entry, name, marked):
                if member.problem or suffix_of(member.name) != ARCHIVE:
                    yield member
                else:
                    yield from self.members(member.name, io.BytesIO(member.data), depth + 1)

    def _count_in(self, entries: list[zipfile.ZipInfo]) -> str | None:
        """Add the entries to the running totals, and return why they can't be unpacked.

        The declared sizes can be trusted, because `zipfile` doesn't unpack past them.
        """
        self._count += len(entries)
        self._size += sum(entry.file_size for entry in entries)
        if self._count > MOST_FILES:
            return f"it holds over {MOST_FILES:,} files; split it"
        if self._size > self._largest:
            return f"it unpacks to over {self._largest // 10**6:,} MB; unpack it first"
        return None if entries else "it is empty"


def _parts(entry: zipfile.ZipInfo) -> tuple[str, ...]:
    path = PurePosixPath(one_line(clean(entry.filename)).replace("\\", "/"))
    return tuple(part for part in path.parts if part not in ("/", "//", ".."))


def _opened(
    archive: zipfile.ZipFile, entry: zipfile.ZipInfo, within: str, marked: set[tuple[str, ...]]
) -> Iterator[Member]:
    """Yield the entry's contents or the reason why it is left out, or nothing if it is hidden."""
    parts = _parts(entry)
    name = "/".join([within, *parts])
    if left := unwanted.left_out(parts, marked, start=0):
        if left.reason:
            yield Member(f"{within}/{left.name}", problem=left.reason)
    elif entry.flag_bits & 1:
        yield Member(name, problem="it is encrypted; unpack it first")
    elif problem := unsuitable(suffix_of(name), entry.file_size):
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
