"""This module manages background processes that outlive the command that started them."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil
from pydantic import BaseModel, ValidationError

from taskmill.local import folders
from taskmill_config.errors import SetupError


class Running(BaseModel):
    """The record of a process. Its start time tells it from a later one that got the same id."""

    pid: int
    started: float

    def process(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.started) < 5
            return process if same and process.status() != psutil.STATUS_ZOMBIE else None
        return None


def environment_without_secrets() -> dict[str, str]:
    secret = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|_URL$", re.IGNORECASE)
    return {name: value for name, value in os.environ.items() if not secret.search(name)}


def launch(command: Sequence[str], workdir: Path, name: str) -> None:
    """Start a process in its own session, so that Ctrl-C doesn't reach it, and record it."""
    with (workdir / f"{name}.log").open("wb") as output:
        child = subprocess.Popen(
            command,
            cwd=workdir,
            env=environment_without_secrets(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    record = Running(pid=child.pid, started=psutil.Process(child.pid).create_time())
    (workdir / f"{name}.pid").write_text(record.model_dump_json())
    # Waiting for the process keeps it from becoming a zombie.
    threading.Thread(target=child.wait, daemon=True).start()


def find(workdir: Path, name: str) -> psutil.Process | None:
    try:
        return Running.model_validate_json((workdir / f"{name}.pid").read_bytes()).process()
    except (OSError, ValidationError):
        return None


def await_ready(workdir: Path, name: str, ready: Callable[[], bool], mend: str) -> None:
    deadline = time.monotonic() + 300
    while not ready():
        if find(workdir, name) is None or time.monotonic() > deadline:
            folders.require_room(workdir)
            output = workdir / f"{name}.log"
            last = " ".join(output.read_text(errors="replace").strip().splitlines()[-2:])[-300:]
            raise SetupError(f"The {name} server did not start: {last} (see {output}). {mend}")
        time.sleep(0.05)


def terminate(workdir: Path, name: str) -> bool:
    """Stop the recorded process, and return whether there was one to stop."""
    process = find(workdir, name)
    (workdir / f"{name}.pid").unlink(missing_ok=True)
    if process is None:
        return False
    with suppress(psutil.NoSuchProcess):
        process.terminate()
        deadline = time.monotonic() + 30
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                process.kill()
            time.sleep(0.02)
    return True
