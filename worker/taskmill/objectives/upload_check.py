"""This module tries to read uploads at once, while the user is still there to choose others."""

import time
from collections.abc import Sequence
from itertools import accumulate

from taskmill.documents import kinds, ocr
from taskmill.documents.gathered import Gathered
from taskmill.documents.readers import MEMORY_MB, read
from taskmill.local.isolation import Killed, isolated
from taskmill_config.errors import UsageError, concerning

_SECONDS = 10  # after which no further file is tried
_MOST_NAMED = 5
_MOST_BYTES = 100_000_000


@concerning("docs")
def require_readable(sources: Gathered, *, every_one: bool, shows_pages: bool) -> None:
    """Raise a UsageError if no file can be read or, with `every_one`, if any can't.

    The smallest files are tried first. Those that there is no time for are left to the worker.
    """
    by_size = sorted(sources.documents.items(), key=lambda pair: sources.size_of(pair[1]))
    totals = accumulate(sources.size_of(digest) for _, digest in by_size)
    tried = (pair for pair, total in zip(by_size, totals, strict=True) if total <= _MOST_BYTES)
    files = [(name, sources.file(digest)) for name, digest in tried]
    try:
        found = isolated(_problems, files, shows_pages, seconds=2 * _SECONDS, memory_mb=MEMORY_MB)
    except Killed:
        found = []
    problems, has_some = [*map(str, sources.unread), *found], len(found) < len(by_size)
    if problems and (every_one or not has_some):
        more = len(problems) - _MOST_NAMED
        named = "; ".join(problems[:_MOST_NAMED]) + (f"; and {more:,} more" if more > 0 else "")
        mend = "Choose again, or go on without them." if has_some else "Choose others."
        raise UsageError(f"Can't read {named}. {mend}")


def _problems(files: Sequence[tuple[str, kinds.File]], shows_pages: bool) -> list[str]:
    """Return a line for each file that can't be read. Run it in a process of its own.

    OCR would take too long, so a scan passes if OCR or a model could read it later.
    """
    can_read_scans, deadline = shows_pages or ocr.is_installed(), time.monotonic() + _SECONDS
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
