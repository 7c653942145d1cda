"""This module gives back the stored files that citations quote, whole or as pictures of pages."""

from collections.abc import Callable
from typing import TypeVar

from taskmill.documents import kinds, page_pictures
from taskmill.documents.readers import MEMORY_MB, PARSERS, true_suffix
from taskmill.store import Store
from taskmill_config.errors import NotFound, TaskmillError, UsageError

T = TypeVar("T")
_SECONDS = 60


def original(store: Store, document: str) -> bytes:
    data = store.documents.field(document, "data") if document.isascii() else None
    if data is None:
        mend = "Give a citation's `document`, while its objective exists."
        raise NotFound(f"There is no stored file {document[:100]!r}. {mend}")
    return data


def page_count(store: Store, document: str) -> int:
    return _in_a_parser(page_pictures.pages_in, _file(store, document))


def page_picture(store: Store, document: str, page: int) -> bytes:
    """Return a page as JPEG."""
    file = _file(store, document)
    if not 1 <= page <= (count := _in_a_parser(page_pictures.pages_in, file)):
        raise NotFound(f"The file has no page {page}. Its pages are 1 to {count:,}.")
    return _in_a_parser(page_pictures.drawn, file, [page])[0]


def _file(store: Store, document: str) -> kinds.File:
    file = kinds.File(original(store, document), kinds.parsed(document).suffix)
    return file._replace(suffix=true_suffix(file))


def _in_a_parser(function: Callable[..., T], *arguments: object) -> T:
    try:
        return PARSERS.call(function, *arguments, seconds=_SECONDS, memory_mb=MEMORY_MB)
    except TaskmillError:
        raise
    except Exception:  # a file of another kind, or a damaged page, may raise anything
        why = "Only a PDF or a picture has pages, and this is neither, or is damaged."
        raise UsageError(f"{why} Download the file instead.") from None
