"""Gather the files and pages that `--docs` names, on the submitter's machine."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from taskmill.documents import archives, kinds, unwanted
from taskmill.documents.decoding import checked_encoding
from taskmill.store.records import Manifest, Unread
from taskmill_config.errors import Flag, UsageError
from taskmill_config.settings import Settings
from taskmill_planner.text.strings import clean, one_line

LARGEST_TOTAL_MB = 500
MOST_FILES = 20_000
_LONGEST_UPLOAD_NAME = 200
_HERE = Path()
# The work of reading, in bytes of a PDF. Plain text holds more to embed, and a picture needs OCR.
_BATCH_WORK, _LITTLE_WORK = 2_000_000, 400_000
_LEAST_WORK_A_FILE, _WORK_A_BYTE_OF_TEXT, _WORK_A_PICTURE = 10_000, 4, 300_000


class Upload(NamedTuple):
    """A file that came with a request. Its name is a label, and is never opened."""

    name: str
    data: bytes


@dataclass
class Gathered:
    encoding: str = ""
    documents: dict[str, str] = field(default_factory=dict)  # digests by name
    data: dict[str, bytes] = field(default_factory=dict)  # by digest
    unread: list[Unread] = field(default_factory=list)
    retrieved: dict[str, str] = field(default_factory=dict)  # days by URL
    size: int = 0

    def manifest(self) -> Manifest:
        return Manifest(
            documents=tuple(self.documents.items()),
            unread=tuple(dict.fromkeys(self.unread)),
            retrieved=tuple(self.retrieved.items()),
            batch_ends=self._batch_ends(),
        )

    def add(self, name: str, data: bytes, suffix: str) -> None:
        """Each file in an archive is a document of its own."""
        if suffix != kinds.ARCHIVE:
            self._keep(name, data, suffix)
            return
        for member in archives.unpacked(name, data):
            if member.problem:
                self.unread.append(Unread(name=member.name, reason=member.problem))
            else:
                self._keep(self.unused(member.name), member.data, kinds.suffix_of(member.name))

    def unused(self, name: str) -> str:
        stem, suffix = os.path.splitext(name)  # noqa: PTH122 - a label, which Path would tidy
        forms = (f"{stem} ({n}){suffix}" if n > 1 else name for n in count(1))
        return next(form for form in forms if form not in self.documents)

    def _keep(self, name: str, data: bytes, suffix: str) -> None:
        kind = kinds.KINDS[suffix]
        encoding = self.encoding if kind.is_text or kind.reader == "mail" else ""
        digest = kinds.digest_of(kinds.File(data, suffix, encoding))
        self.documents[name], self.data[digest] = digest, data
        self.size += len(data)
        _check_total(self.size)
        if len(self.documents) > MOST_FILES:
            raise UsageError(f"There are over {MOST_FILES:,} documents. Give fewer of them.")

    def _batch_ends(self) -> tuple[int, ...]:
        works = list(map(self._work, self.documents.values()))
        if sum(works) <= _LITTLE_WORK:
            return ()
        ends, load = [], 0
        for position, work in enumerate(works):
            if load and load + work > _BATCH_WORK:
                ends.append(position)
                load = 0
            load += work
        return (*ends, len(works))

    def _work(self, digest: str) -> int:
        kind, size = kinds.KINDS[kinds.parsed(digest).suffix], len(self.data[digest])
        if kind.reader == "picture":
            return _WORK_A_PICTURE
        return max(_LEAST_WORK_A_FILE, size * _WORK_A_BYTE_OF_TEXT if kind.is_text else size)


def gather(
    given: Sequence[str | os.PathLike[str] | Upload],
    settings: Settings,
    encoding: str | None = None,
    folder: Path = _HERE,
) -> Gathered:
    """Relative paths start from `folder`."""
    gathered = Gathered(checked_encoding(encoding))
    sources = [source for source in given if not isinstance(source, Upload)]
    for upload in (source for source in given if isinstance(source, Upload)):
        _take(upload, gathered)
    found = list(_survey([source for source in sources if not is_url(source)], folder))
    gathered.unread += [
        Unread(name=file.name, reason=file.problem) for file in found if file.problem
    ]
    readable = [file for file in found if not file.problem]
    _check_total(sum(file.path.stat().st_size for file in readable))
    for file in readable:
        _open(file, gathered)
    for url in dict.fromkeys(str(source) for source in sources if is_url(source)):
        _download(url, settings, gathered)
    if not gathered.documents:
        why = "; ".join(map(str, gathered.unread[:3])) or "there are no files"
        raise UsageError(f"None of the documents can be read ({why}).")
    return gathered


class _Found(NamedTuple):
    name: str  # as citations will give it
    path: Path
    problem: str | None
    is_named: bool  # by the user, and not just met in a folder


def _open(file: _Found, gathered: Gathered) -> None:
    suffix = kinds.suffix_of(file.path.name)
    try:
        data = file.path.read_bytes()
    except OSError as error:
        gathered.unread.append(
            Unread(name=file.name, reason=f"it can't be opened ({error.strerror})")
        )
        return
    if not file.is_named and unwanted.holds_a_secret(data, suffix):
        gathered.unread.append(Unread(name=file.name, reason=unwanted.LOOKS_SECRET))
    else:
        gathered.add(file.name, data, suffix)


def is_url(source: str | os.PathLike[str]) -> bool:
    return bool(re.match(r"https?://", str(source), re.IGNORECASE))


def _check_total(size: int) -> None:
    if size > LARGEST_TOTAL_MB * 10**6:
        raise UsageError(f"The documents come to over {LARGEST_TOTAL_MB} MB. Give fewer of them.")


def _take(upload: Upload, gathered: Gathered) -> None:
    path = PureWindowsPath(one_line(clean(upload.name)))  # which knows both kinds of slash
    name = gathered.unused(path.stem[:_LONGEST_UPLOAD_NAME] + path.suffix)
    suffix = kinds.suffix_of(name)
    if problem := kinds.unsuitable(suffix, len(upload.data)):
        gathered.unread.append(Unread(name=name, reason=str(problem)))
    else:
        gathered.add(name, upload.data, suffix)


def _download(url: str, settings: Settings, gathered: Gathered) -> None:
    from taskmill.internet.fetching import FetchError, download

    try:
        page = download(url, settings)
    except FetchError as error:
        gathered.unread.append(Unread(name=url, reason=str(error)))
        return
    if problem := kinds.unsuitable(page.suffix, len(page.data)):
        gathered.unread.append(Unread(name=url, reason=str(problem)))
    else:
        gathered.add(url, page.data, page.suffix)
        gathered.retrieved[url] = date.today().isoformat()


def paths_named_in(objective: str) -> list[str]:
    """Existing files and folders that an objective mentions. A bare word isn't taken for one."""
    quoted = re.findall(r"[\"'`“「]([^\"'`”」\n]{1,200})", objective)
    bare = [word.rstrip(".") for word in re.findall(r"[\w./~-]{2,200}", objective, re.ASCII)]
    shaped = (name for name in [*quoted, *bare] if re.search(r"\w/|/\w|\w\.\w", name))
    return [name for name in dict.fromkeys(shaped) if os.access(_expanded(name), os.F_OK)]


