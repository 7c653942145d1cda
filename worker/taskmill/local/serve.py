"""This module is the model server's process: `python -m taskmill.local.serve GGUF IDLE_SECONDS`."""

import os
import secrets
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import xllamacpp
from filelock import FileLock, Timeout

from taskmill.local.model_server import ADDRESS_FILE, CONTEXT_TOKENS, SLOT_FILE, USED_FILE, Address

_PROMPT_CACHE_MIB = 1024


def serve(gguf: str, idle_s: float) -> None:
    """Serve the model until it has been idle for `idle_s` seconds.

    The process runs in a private folder, which is the only place where its API key is written.
    """
    key = secrets.token_urlsafe(24)
    server = xllamacpp.Server(_parameters(gguf, key))
    Path(USED_FILE).touch()
    draft = Path(ADDRESS_FILE).with_suffix(".partial")
    draft.write_text(Address(url=f"{server.listening_address}/v1", key=key).model_dump_json())
    draft.replace(ADDRESS_FILE)
    with suppress(FileNotFoundError):  # Taskmill's home folder was removed
        while True:
            time.sleep(min(idle_s / 2, 5))
            with suppress(Timeout), FileLock(SLOT_FILE, timeout=0):
                if time.time() - Path(USED_FILE).stat().st_mtime >= idle_s:
                    Path("model.pid").unlink()
                    os._exit(0)
    os._exit(0)


def _parameters(gguf: str, key: str) -> xllamacpp.CommonParams:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = gguf
    parameters.model_alias = {"local"}
    parameters.hostnames, parameters.port, parameters.api_keys = ["127.0.0.1"], 0, [key]
    parameters.ui = parameters.endpoint_slots = False
    parameters.n_ctx, parameters.n_parallel = CONTEXT_TOKENS, 1
    parameters.cache_ram_mib = _PROMPT_CACHE_MIB
    parameters.enable_reasoning = 0
    parameters.default_template_kwargs = {"enable_thinking": "false"}
    parameters.verbosity = 1
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = _threads()
    return parameters


def _threads() -> int:
    """Return how many threads the model should use.

    Hyperthreads add little on a large machine, so only a small one uses them.
    """
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(allowed, max(4, psutil.cpu_count(logical=False) or allowed))


if __name__ == "__main__":
    serve(sys.argv[1], float(sys.argv[2]))
