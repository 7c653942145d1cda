"""Stop the servers that Taskmill started on this machine, unless a `run` would start them again."""

import socket
from contextlib import suppress

import psutil

from taskmill.local import model_server, redis_server
from taskmill.service.service import Service
from taskmill_config.errors import TaskmillError, UsageError


def stop_servers(service: Service) -> list[str]:
    """What became of each."""
    settings = service.settings
    is_in_use = redis_server.is_running(settings) or model_server.is_running(settings)
    runs, workers = _users(service) if is_in_use else ([], [])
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


def _users(service: Service) -> tuple[list[int], list[int]]:
    """The processes on this machine that work on one objective, and on the shared queue."""
    listening = {}
    if service.settings.redis_url or redis_server.is_running(service.settings):
        with suppress(TaskmillError), service.store() as store:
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
