"""This module lists the kinds of file that are read, and makes a file's digest.

The digest is the name under which the file and its extract are stored.
"""

import hashlib
from pathlib import PurePosixPath
from typing import NamedTuple

# Raise this version whenever the same bytes would give other passages or tables. It is part of each
# new file's digest, so work that was submitted earlier keeps the passages that it has cited.
READER_VERSION = 4
_UNMARKED_VERSION = 2  # the version assumed for a digest that names none


class Kind(NamedTuple):
    # A module of `readers`, imported only when needed because its libraries load slowly.
    reader: str
    largest_mb: int
    is_text: bool = False  # whether its reader is given text instead of bytes


def _each(suffixes: str, kind: Kind) -> dict[str, Kind]:
    return {f".{suffix}": kind for suffix in suffixes.split()}


KINDS = {
    "": Kind("text", 20, is_text=True),
    **_each("md markdown", Kind("markdown", 20, is_text=True)),
    **_each("txt text rst adoc org tex", Kind("text", 20, is_text=True)),
    **_each(
        """log yaml yml toml ini cfg conf properties sql sh bash zsh ps1 bat py pyi js mjs cjs jsx
        ts tsx vue css scss java kt scala groovy gradle go rs c h cc cpp hpp cs swift m rb php pl
        lua r jl dart ex exs erl hs clj tf proto graphql diff patch""",
        Kind("lines", 20, is_text=True),
    ),
    **_each("html htm xhtml", Kind("html", 20, is_text=True)),
    **_each("vtt srt", Kind("captions", 20, is_text=True)),
    **_each("ipynb", Kind("notebook", 100, is_text=True)),
    **_each("csv tsv", Kind("delimited", 250, is_text=True)),
    **_each("json jsonl ndjson", Kind("records", 250, is_text=True)),
    **_each("xml rss atom", Kind("xml", 100, is_text=True)),
    **_each("pdf", Kind("pdf", 100)),
    **_each("docx docm doc odt rtf pptx pptm ppsx odp", Kind("office", 100)),
    **_each("xlsx xlsm xlsb xls ods", Kind("workbook", 100)),
    **_each("epub", Kind("epub", 100)),
    **_each("eml msg", Kind("mail", 100)),
    **_each("png jpg jpeg tif tiff webp bmp", Kind("picture", 50)),
}
ARCHIVE = ".zip"
_LARGEST_ARCHIVE_MB = 500  # of one that is held in memory, as it is within another
_SAVE_AS = {".pages": "DOCX", ".numbers": "XLSX", ".ppt": "PPTX", ".heic": "JPEG"}
_SAVE_AS |= dict.fromkeys((".7z", ".rar", ".tar", ".tgz", ".gz"), "ZIP")


class File(NamedTuple):
    data: bytes
    suffix: str
    encoding: str = ""  # the encoding that the user named, for a file that isn't Unicode
    depth: int = 0  # how many mails the file is nested in


def suffix_of(name: str) -> str:
    """Return the name's suffix in lower case, or "" if it has none.

    A number at the end, as in "server.log.1" or "Minutes 12.3", doesn't count as a suffix.
    """
    path = PurePosixPath(name)
    if path.suffix[1:].isdigit():
        return suffix_of(path.stem)
    return "" if " " in path.suffix else path.suffix.lower()


def unsuitable(suffix: str, size: int) -> str | None:
    if suffix in _SAVE_AS:
        return f"{suffix} files aren't read; save it as {_SAVE_AS[suffix]}"
    if suffix not in KINDS and suffix != ARCHIVE:
        return f"{suffix} files aren't read; save it as PDF or, if it is text, as .txt"
    largest_mb = _LARGEST_ARCHIVE_MB if suffix == ARCHIVE else KINDS[suffix].largest_mb
    return f"it is over {largest_mb} MB" if size > largest_mb * 10**6 else None


def digest_of(file: File) -> str:
    """Return the name under which the file is stored, such as "9f86…+3+cp1250.csv".

    Its parts are the hash, the readers' version, the encoding if one was named, and the suffix.
    """
    parts = [hashlib.sha256(file.data).hexdigest(), str(READER_VERSION)]
    if file.encoding:
        parts.append(file.encoding)
    return "+".join(parts) + file.suffix


def content_of(digest: str) -> str:
    """Return the part of a digest that stands for the file's bytes alone."""
    return PurePosixPath(digest).stem.partition("+")[0]


class Stored(NamedTuple):
    """The facts about a file that its digest records."""

    suffix: str
    version: int
    encoding: str


def parsed(digest: str) -> Stored:
    path = PurePosixPath(digest)
    _, *marks = path.stem.split("+")
    version = int(marks[0]) if marks else _UNMARKED_VERSION
    return Stored(path.suffix, version, "".join(marks[1:]))
