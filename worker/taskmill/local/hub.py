"""This module downloads from the Hugging Face hub, with progress and a clear message on failure."""

import logging
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, list_repo_files
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from tqdm import tqdm

from taskmill.local import folders
from taskmill_config.errors import SetupError

log = logging.getLogger("taskmill")

_FAILURES = (OSError, httpx2.HTTPError, ValueError, RuntimeError)
_SMALL_FILE_BYTES = 5_000_000


class Refused(SetupError):
    """The hub answered, but refused to give us the file."""


class Progress(tqdm):  # type: ignore[type-arg]
    """A progress bar that logs a line every few seconds instead when there is no terminal."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options.pop("name", None)
        self._logged_at = time.monotonic()
        self._quiet = options.get("unit") == "B" and (options.get("total") or 0) < _SMALL_FILE_BYTES
        options.update(disable=False, leave=False)
        super().__init__(*args, **options)

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if self._quiet:
            return
        if sys.stderr.isatty():
            super().display(msg, pos)
        elif self.total and time.monotonic() - self._logged_at > 5:
            self._logged_at = time.monotonic()
            log.info("%s %d%%", self.desc, 100 * self.n // self.total)


def download(repo: str, files: Sequence[str], target: Path) -> Path:
    """Download the missing files into `target`, where each appears only once it is whole.

    The caller must hold a lock.
    """
    missing = [name for name in files if not (target / name).exists()]
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    for leftover in target.rglob("*.incomplete"):
        leftover.unlink()
    try:
        # The sizes are asked for first, as this fails at once where a download retries for a
        # minute.
        sizes = [get_hf_file_metadata(hf_hub_url(repo, name), timeout=8).size for name in missing]
        if missing:
            megabytes = sum(size or 0 for size in sizes) // 10**6
            log.info("Downloading %s (%s MB). This happens once.", repo, f"{megabytes:,}")
        for name in missing:
            hf_hub_download(repo, name, local_dir=target, tqdm_class=Progress)
    except _FAILURES as error:
        folders.require_room(target)
        raise _explain(repo, error) from None
    return target


def files_of(repo: str) -> list[str]:
    try:
        return list_repo_files(repo)
    except _FAILURES as error:
        raise _explain(repo, error) from None


def _explain(repo: str, error: Exception) -> SetupError:
    status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
    if status in (401, 403, 404) or isinstance(error, HFValidationError):
        mend = "Check the name, set HF_TOKEN if the model is gated, or choose another model."
        return Refused(f"The model hub won't give us {repo} ({status or 'bad name'}). {mend}")
    cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
    mend = "Check the network and the free disk space, then run the command again."
    return SetupError(f"Downloading {repo} failed ({cause}). {mend}")
