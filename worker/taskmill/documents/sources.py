"""This module gathers the files and pages that `--docs` names, on the submitter's machine."""

import io
import os
import re
import stat
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

from taskmill.documents import archives, kinds, unwanted
from taskmill.documents.decoding import checked_encoding
from taskmill.documents.gathered import MOST_FILES, Gathered
from taskmill_config.errors import Flag, UsageError, concerning
from taskmill_config.settings import Settings
from taskmill_planner.text.strings import clean, one_line

_LONGEST_UPLOAD_NAME = 200
_DEEPEST_UPLOAD = 20  # folders
_HERE = Path()


class Upload(NamedTuple):
    """A file that came with a request. Its name is a label, and is never opened."""

    name: str
    path: str  # where the request's body was saved


def gather(
    given: Sequence[str | os.PathLike[str] | Upload],
    settings: Settings,
    encoding: str | None = None,
    folder: Path = _HERE,
    references: Sequence[str | os.PathLike[str] | Upload] = (),
) -> Gathered:
    """Return the documents that the sources hold. Relative paths start from `folder`."""
    gathered = Gathered(checked_encoding(encoding))
    sources = [source for source in given if not isinstance(source, Upload)]
    found = list(_uploaded([source for source in given if isinstance(source, Upload)]))
    gathered.roots += (file.name.partition("/")[0] + "/" for file in found if not file.is_named)
    found += _survey([source for source in sources if not is_url(source)], folder, gathered.roots)
    for file in found:
        if file.problem:
            gathered.leave_out(file.name, file.problem)
    for done, file in enumerate(found):
        gathered.report("checking", done, len(found))
        if not file.problem:
            _open(file._replace(name=gathered.unused(file.name)), gathered)
    for url in dict.fromkeys(str(source) for source in sources if is_url(source)):
        _download(url, settings, gathered)
    if given or not references:
        gathered.require_some()
    if references:
        with concerning("reference"):
            gathered.add_references(gather(references, settings, encoding, folder))
    return gathered


class _Found(NamedTuple):
    name: str  # as citations will give it
    suffix: str
    path: str
    problem: str | None
    is_named: bool  # by the user, and not just met in a folder


def _open(file: _Found, gathered: Gathered) -> None:
    try:
        with Path(file.path).open("rb") as opened:
            if file.suffix == kinds.ARCHIVE:
                _unpack(file.name, opened, gathered, is_a_root=file.is_named)
                return
            data = opened.read()
    except OSError as error:
        gathered.leave_out(file.name, f"it can't be opened ({error.strerror})")
        return
    if not file.is_named and unwanted.holds_a_secret(data, file.suffix):
        gathered.leave_out(file.name, unwanted.LOOKS_SECRET)
    else:
        gathered.add(file.name, data, file.suffix, partial(_read, file.path))


def _read(path: str) -> bytes:
    return Path(path).read_bytes()


def _unpack(name: str, archive: IO[bytes], gathered: Gathered, *, is_a_root: bool) -> None:
    """Add each file in an archive as a document of its own."""
    tops = set()
    for member in archives.unpacked(name, archive):
        tops.add("".join(member.name.removeprefix(f"{name}/").partition("/")[:2]))
        if member.problem:
            gathered.leave_out(member.name, member.problem)
        else:
            gathered.add(gathered.unused(member.name), member.data, kinds.suffix_of(member.name))
    if is_a_root:  # a folder that was packed whole is the one that the user gave
        is_one_folder = len(tops) == 1 and min(tops).endswith("/")
        gathered.roots.append(f"{name}/{min(tops) if is_one_folder else ''}")


def is_url(source: str | os.PathLike[str]) -> bool:
    return bool(re.match(r"https?://", str(source), re.IGNORECASE))


def _uploaded(uploads: Sequence[Upload]) -> Iterator[_Found]:
    """Yield the uploads. One that has a relative path came in a folder, whose rules hold for it."""
    labels = [_label(upload.name) for upload in uploads]
    marked = unwanted.marked_folders(labels)
    for upload, parts in zip(uploads, labels, strict=True):
        name, suffix, is_named = "/".join(parts), kinds.suffix_of(parts[-1]), len(parts) == 1
        if is_named or not (left := unwanted.left_out(parts, marked, start=1)):
            yield _Found(name, suffix, upload.path, _problem(Path(upload.path), suffix), is_named)
        elif left.reason:
            yield _Found(left.name, suffix, upload.path, left.reason, is_named)


