"""This module runs the private Redis.

It is persistent, and reachable only through a socket in the user's own folder.
"""

import asyncio
import hashlib
import logging
import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

from taskmill.local import folders, processes
from taskmill_config.errors import SetupError
from taskmill_config.settings import Settings

log = logging.getLogger("taskmill")

_NAME = "redis"
_LONGEST_SOCKET_PATH = 100
_MEND = "Install redis-server or valkey-server, or set TASKMILL_REDIS_URL."


def url_for(settings: Settings) -> str:
    """Return the URL of the configured Redis, or of the private one, which is started if need
    be."""
    if settings.redis_url:
        return settings.redis_url.get_secret_value()
    workdir = folders.private_folder(settings.home / _NAME)
    path = _socket_path(workdir)
    if not _answers(path):
        with folders.exclusively(workdir / "start.lock", "starting Redis"):
            if not (processes.find(workdir, _NAME) or _answers(path)):
                processes.launch(_command(settings, workdir, path), workdir, _NAME)
            processes.await_ready(workdir, _NAME, lambda: _answers(path), _MEND)
    return f"unix://{quote(str(path))}"


def revive(settings: Settings) -> None:
    """Start the private Redis again if it died, but not if `taskmill stop` ended it."""
    if not settings.redis_url and (settings.home / _NAME / f"{_NAME}.pid").exists():
        url_for(settings)


def is_running(settings: Settings) -> bool:
    return processes.find(settings.home / _NAME, _NAME) is not None


def stop(settings: Settings) -> bool:
    return processes.terminate(settings.home / _NAME, _NAME)


def program(settings: Settings) -> str:
    """Return the path of the server program.

    This is a server on the PATH, or else conda-forge's build of Valkey, which is fetched once.
    """
    if installed := shutil.which("redis-server") or shutil.which("valkey-server"):
        return installed
    cache = folders.folder(settings.cache_dir, "TASKMILL_CACHE_DIR")
    prefix = cache / "valkey"
    with folders.exclusively(cache / "valkey.lock", "downloading Valkey"):
        if not (prefix / "whole").exists():
            log.info("Downloading Valkey, a Redis server, from conda-forge. This happens once.")
            shutil.rmtree(prefix, ignore_errors=True)
            _install(prefix)
            (prefix / "whole").touch()
    return str(prefix / "bin" / "valkey-server")


def _install(prefix: Path) -> None:
    import rattler

    async def install() -> None:
        client = rattler.Client(timeout=60)
        records = await rattler.solve(
            ["conda-forge"],
            ["valkey-server >=8,<10"],
            gateway=rattler.Gateway(prefix / "downloads", client=client),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, prefix, prefix / "downloads", client=client, show_progress=os.isatty(2)
        )

    try:
        with ThreadPoolExecutor(1) as pool:  # the caller may have an event loop running already
            pool.submit(asyncio.run, install()).result()
    except Exception as error:  # rattler's errors share no base class
        folders.require_room(prefix)
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise SetupError(f"Valkey could not be downloaded ({cause}). Try again. {_MEND}") from None
    shutil.rmtree(prefix / "downloads", ignore_errors=True)


def _command(settings: Settings, workdir: Path, path: Path) -> list[str]:
    options = {
        "port": "0",
        "unixsocket": str(path),
        "unixsocketperm": "700",
        "dir": str(workdir),
        "appendonly": "yes",
        "appendfsync": "always",
        "save": "",
    }
    return [
        program(settings),
        *(x for name, value in options.items() for x in (f"--{name}", value)),
    ]


def _socket_path(workdir: Path) -> Path:
    path = workdir.resolve() / "redis.sock"
    if len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH:
        return path
    name = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    return folders.private_folder(Path(f"/tmp/taskmill-{os.getuid()}")) / f"{name}.sock"


def _answers(path: Path) -> bool:
    """Return whether the server answers a PING, which it doesn't while it is loading its data."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(3)
            connection.connect(str(path))
            connection.sendall(b"PING\r\n")
            return connection.recv(16).startswith(b"+PONG")
    except OSError:
        return False
