"""This module creates the folders that Taskmill writes to, and locks what is in them."""

import errno
import logging
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from taskmill_config.errors import SetupError

log = logging.getLogger("taskmill")

_LEAST_FREE_BYTES = 2_000_000


def require_room(path: Path) -> None:
    """Raise `SetupError` if the disk that holds `path` is full.

    Call it after a failure, so that a full disk is reported before any other cause.
    """
    existing = next(place for place in (path, *path.parents) if place.exists())
    if shutil.disk_usage(existing).free < _LEAST_FREE_BYTES:
        mend = "Free some space there, and run the command again."
        raise SetupError(f"The disk that holds {existing} is full. {mend}")


def folder(path: Path, setting: str, mode: int = 0o777) -> Path:
    try:
        path.mkdir(mode=mode, parents=True, exist_ok=True)
        if not os.access(path, os.W_OK | os.X_OK):
            raise PermissionError(errno.EACCES, "Permission denied")
    except OSError as error:
        if error.errno == errno.ENOSPC:
            require_room(path)
        mend = f"Set {setting} to a folder that you can write to."
        raise SetupError(f"Can't write to {path}: {error.strerror}. {mend}") from None
    return path


def private_folder(path: Path) -> Path:
    """Return a folder that no other user of this machine can enter, creating it if need be."""
    found = folder(path, "TASKMILL_HOME", 0o700).lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode):
        raise SetupError(f"{path} is not a folder of yours. Remove it, or set TASKMILL_HOME.")
    if found.st_mode & 0o077:
        path.chmod(0o700)
    return path


@contextmanager
def exclusively(path: Path, what: str) -> Iterator[None]:
    """Hold a file lock that ends with this process, and log it if another command makes us wait."""
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        lock.acquire(timeout=3)
    except Timeout:
        log.info("Waiting for another Taskmill command, which is %s.", what)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
