"""Gather the files and pages that `--docs` names, on the submitter's machine."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from taskmill.documents.readers import KIND_NAMES, KINDS
from taskmill.store.records import Manifest
from taskmill_config.errors import UsageError
from taskmill_config.settings import Settings
from taskmill_planner.text.strings import clean, one_line

_SAVE_AS = {
    **dict.fromkeys((".doc", ".odt", ".rtf", ".pages"), "DOCX"),
    **dict.fromkeys((".xls", ".xlsm", ".xlsb", ".ods", ".numbers"), "XLSX"),
    **dict.fromkeys((".ppt", ".pptx", ".odp"), "PDF"),
}
LARGEST_TOTAL_MB = 500
MOST_FILES = 20_000
_LONGEST_UPLOAD_NAME = 200


class Upload(NamedTuple):
    """A file that came with a request. Its name is a label, and is never opened."""

    name: str
    data: bytes


@dataclass
class Gathered:
    documents: dict[str, str] = field(default_factory=dict)  # digests by name
    data: dict[str, bytes] = field(default_factory=dict)  # by digest
    unread: list[str] = field(default_factory=list)
    retrieved: dict[str, str] = field(default_factory=dict)  # days by URL

    def manifest(self) -> Manifest:
        return Manifest(
            documents=tuple(self.documents.items()),
            unread=tuple(self.unread),
            retrieved=tuple(self.retrieved.items()),
        )

    def add(self, name: str, data: bytes, suffix: str) -> None:
        digest = hashlib.sha256(data).hexdigest() + suffix.lower()
        self.documents[name], self.data[digest] = digest, data


def gather(given: Sequence[str | os.PathLike[str] | Upload], settings: Settings) -> Gathered:
    gathered = Gathered()
    sources = [source for source in given if not isinstance(source, Upload)]
    for upload in (source for source in given if isinstance(source, Upload)):
        _take(upload, gathered)
    readable = []
    for name, path, problem in _survey([source for source in sources if not is_url(source)]):
        if problem:
            gathered.unread.append(f"{name}: {problem}")
        else:
            readable.append((name, path))
    _check_total(sum(path.stat().st_size for _, path in readable))
    for name, path in readable:
        try:
            gathered.add(name, path.read_bytes(), path.suffix)
        except OSError as error:
            gathered.unread.append(f"{name}: it can't be opened ({error.strerror})")
    for url in dict.fromkeys(str(source) for source in sources if is_url(source)):
        _download(url, settings, gathered)
        _check_total(sum(map(len, gathered.data.values())))
    if not gathered.documents:
        why = "; ".join(gathered.unread[:3]) or "there are no files"
        kinds = "" if KIND_NAMES in why else f" Taskmill reads {KIND_NAMES}."
        raise UsageError(f"None of the documents can be read ({why}).{kinds}")
    return gathered


def is_url(source: str | os.PathLike[str]) -> bool:
    return bool(re.match(r"https?://", str(source), re.IGNORECASE))


def _check_total(size: int) -> None:
    if size > LARGEST_TOTAL_MB * 10**6:
        raise UsageError(f"The documents come to over {LARGEST_TOTAL_MB} MB. Give fewer of them.")


def _take(upload: Upload, gathered: Gathered) -> None:
    path = PureWindowsPath(one_line(clean(upload.name)))  # which knows both kinds of slash
    suffix, stem = path.suffix, path.stem[:_LONGEST_UPLOAD_NAME]
    forms = (f"{stem} ({n}){suffix}" if n > 1 else stem + suffix for n in count(1))
    name = next(form for form in forms if form not in gathered.documents)
    if problem := _unsuitable(suffix.lower(), len(upload.data)):
        gathered.unread.append(f"{name}: {problem}")
    else:
        gathered.add(name, upload.data, suffix)


def _download(url: str, settings: Settings, gathered: Gathered) -> None:
    from taskmill.internet.fetching import FetchError, download

    try:
        page = download(url, settings)
    except FetchError as error:
        gathered.unread.append(f"{url}: {error}")
        return
    if problem := _unsuitable(page.suffix, len(page.data)):
        gathered.unread.append(f"{url}: {problem}")
    else:
        gathered.add(url, page.data, page.suffix)
        gathered.retrieved[url] = date.today().isoformat()


def paths_named_in(objective: str) -> list[str]:
    """Existing files and folders that an objective mentions. A bare word isn't taken for one."""
    quoted = re.findall(r"[\"'`“「]([^\"'`”」\n]{1,200})", objective)
    bare = [word.rstrip(".") for word in re.findall(r"[\w./~-]{2,200}", objective, re.ASCII)]
    shaped = (name for name in [*quoted, *bare] if re.search(r"\w/|/\w|\w\.\w", name))
    return [name for name in dict.fromkeys(shaped) if os.access(_expanded(name), os.F_OK)]


def _expanded(name: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 - Path.expanduser raises on "~nobody"


def _survey(sources: Sequence[str | os.PathLike[str]]) -> Iterator[tuple[str, Path, str | None]]:
    """Each file once, with the name that citations will give it and why it can't be read."""
    seen: set[Path] = set()
    names: set[str] = set()
    for source in sources:
        root = _existing(source)
        real_root = root.resolve()
        shown = root if not root.is_absolute() and ".." not in root.parts else Path(real_root.name)
        for path in _walk(root) if root.is_dir() else [root]:
            real = Path(os.path.realpath(path))
            if real in seen:
                continue
            seen.add(real)
            if len(seen) > MOST_FILES:
                raise UsageError(
                    f"{source} holds over {MOST_FILES:,} files. Give a smaller folder."
                )
            name = (shown / path.relative_to(root)).as_posix()
            names.add(name := clean(path.as_posix() if name in names else name))
            yield name, path, _bad_link(real, real_root) or _problem(path)


def _bad_link(real: Path, root: Path) -> str | None:
    if not real.is_relative_to(root):
        return "it links outside the folder"
    if any(part.startswith(".") for part in real.relative_to(root).parts):
        return "it links to a hidden file"
    return None


def _existing(source: str | os.PathLike[str]) -> Path:
    path = _expanded(source)
    if not str(source).strip() or not os.access(path, os.F_OK):
        where = "" if path.is_absolute() else f" in {Path.cwd()}"
        raise UsageError(
            f"There is no file or folder {str(source)!r}{where}. Check the --docs path."
        )
    return path


def _walk(folder: Path) -> Iterator[Path]:
    """Files that aren't hidden. A linked or closed folder is given whole, to be reported."""
    for path in sorted(folder.iterdir()) if os.access(folder, os.R_OK | os.X_OK) else [folder]:
        if path.name.startswith((".", "~$")):
            continue
        if path != folder and not path.is_symlink() and path.is_dir():
            yield from _walk(path)
        else:
            yield path


def _problem(path: Path) -> str | None:
    if not os.access(path, os.R_OK):
        return "it can't be opened"
    if not path.is_file():
        return "it isn't a regular file"
    return _unsuitable(path.suffix.lower(), path.stat().st_size)


def _unsuitable(suffix: str, size: int) -> str | None:
    if suffix in _SAVE_AS:
        return f"{suffix} files aren't read; save it as {_SAVE_AS[suffix]}"
    if suffix not in KINDS:
        return f"only {KIND_NAMES} are read"
    if size > KINDS[suffix].largest_mb * 10**6:
        return f"it is over {KINDS[suffix].largest_mb} MB"
    return None
