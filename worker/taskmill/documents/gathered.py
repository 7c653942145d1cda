"""This module lists the documents of a submission, without holding their contents in memory."""

import logging
import os
import tempfile
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from itertools import count
from typing import IO

from taskmill.documents import kinds
from taskmill.store.documents import Documents, digest_of
from taskmill.store.manifest import Manifest, Unread
from taskmill_config.errors import SetupError, UsageError

log = logging.getLogger("taskmill")

MOST_FILES = 200_000
_PROGRESS_EVERY_S = 2
_CHANGED = "it was changed or removed while it was being submitted"
# The work of reading, in bytes of a PDF. Plain text holds more to embed, and a picture needs OCR.
_BATCH_WORK, _LITTLE_WORK = 2_000_000, 400_000
_LEAST_WORK_A_FILE, _WORK_A_BYTE_OF_TEXT, _WORK_A_PICTURE = 10_000, 4, 300_000

Read = Callable[[], bytes | None]


class Gathered:
    """Documents by name and digest. Each is read once for its digest, and again if it is new."""

    def __init__(self, encoding: str = "") -> None:
        self.encoding = encoding
        self.documents: dict[str, str] = {}  # digests by name
        self.unread: list[Unread] = []
        self.retrieved: dict[str, str] = {}  # days by URL
        self.roots: list[str] = []  # how the names in each given folder or archive start
        self.references: list[str] = []
        self._contents: dict[str, tuple[int, Read]] = {}  # by digest, with the size
        self._said_at = time.monotonic()

    def manifest(self) -> Manifest:
        for name in self.references:  # the references are put last
            self.documents[name] = self.documents.pop(name)
        return Manifest(
            documents=tuple(self.documents.items()),
            roots=tuple(dict.fromkeys(self.roots)),
            references=tuple(self.references),
            unread=tuple(dict.fromkeys(self.unread)),
            retrieved=tuple(self.retrieved.items()),
            batch_ends=self._batch_ends(),
        )

    def add(self, name: str, data: bytes, suffix: str, read_again: Read | None = None) -> None:
        """Add a document. One that can't be read again is kept in a temporary file."""
        kind = kinds.KINDS[suffix]
        encoding = self.encoding if kind.is_text or kind.reader == "mail" else ""
        digest = self.documents[name] = kinds.digest_of(kinds.File(data, suffix, encoding))
        if digest not in self._contents:
            self._contents[digest] = len(data), read_again or self._spooled(data)
        if len(self.documents) > MOST_FILES:
            raise UsageError(f"There are over {MOST_FILES:,} documents. Give fewer of them.")

    def add_references(self, given: "Gathered") -> None:
        """Add reference documents, which every row may read.

        A file that was also given as an ordinary document is now only a reference.
        """
        if given.unread:
            raise UsageError(f"Can't read the reference {given.unread[0]}.")
        digests = set(given.documents.values())
        self.documents = {name: d for name, d in self.documents.items() if d not in digests}
        for name, digest in given.documents.items():
            self.add(
                name := self.unused(name), given.file(digest).data, kinds.parsed(digest).suffix
            )
            self.references.append(name)
        self.retrieved |= given.retrieved

    def leave_out(self, name: str, reason: str) -> None:
        self.unread.append(Unread(name=name, reason=reason))

    def unused(self, name: str) -> str:
        stem, suffix = os.path.splitext(name)  # noqa: PTH122 - a label, which Path would tidy
        forms = (f"{stem} ({n}){suffix}" if n > 1 else name for n in count(1))
        return next(form for form in forms if form not in self.documents)

    def size_of(self, digest: str) -> int:
        return self._contents[digest][0]

    def read(self, digest: str) -> bytes | None:
        """Return a document's bytes, or None if they have changed since its digest was made."""
        file = self.file(digest)
        return file.data if kinds.digest_of(file) == digest else None

    def file(self, digest: str) -> kinds.File:
        """Return a document as a reader takes it. One that has vanished is empty."""
        suffix, _, encoding = kinds.parsed(digest)
        with suppress(OSError):
            return kinds.File(self._contents[digest][1]() or b"", suffix, encoding)
        return kinds.File(b"", suffix, encoding)

    def store(self, documents: Documents, user: str, announce: Callable[[str], None]) -> str:
        """Store the documents, pinned for `user`, and return their collection's digest.

        `announce` is called with that digest before the collection is pinned.
        """
        manifest = self.manifest()
        announce(collection := digest_of(manifest))
        if not (lost := set(documents.pin(manifest, user, self, partial(self.report, "storing")))):
            return collection
        for name in [name for name, digest in self.documents.items() if digest in lost]:
            log.warning("Not read: %s: %s", name, _CHANGED)
            self.leave_out(name, _CHANGED)
            del self.documents[name]
        try:
            self.require_some()
            return self.store(documents, user, announce)
        finally:
            documents.unpin(collection, user)

    def require_some(self) -> None:
        if not self.documents:
            why = "; ".join(map(str, self.unread[:3])) or "there are no files"
            raise UsageError(f"None of the documents can be read ({why}).")

    def report(self, doing: str, done: int, total: int) -> None:
        if time.monotonic() - self._said_at >= _PROGRESS_EVERY_S:
            log.info("… %s files: %s of %s", doing, f"{done:,}", f"{total:,}")
            self._said_at = time.monotonic()

    @cached_property
    def _spool(self) -> IO[bytes]:
        spool = tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as this object
        weakref.finalize(self, spool.close)
        return spool

    def _spooled(self, data: bytes) -> Read:
        try:
            start = self._spool.tell()
            self._spool.write(data)
            self._spool.flush()
        except OSError as error:
            mend = "Free some space there, or set TMPDIR."
            raise SetupError(
                f"The temporary folder can't be used: {error.strerror}. {mend}"
            ) from None
        return partial(os.pread, self._spool.fileno(), len(data), start)

    def _batch_ends(self) -> tuple[int, ...]:
        works = list(map(self._work, self.documents.values()))
        if sum(works) <= _LITTLE_WORK:
            return ()
        ends, load = [], 0
        for position, work in enumerate(works):
            if load and load + work > _BATCH_WORK:
                ends.append(position)
                load = 0
            load += work
        return (*ends, len(works))

    def _work(self, digest: str) -> int:
        kind, size = kinds.KINDS[kinds.parsed(digest).suffix], self.size_of(digest)
        if kind.reader == "picture":
            return _WORK_A_PICTURE
        return max(_LEAST_WORK_A_FILE, size * _WORK_A_BYTE_OF_TEXT if kind.is_text else size)
