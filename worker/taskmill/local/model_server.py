"""This module starts the built-in model server on demand, and lends it to one caller at a time."""

import hashlib
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from taskmill.local import folders, processes
from taskmill_config.settings import Settings

log = logging.getLogger("taskmill")

CONTEXT_TOKENS = 8192
ADDRESS_FILE, SLOT_FILE, USED_FILE = "address.json", "slot.lock", "used"
_NAME = "model"


class Address(BaseModel):
    url: str
    key: str


class ModelServer:
    def __init__(self, gguf: Path, settings: Settings) -> None:
        name = f"{gguf.stem[:40]}-{hashlib.sha256(os.fsencode(gguf)).hexdigest()[:8]}"
        self._workdir = folders.private_folder(_servers(settings) / name)
        self._gguf, self._idle_s = gguf, settings.model_idle

    @contextmanager
    def slot(self, while_waiting: Callable[[], None]) -> Iterator[Address]:
        """Wait for sole use of the server, and yield its address.

        The server won't stop for being idle while the slot is held.
        """
        lock = FileLock(self._workdir / SLOT_FILE)
        # This second lock keeps the slot's last holder from jumping the line.
        turn = FileLock(self._workdir / "turn.lock")
        _wait_for(turn, while_waiting)
        try:
            _wait_for(lock, while_waiting)
        finally:
            turn.release()
        try:
            yield self._address()
        finally:
            (self._workdir / USED_FILE).touch()
            lock.release()

    def _address(self) -> Address:
        published = self._workdir / ADDRESS_FILE
        if processes.find(self._workdir, _NAME) is None:
            log.info("Starting the built-in model server.")
            published.unlink(missing_ok=True)
            module = "taskmill.local.serve"
            command = [sys.executable, "-P", "-m", module, str(self._gguf), str(self._idle_s)]
            processes.launch(command, self._workdir, _NAME)
        mend = (
            f"Check that {self._gguf} is a whole GGUF file and that it fits in memory. "
            "If libgomp is missing, install it: on Debian and Ubuntu, it is libgomp1."
        )
        processes.await_ready(self._workdir, _NAME, published.exists, mend)
        return Address.model_validate_json(published.read_bytes())


def is_running(settings: Settings) -> bool:
    return any(processes.find(workdir, _NAME) for workdir in _servers(settings).glob("*/"))


def stop_all(settings: Settings) -> bool:
    stopped = [processes.terminate(workdir, _NAME) for workdir in _servers(settings).glob("*/")]
    return any(stopped)


def _servers(settings: Settings) -> Path:
    return settings.home / "models"


def _wait_for(lock: FileLock, while_waiting: Callable[[], None]) -> None:
    while not lock.is_locked:
        try:
            lock.acquire(timeout=1, poll_interval=0.02)
        except Timeout:
            while_waiting()
