"""This module reads and writes blobs through `obstore`, and explains what goes wrong."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from obstore import exceptions
from obstore.store import LocalStore, S3Store

from taskmill.blobs.errors import MissingBlob, NoRoom
from taskmill_config.errors import ServiceError, SetupError

S = TypeVar("S")
T = TypeVar("T")

_REQUESTS_AT_ONCE = 16
_RETRIES: Any = {"max_retries": 2, "retry_timeout": timedelta(seconds=10)}
_FULL = ("No space left", "quota exceeded", "File too large", "InsufficientStorage", "StorageFull")
_DENIED = (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError, PermissionError)


class Bucket:
    """The blobs at one address, which is a folder or s3://BUCKET/PREFIX."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._folder = None if address.startswith("s3://") else Path(address)
        with self._explained():
            self._store: LocalStore | S3Store = (
                _in_a_folder(self._folder) if self._folder else _in_s3(address)
            )

    def put(self, name: str, data: bytes) -> None:
        """Write a blob. When this returns, the blob survives a power cut."""
        with self._explained():
            self._store.put(name, data)
            if self._folder:
                _sync(self._folder / name)
                _sync((self._folder / name).parent)

    def get(self, name: str) -> bytes:
        with self._explained():
            try:
                return bytes(self._store.get(name).bytes())
            except FileNotFoundError:
                mend = "Restore it from a backup, or run the objective again from its sources."
                raise MissingBlob(f"{name} is missing from {self.address}. {mend}") from None

    def has(self, name: str) -> bool:
        with self._explained(), suppress(FileNotFoundError):
            self._store.head(name)
            return True
        return False

    def delete(self, names: Sequence[str]) -> None:
        """Delete blobs, of which some may be gone already."""
        with self._explained():
            for some in ([name] for name in names) if self._folder else [list(names)]:
                with suppress(FileNotFoundError):
                    self._store.delete(some)

    def empty(self, folder: str) -> None:
        with self._explained():
            for listed in self._store.list(folder, chunk_size=1000):
                self.delete([blob["path"] for blob in listed])

    def folders_in(self, folder: str) -> list[str]:
        with self._explained():
            return list(self._store.list_with_delimiter(folder)["common_prefixes"])

    def last_written(self, folder: str) -> float:
        with self._explained():
            listed = (blob for some in self._store.list(folder) for blob in some)
            return max((blob["last_modified"].timestamp() for blob in listed), default=0)

    def free_bytes(self) -> int | None:
        """Return the room that is left, or None for S3."""
        return shutil.disk_usage(self._folder).free if self._folder else None

    def each(self, work: Callable[[S], T], things: Iterable[S]) -> list[T]:
        """Do some work on blobs for each thing: side by side in S3, where each request waits."""
        things = list(things)
        if self._folder or len(things) < 2:
            return list(map(work, things))
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return list(pool.map(work, things))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.BaseError, OSError, ValueError) as error:
            raise self._explanation(error) from None

    def _explanation(self, error: Exception) -> Exception:
        it, said = f"The storage at {self.address}", str(error).partition("\n")[0][-300:]
        if any(words in str(error) for words in _FULL):
            return NoRoom(f"{it} is full. Free some space there, as with `taskmill delete`.")
        if self._folder:
            mend = "Set TASKMILL_STORAGE to a folder that you can write to."
            return SetupError(f"{it} can't be used ({said}). {mend}")
        if isinstance(error, _DENIED):
            mend = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and the bucket's policy."
            return SetupError(f"{it} refused access. {mend}")
        if isinstance(error, FileNotFoundError | ValueError):
            return SetupError(f"{it} was not found ({said}). Create the bucket, or correct it.")
        mend = "Start it, or check AWS_ENDPOINT_URL, AWS_REGION and the credentials."
        return ServiceError(f"{it} can't be reached ({said}). {mend}")


def _in_a_folder(folder: Path) -> LocalStore:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return LocalStore(folder, automatic_cleanup=True)


def _in_s3(address: str) -> S3Store:
    return S3Store.from_url(address, client_options={"allow_http": True}, retry_config=_RETRIES)


def _sync(path: Path) -> None:
    with suppress(FileNotFoundError):  # its objective has just been deleted
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
