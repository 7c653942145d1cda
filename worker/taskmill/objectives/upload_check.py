"""Try an objective's files at once, for a person who is still there to choose others."""

import time
from collections.abc import Sequence

from taskmill.documents import kinds, ocr
from taskmill.documents.readers import MEMORY_MB, read
from taskmill.documents.sources import Gathered
from taskmill.local.isolation import Killed, isolated
from taskmill_config.errors import UsageError, concerning

_SECONDS = 10  # after which no further file is tried
_MOST_NAMED = 5


@concerning("docs")
def require_readable(sources: Gathered, *, every_one: bool) -> None:
    """The smallest come first. Those that there is no time for are left to the worker."""
    by_size = sorted(sources.documents.items(), key=lambda pair: len(sources.data[pair[1]]))
    files = [(name, _file(digest, sources.data[digest])) for name, digest in by_size]
    try:
        found = isolated(_problems, files, seconds=2 * _SECONDS, memory_mb=MEMORY_MB)
    except Killed:
        found = []
    problems, has_some = [*map(str, sources.unread), *found], len(found) < len(files)
    if problems and (every_one or not has_some):
        more = len(problems) - _MOST_NAMED
        named = "; ".join(problems[:_MOST_NAMED]) + (f"; and {more:,} more" if more > 0 else "")
        mend = "Choose again, or go on without them." if has_some else "Choose others."
        raise UsageError(f"Can't read {named}. {mend}")


def _file(digest: str, data: bytes) -> kinds.File:
    suffix, _, encoding = kinds.parsed(digest)
    return kinds.File(data, suffix, encoding)


def _problems(files: Sequence[tuple[str, kinds.File]]) -> list[str]:
    """In a process of its own. A scan would take too long, and passes if OCR is installed."""
    can_read_scans, deadline = ocr.is_installed(), time.monotonic() + _SECONDS
    ocr.switch_off()
    problems = []
    for name, file in files:
        if time.monotonic() > deadline:
            break
        extract = read(file)
        is_left_to_ocr = extract.lacks_ocr and can_read_scans
        if not (extract.passages or is_left_to_ocr):
            problems.append(f"{name}: {next(iter(extract.problems), 'it holds no text')}")
    return problems
