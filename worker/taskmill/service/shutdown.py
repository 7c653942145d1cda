"""This module stops the servers that Taskmill started on this machine."""

import socket
from contextlib import suppress

import psutil

from taskmill.local import model_server, redis_server
from taskmill.service.database import Database
from taskmill_config.errors import TaskmillError, UsageError


def stop_servers(database: Database) -> list[str]:
    """Stop the servers, and return a line on what became of each.

    It refuses while a `run` uses them, because that `run` would start them again.
    """
    settings = database.settings
    is_in_use = redis_server.is_running(settings) or model_server.is_running(settings)
    runs, workers = _users(database) if is_in_use else ([], [])
    if runs:
        mend = "Let it end, or pause it with Ctrl-C, and stop again."
        raise UsageError(f"Nothing was stopped: a `run` is using them ({_named(runs)}). {mend}")
    stopped = {
        "The built-in model server": model_server.stop_all(settings),
        "The private Redis": redis_server.stop(settings),
    }
    lines = [f"{n} {'has stopped' if was else 'was not running'}." for n, was in stopped.items()]
    if workers:
        lines.append(f"A worker still needs them ({_named(workers)}). End it with Ctrl-C or kill.")
    return lines


def _users(database: Database) -> tuple[list[int], list[int]]:
    """Return the process ids of this machine's `run` commands, and of its background workers."""
    listening = {}
    if database.settings.redis_url or redis_server.is_running(database.settings):
        with suppress(TaskmillError), database.store() as store:
            listening = store.queues.everyone_listening()
    runs: list[int] = []
    workers: list[int] = []
    for name, queue in listening.items():
        host, pid, _ = name.rsplit(".", 2)
        if host == socket.gethostname() and psutil.pid_exists(int(pid)):
            (runs if "." in queue else workers).append(int(pid))
    return runs, workers


def _named(pids: list[int]) -> str:
    return ", ".join(f"process {pid}" for pid in sorted(set(pids)))
