"""This module finds, downloads or converts the GGUF file that a `local` model name stands for."""

import json
import logging
import os
import re
import shutil
from pathlib import Path

import psutil

from taskmill.local import folders
from taskmill_config.errors import SetupError, UsageError
from taskmill_config.settings import Settings

log = logging.getLogger("taskmill")

_PREFERRED = "Qwen/Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf"
_PREFERRED_NEEDS_GB = 7
_FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def is_local(name: str) -> bool:
    return name == "local" or name.startswith("local:")


def is_self_hosted(name: str) -> bool:
    return is_local(name) or name.startswith("ollama:")


def canonical(name: str) -> str:
    """Return the model's name with any file path in it made absolute.

    The name then means the same to a worker in another folder.
    """
    target = name.removeprefix("local:")
    path = Path(os.path.expanduser(target))  # noqa: PTH111 - Path.expanduser raises on "~nobody"
    if name == "local" or (not _is_readable(path) and _is_hub_name(target)):
        return name
    if not _is_readable(path):
        forms = "local:PATH.gguf, local:OWNER/REPO or local:OWNER/REPO/FILE.gguf"
        raise UsageError(f"There is no model file {path} to read. Name a local model as {forms}.")
    return f"local:{path.resolve()}"


def built_in_choice(settings: Settings) -> dict[str, str] | None:
    """Return the `name` that `local` was found to mean on this machine, and `why`, if known yet."""
    try:
        return dict(json.loads((settings.cache_dir / "models" / "built-in.json").read_text()))
    except (OSError, ValueError):
        return None


def gguf_for(name: str, settings: Settings) -> Path:
    target = name.removeprefix("local:")
    if Path(target).is_absolute():
        if not _is_readable(Path(target)):
            raise SetupError(f"This worker has no model file {target}. Copy it there.")
        return Path(target)
    models = folders.folder(settings.cache_dir / "models", "TASKMILL_CACHE_DIR")
    with folders.exclusively(models / "download.lock", "downloading a model"):
        if name != "local":
            return _fetch(target, models)
        if choice := built_in_choice(settings):
            return _fetch(choice["name"], models)
        return _choose(models)


def _is_readable(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file()


def _is_hub_name(target: str) -> bool:
    parts = target.split("/")
    named = len(parts) >= (3 if target.endswith(".gguf") else 2)
    return named and all(part and part[0] not in ".~" for part in parts)


def _choose(models: Path) -> Path:
    from taskmill.local.hub import Refused

    name, why = _PREFERRED, "the first choice"
    try:
        if _memory_gb() < _PREFERRED_NEEDS_GB:
            name, why = _FALLBACK, f"Qwen3-4B needs {_PREFERRED_NEEDS_GB} GB of memory"
        path = _fetch(name, models)
    except Refused:
        name, why = _FALLBACK, "the model hub refused Qwen3-4B"
        path = _fetch(name, models)
    (models / "built-in.json").write_text(json.dumps({"name": name, "why": why}))
    log.info("The built-in model is %s (%s).", name, why)
    return path


def _memory_gb() -> float:
    total = psutil.virtual_memory().total
    container_limit = Path("/sys/fs/cgroup/memory.max")
    if container_limit.exists() and (limit := container_limit.read_text().strip()).isdigit():
        total = min(total, int(limit))
    return total / 10**9


def _fetch(target: str, models: Path) -> Path:
    owner, repo_name, *rest = target.split("/")
    repo, home = f"{owner}/{repo_name}", models / f"{owner}--{repo_name}"
    path = home / ("/".join(rest) or f"{repo_name}.gguf")
    if path.exists():
        return path
    from taskmill.local import hub

    if rest:
        hub.download(repo, ["/".join(rest)], home)
    elif "gguf" in repo_name.lower():
        files = sorted(name for name in hub.files_of(repo) if name.endswith(".gguf"))
        offered = [name for name in files if not re.search(r"-of-\d{5}|mmproj", name)]
        if not offered:
            raise SetupError(
                f"{repo} holds no GGUF file that is a whole model. Choose another model."
            )
        chosen = next((name for name in offered if "q4_k_m" in name.lower()), offered[0])
        (hub.download(repo, [chosen], home) / chosen).replace(path)
    else:
        _convert(repo, home / "checkpoint", path)
    return path


def _convert(repo: str, checkpoint: Path, path: Path) -> None:
    from taskmill.local import convert, hub

    hub.download(repo, convert.DESCRIPTION_FILES, checkpoint)
    if not (files := convert.files_needed(checkpoint)):
        mend = "Name a GGUF instead, as local:OWNER/REPO/FILE.gguf."
        raise SetupError(f"Only SmolLM checkpoints can be converted, and {repo} isn't one. {mend}")
    hub.download(repo, files, checkpoint)
    log.info("Converting %s to 4 bits. This happens once.", repo)
    try:
        with hub.Progress(desc="Converting", total=100) as bar:
            convert.convert(checkpoint, path, lambda share: bar.update(int(share * 100) - bar.n))
    except OSError as error:
        mend = f"Free some space in {path.parent}, then run the command again."
        raise SetupError(f"Converting {repo} failed ({error}). {mend}") from None
    except ValueError as error:
        shutil.rmtree(checkpoint)
        mend = "Run the command again to download it afresh."
        raise SetupError(f"The download of {repo} is damaged ({error}). {mend}") from None
    shutil.rmtree(checkpoint)
