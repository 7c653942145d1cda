"""Gather the files that `--docs` names, on the submitter's machine."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from taskmill.store.records import Manifest
from taskmill_config.errors import UsageError
from taskmill_config.settings import Settings
from taskmill_planner.text import clean

SUFFIXES = (".md", ".markdown", ".txt", ".text", ".rst")
LARGEST_FILE_MB = 20
LARGEST_TOTAL_MB = 200
MOST_FILES = 20_000


@dataclass
class Gathered:
    documents: dict[str, str] = field(default_factory=dict)  # digests by name
    data: dict[str, bytes] = field(default_factory=dict)  # by digest
    unread: list[str] = field(default_factory=list)

    def manifest(self) -> Manifest:
        return Manifest(documents=tuple(self.documents.items()), unread=tuple(self.unread))


def gather(sources: Sequence[str | os.PathLike[str]], settings: Settings) -> Gathered:
    gathered = Gathered()
    readable = []
    for name, path, problem in _survey(sources):
        if problem:
            gathered.unread.append(f"{name}: {problem}")
        else:
            readable.append((name, path))
    if sum(path.stat().st_size for _, path in readable) > LARGEST_TOTAL_MB * 10**6:
        raise UsageError(f"The documents come to over {LARGEST_TOTAL_MB} MB. Give fewer of them.")
    for name, path in readable:
        data = path.read_bytes()
        digest = hashlib.sha256(data).hexdigest() + path.suffix.lower()
        gathered.documents[name], gathered.data[digest] = digest, data
    if not gathered.documents:
        why = "; ".join(gathered.unread[:3]) or "there are no files"
        kinds = ", ".join(SUFFIXES)
        raise UsageError(f"Nothing in --docs can be read ({why}). Give files ending in {kinds}.")
    return gathered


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
            inside = real.is_relative_to(real_root)
            yield name, path, _problem(path) if inside else "it links outside the folder"


def _existing(source: str | os.PathLike[str]) -> Path:
    if re.match(r"https?://", str(source)):
        raise UsageError(f"--docs takes files and folders. Save {source} as text, and give that.")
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
    if path.suffix.lower() not in SUFFIXES:
        return "only text and Markdown are read"
    if path.stat().st_size > LARGEST_FILE_MB * 10**6:
        return f"it is over {LARGEST_FILE_MB} MB"
    return None
