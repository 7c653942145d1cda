"""This module decides which readable files of a folder or an archive are left out.

These are keys, hidden files and third-party code.
"""

import os
import re
from collections.abc import Iterable
from fnmatch import translate
from pathlib import Path
from typing import NamedTuple

from taskmill.documents.kinds import KINDS, suffix_of

LOOKS_SECRET = "it looks like a key or credentials; to have it read, name the file itself"
HOLDS_DEPENDENCIES = "it is a folder of dependencies; to have it read, name the folder itself"

DEPENDENCY_FOLDERS = {"node_modules", "bower_components", "site-packages", "__pycache__"}
# A folder called "vendor" or "env" may just as well hold contracts, so such folders are recognized
# by the files in them.
DEPENDENCY_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_VENDOR_MARKS = ("modules.txt", "autoload.php")
_SECRET_NAMES = (
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.env", ".env.*", ".ssh", ".aws"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.kdbx", "*.ppk", "*.tfstate", "*.tfvars"),
    *("*htpasswd", "*netrc", ".pgpass", ".npmrc", ".pypirc", "kubeconfig", "taskmill.toml"),
)
_SECRET_NAME = re.compile("|".join(map(translate, _SECRET_NAMES)))
_SECRET_STEM = re.compile(r"(?:.*[-_. ])?(?:credentials?|secrets?|passwords?|tokens?|api.?keys?)")
_SETTINGS = (".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties")
_DATA = ("", ".json", ".txt", ".csv", ".xml", ".py", ".js", ".ts", ".sh", *_SETTINGS)
_SET_PASSWORD = re.compile(rb"""(?im)^[ \t]*[\w.]*passw(?:or)?d *[:=] *["']?[^\s$<{"']{6}""")
_SECRET_TEXT = [
    re.compile(pattern)
    for pattern in (
        rb"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)+[\w+/]",
        rb"AKIA[0-9A-Z]{16}\b",
        rb"sk-(?:proj-|ant-)[\w-]{32}",
        rb"gh[po]_[0-9A-Za-z]{36}",
        rb"xox[bp]-[0-9]{8}",
    )
]
_BYTES_LOOKED_AT = 100_000


class LeftOut(NamedTuple):
    name: str  # of the file, or of the folder that it is left out with
    reason: str  # empty if it is hidden, which goes unsaid


def marked_folders(paths: Iterable[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """Return the folders whose files show that they hold dependencies."""
    return {parts[:-1] for parts in paths if parts and parts[-1] in DEPENDENCY_MARKS}


def left_out(parts: tuple[str, ...], marked: set[tuple[str, ...]], start: int) -> LeftOut | None:
    """Return why a file in a listing is left out. The user chose its first `start` folders."""
    for depth in range(start + 1, len(parts)):
        if parts[depth - 1] in DEPENDENCY_FOLDERS or parts[:depth] in marked:
            return LeftOut("/".join(parts[:depth]), HOLDS_DEPENDENCIES)
    if parts and has_a_secret_name(parts[-1]):
        return LeftOut("/".join(parts), LOOKS_SECRET)
    return LeftOut("/".join(parts), "") if any(map(is_hidden, parts[start:])) else None


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"


def holds_dependencies(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    names = (*DEPENDENCY_MARKS, *(_VENDOR_MARKS if folder.name == "vendor" else ()))
    marks = (os.access(folder / name, os.F_OK) for name in names)
    return folder.name in DEPENDENCY_FOLDERS or any(marks)


def has_a_secret_name(name: str) -> bool:
    name = name.lower()
    if _SECRET_NAME.match(name):
        return True
    suffix = suffix_of(name)
    return suffix in _DATA and bool(_SECRET_STEM.fullmatch(name.removesuffix(suffix)))


def holds_a_secret(data: bytes, suffix: str) -> bool:
    if suffix not in KINDS or not KINDS[suffix].is_text:
        return False
    patterns = [*_SECRET_TEXT, _SET_PASSWORD] if suffix in _SETTINGS else _SECRET_TEXT
    return any(pattern.search(data, 0, _BYTES_LOOKED_AT) for pattern in patterns)
