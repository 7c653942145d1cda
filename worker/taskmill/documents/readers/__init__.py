"""This package has one reader for each kind of file.

Each reader turns a file into passages, and some also find tables.
"""

import errno
import gc
import re
from collections.abc import Callable, Sequence
from importlib import import_module

from taskmill.documents.decoding import Unreadable, decode
from taskmill.documents.extract import Extract, assuming, joined
from taskmill.documents.kinds import KINDS, File, unsuitable
from taskmill.documents.page_pictures import with_notes_on_charts
from taskmill.local.isolation import Killed, WarmProcesses
from taskmill_config.errors import SetupError
from taskmill_planner.types import Passage

_SECONDS, _SECONDS_A_MB = 120, 5
_SECONDS_WITH_OCR = 3600
MEMORY_MB = 4000
# These parse nothing, so they need no process of their own.
_PLAIN_READERS = (
    "text",
    "markdown",
    "lines",
)
_MAY_NEED_OCR = ("pdf", "picture", "mail")
_OLD_OFFICE, _ENCRYPTED = b"\xd0\xcf", "EncryptedPackage".encode("utf-16-le")
_COLOURS = re.compile(rb"\x1b\[[0-9;]*[mK]")  # a terminal's colour codes, as found in logs
PARSERS = WarmProcesses()


def read_passages(data: bytes, suffix: str, source: str) -> list[Passage]:
    """Return the passages of one file, under the name `source`, or raise `Unreadable`."""
    (extract,) = read_files([File(data, suffix.lower())])
    if extract.problems and not extract.passages:
        raise Unreadable("; ".join(extract.problems))
    passages = with_notes_on_charts(extract).passages
    return [passage.model_copy(update={"source": source}) for passage in passages]


def read_files(files: Sequence[File]) -> list[Extract]:
    """Return an extract for each file, read in a child process unless all are plain text."""
    if all(file.suffix and _reader(file) in _PLAIN_READERS for file in files):
        return list(map(read, files))
    try:
        return PARSERS.call(_read_in_child, files, seconds=_seconds(files), memory_mb=MEMORY_MB)
    except Killed as killed:
        if len(files) == 1:
            return [Extract(problems=(f"reading it {killed}",))]
    return [extract for file in files for extract in read_files([file])]


def read(file: File) -> Extract:
    """Read a file in this process, with no limit on time or memory."""
    if problem := unsuitable(file.suffix, len(file.data)):
        return Extract(problems=(problem,))
    if not file.data:
        return Extract(problems=("it is empty",))
    try:
        extract = _read(file._replace(suffix=true_suffix(file)))
    except Unreadable as problem:
        return Extract(problems=(str(problem),))
    except OSError as error:  # a full disk mustn't get the file remembered as damaged
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise SetupError("The temporary folder is full. Free it, or set TMPDIR.") from None
        return _damaged(file.suffix)
    except (ImportError, SetupError):
        raise
    except Exception:  # parsers raise all kinds of errors on a damaged file
        return _damaged(file.suffix)
    if extract.passages or extract.problems:
        return extract
    no_text = "it holds no text"  # this is no problem if a model is shown the pictures
    pictures = tuple(p.model_copy(update={"problem": no_text}) for p in extract.pictures)
    return Extract(problems=(no_text,), pictures=pictures, pages=extract.pages if pictures else 0)


def _reader(file: File) -> str:
    return KINDS[file.suffix].reader if file.suffix in KINDS else ""


def _seconds(files: Sequence[File]) -> float:
    from taskmill.documents import ocr

    if ocr.is_installed() and any(_reader(file) in _MAY_NEED_OCR for file in files):
        return _SECONDS_WITH_OCR
    return _SECONDS + _SECONDS_A_MB * (sum(len(file.data) for file in files) // 10**6)


def _read_in_child(files: Sequence[File]) -> list[Extract]:
    gc.set_threshold(2_000_000)  # looking for cycles among a million rows takes seconds
    return list(map(read, files))


def true_suffix(file: File) -> str:
    """Return the suffix that fits the file's contents.

    Programs often export one format under another's suffix.
    """
    if file.suffix not in ("", ".csv", ".doc", ".xls"):
        return file.suffix
    import anydoc

    if (found := f".{anydoc.format_from_bytes(file.data)}") in KINDS:
        return found
    if file.suffix in (".doc", ".xls") and re.search(rb"(?i)<(html|table)\b", file.data[:2000]):
        return ".html"
    is_binary = file.data.startswith(_OLD_OFFICE)
    return ".tsv" if file.suffix == ".xls" and not is_binary else file.suffix


def _read(file: File) -> Extract:
    reader = import_module(f"{__name__}.{_reader(file)}")
    read_it: Callable[[File | str], Extract] = reader.read
    if not KINDS[file.suffix].is_text:
        if file.data.startswith(_OLD_OFFICE) and _ENCRYPTED in file.data:
            raise Unreadable("it is encrypted; save a copy without the password")
        return read_it(file)
    data = _COLOURS.sub(b"", file.data) if _reader(file) in _PLAIN_READERS else file.data
    text, assumed = decode(data, file.encoding)
    return joined([read_it(text), assuming(assumed)])


def _damaged(suffix: str) -> Extract:
    return Extract(problems=(f"it is damaged, or isn't {suffix[1:].upper() or 'text'}",))
