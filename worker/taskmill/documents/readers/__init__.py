"""One reader for each kind of file. Each turns bytes into passages, and some also into tables."""

import errno
import gc
from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

from taskmill.documents.decoding import Unreadable
from taskmill.documents.readers.extract import Extract
from taskmill.local.isolation import Killed, isolated
from taskmill_config.errors import SetupError
from taskmill_planner.types import Passage


class Kind(NamedTuple):
    reader: str  # a module of this package, imported when needed, as their libraries load slowly
    largest_mb: int


KINDS = {
    **dict.fromkeys((".md", ".markdown", ".txt", ".text", ".rst"), Kind("text", 20)),
    **dict.fromkeys((".html", ".htm", ".xhtml"), Kind("html", 20)),
    ".pdf": Kind("pdf", 100),
    ".docx": Kind("word", 100),
    **dict.fromkeys((".csv", ".tsv"), Kind("delimited", 250)),
    ".xlsx": Kind("workbook", 100),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), Kind("records", 250)),
}
KIND_NAMES = "text, Markdown, HTML, PDF, DOCX, CSV, TSV, XLSX and JSON"
TABLE_READERS = ("delimited", "workbook", "records")

_SECONDS, _SECONDS_A_MB = 120, 5
_MEMORY_MB = 4000

File = tuple[bytes, str]  # its bytes and its suffix


def read_passages(data: bytes, suffix: str, source: str) -> list[Passage]:
    """The passages of one file, under the name `source`. Raises `Unreadable`."""
    (extract,) = read_files([(data, suffix.lower())])
    if extract.problems and not extract.passages:
        raise Unreadable("; ".join(extract.problems))
    return [passage.model_copy(update={"source": source}) for passage in extract.passages]


def read_files(files: Sequence[File]) -> list[Extract]:
    """Files share one process, as starting it takes longer than reading most of them."""
    if all(suffix not in KINDS or KINDS[suffix].reader == "text" for _, suffix in files):
        return read_here(files)
    seconds = _SECONDS + _SECONDS_A_MB * (sum(len(data) for data, _ in files) // 10**6)
    try:
        return isolated(_read_in_child, files, seconds=seconds, memory_mb=_MEMORY_MB)
    except Killed as killed:
        if len(files) == 1:
            return [Extract(problems=(f"reading it {killed}",))]
    return [extract for file in files for extract in read_files([file])]


def read_here(files: Sequence[File]) -> list[Extract]:
    """In this process, with no limit on time or memory."""
    return [_read(data, suffix) for data, suffix in files]


def _read_in_child(files: Sequence[File]) -> list[Extract]:
    gc.set_threshold(2_000_000)  # looking for cycles among a million rows takes seconds
    return read_here(files)


def _read(data: bytes, suffix: str) -> Extract:
    if suffix not in KINDS:
        return Extract(problems=(f"only {KIND_NAMES} are read",))
    if not data and KINDS[suffix].reader != "text":
        return Extract(problems=("it is empty",))
    reader = import_module(f"{__name__}.{KINDS[suffix].reader}")
    try:
        extract: Extract = reader.read(data)
    except Unreadable as problem:
        return Extract(problems=(str(problem),))
    except OSError as error:  # no fault of the file, which mustn't be remembered as damaged
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise SetupError("The temporary folder is full. Free it, or set TMPDIR.") from None
        return _damaged(suffix, error)
    except Exception as error:  # parsers raise all kinds of things at a damaged file
        return _damaged(suffix, error)
    if extract.passages or extract.problems or KINDS[suffix].reader == "text":
        return extract
    return Extract(problems=("it holds no text",))


def _damaged(suffix: str, error: Exception) -> Extract:
    detail = ascii(str(error)[:100] or type(error).__name__)[1:-1]
    return Extract(problems=(f"it is damaged, or isn't {suffix[1:].upper()} ({detail})",))