def _label(name: str) -> tuple[str, ...]:
    path = PureWindowsPath(one_line(clean(name)))  # which knows both kinds of slash
    folders = () if path.anchor or ".." in path.parts else path.parts[:-1][-_DEEPEST_UPLOAD:]
    file = path.stem[:_LONGEST_UPLOAD_NAME] + path.suffix
    return (*(folder[:_LONGEST_UPLOAD_NAME] for folder in folders), file)


def _download(url: str, settings: Settings, gathered: Gathered) -> None:
    from taskmill.internet.fetching import FetchError, download

    try:
        page = download(url, settings)
    except FetchError as error:
        gathered.leave_out(url, str(error))
        return
    if problem := kinds.unsuitable(page.suffix, len(page.data)):
        gathered.leave_out(url, problem)
        return
    if page.suffix == kinds.ARCHIVE:
        _unpack(url, io.BytesIO(page.data), gathered, is_a_root=True)
    else:
        gathered.add(url, page.data, page.suffix)
    gathered.retrieved[url] = date.today().isoformat()


def paths_named_in(objective: str) -> list[str]:
    """Return the existing files and folders that an objective mentions, other than bare words."""
    quoted = re.findall(r"[\"'`“「]([^\"'`”」\n]{1,200})", objective)
    bare = [word.rstrip(".") for word in re.findall(r"[\w./~-]{2,200}", objective, re.ASCII)]
    shaped = (name for name in [*quoted, *bare] if re.search(r"\w/|/\w|\w\.\w", name))
    return [name for name in dict.fromkeys(shaped) if os.access(_expanded(name), os.F_OK)]


def can_read(source: str, folder: Path) -> bool:
    return os.access(folder / _expanded(source), os.R_OK)


def shown_name(source: str | os.PathLike[str], folder: Path) -> Path:
    """Return the name by which citations know a file or a folder that the user gave."""
    given = _expanded(source)
    is_plain = not given.is_absolute() and ".." not in given.parts
    return given if is_plain else Path((folder / given).resolve().name)


def _expanded(name: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 - Path.expanduser raises on "~nobody"


def _survey(
    sources: Sequence[str | os.PathLike[str]], folder: Path, roots: list[str]
) -> Iterator[_Found]:
    """Yield each file once.

    Files that the user named come first, as a folder's rules don't hold for them.
    """
    seen: set[str] = set()
    names: set[str] = set()
    for source in sorted(sources, key=lambda source: _existing(source, folder).is_dir()):
        root = _existing(source, folder)
        real_root = root.resolve()
        shown = shown_name(source, folder)
        if root.is_dir():
            roots.append(clean(f"{shown.as_posix()}/") if shown.parts else "")
        for path in _walk(root) if root.is_dir() else [root]:
            real = Path(os.path.realpath(path))
            if str(real) in seen:
                continue
            seen.add(str(real))
            if len(seen) > MOST_FILES:
                raise UsageError(
                    f"{source} holds over {MOST_FILES:,} files. Give a smaller folder."
                )
            name = (shown / path.relative_to(root)).as_posix()
            names.add(name := clean(path.as_posix() if name in names else name))
            problem = None if path == root else _unwanted(path) or _bad_link(real, real_root)
            suffix = kinds.suffix_of(path.name)
            yield _Found(name, suffix, str(path), problem or _problem(path, suffix), path == root)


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
    """Yield the files that aren't hidden. A folder that is left out is yielded, to be reported."""
    try:
        names = sorted(os.listdir(folder))  # noqa: PTH208 - names take less memory than paths
    except OSError:
        yield folder
        return
    for path in map(folder.joinpath, names):
        if unwanted.is_hidden(path.name) and not unwanted.has_a_secret_name(path.name):
            continue
        if not os.path.islink(path) and os.path.isdir(path) and not _unwanted(path):  # noqa: PTH112, PTH114 - these never raise
            yield from _walk(path)
        else:
            yield path


def _problem(path: Path, suffix: str) -> str | None:
    try:
        status = path.stat()
    except OSError as error:
        return f"it can't be opened ({error.strerror})"
    if not os.access(path, os.R_OK):
        return "it can't be opened"
    if not stat.S_ISREG(status.st_mode):
        return "it isn't a regular file"
    return None if suffix == kinds.ARCHIVE else kinds.unsuitable(suffix, status.st_size)