def can_read(source: str, folder: Path) -> bool:
    return os.access(folder / _expanded(source), os.R_OK)


def _expanded(name: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 - Path.expanduser raises on "~nobody"


def _survey(sources: Sequence[str | os.PathLike[str]], folder: Path) -> Iterator[_Found]:
    """Each file once. What the user named comes first, as a folder's rules don't hold for it."""
    seen: set[Path] = set()
    names: set[str] = set()
    for source in sorted(sources, key=lambda source: _existing(source, folder).is_dir()):
        root, given = _existing(source, folder), _expanded(source)
        real_root = root.resolve()
        shown = (
            given if not given.is_absolute() and ".." not in given.parts else Path(real_root.name)
        )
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
            problem = None if path == root else _unwanted(path) or _bad_link(real, real_root)
            yield _Found(name, path, problem or _problem(path), is_named=path == root)


def _unwanted(path: Path) -> str | None:
    if unwanted.has_a_secret_name(path.name):
        return unwanted.LOOKS_SECRET
    return unwanted.HOLDS_DEPENDENCIES if unwanted.holds_dependencies(path) else None


def _bad_link(real: Path, root: Path) -> str | None:
    if not real.is_relative_to(root):
        return "it links outside the folder"
    if any(part.startswith(".") for part in real.relative_to(root).parts):
        return "it links to a hidden file"
    return None


def _existing(source: str | os.PathLike[str], folder: Path) -> Path:
    path = folder / _expanded(source)
    if not str(source).strip() or not os.access(path, os.F_OK):
        where = "" if path.is_absolute() else f" in {Path.cwd()}"
        raise UsageError(
            f"There is no file or folder {str(source)!r}{where}. Check the ", Flag("docs"), " path."
        )
    return path


def _walk(folder: Path) -> Iterator[Path]:
    """Files that aren't hidden. A folder that is left out is given whole, to be reported."""
    for path in sorted(folder.iterdir()) if os.access(folder, os.R_OK | os.X_OK) else [folder]:
        if unwanted.is_hidden(path.name) and not unwanted.has_a_secret_name(path.name):
            continue
        if path != folder and not path.is_symlink() and path.is_dir() and not _unwanted(path):
            yield from _walk(path)
        else:
            yield path


def _problem(path: Path) -> str | None:
    if not os.access(path, os.R_OK):
        return "it can't be opened"
    if not path.is_file():
        return "it isn't a regular file"
    return kinds.unsuitable(kinds.suffix_of(path.name), path.stat().st_size)
