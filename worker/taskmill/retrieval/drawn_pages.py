"""This module draws the pages that requests refer to, and keeps the latest in memory."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

from taskmill.documents import kinds, page_pictures
from taskmill.documents.readers import MEMORY_MB, PARSERS, true_suffix
from taskmill.store.documents import Documents
from taskmill_config.errors import TaskmillError
from taskmill_planner.llm.requests import ModelError, Picture

_MOST_KEPT = 128
_SECONDS = 120


class DrawnPages:
    def __init__(self, documents: Documents) -> None:
        self._documents, self._lock = documents, threading.Lock()
        self._kept: OrderedDict[tuple[str, int], bytes] = OrderedDict()

    def filled(self, pictures: Sequence[Picture]) -> list[Picture]:
        """Return the pictures with their bytes."""
        wanted = {(picture.document, picture.page) for picture in pictures}
        with self._lock:
            found = {place: self._kept.pop(place) for place in wanted & self._kept.keys()}
        for document in {document for document, _ in wanted - found.keys()}:
            places = sorted(place for place in wanted - found.keys() if place[0] == document)
            found |= zip(places, self._draw(document, [page for _, page in places]), strict=True)
        with self._lock:
            self._kept |= found
            while len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        return [p._replace(jpeg=found[p.document, p.page]) for p in pictures]

    def _draw(self, document: str, pages: list[int]) -> list[bytes]:
        file = kinds.File(
            self._documents.field(document, "data") or b"", kinds.parsed(document).suffix
        )
        file = file._replace(suffix=true_suffix(file))
        try:
            return PARSERS.call(
                page_pictures.drawn, file, pages, seconds=_SECONDS, memory_mb=MEMORY_MB
            )
        except TaskmillError:
            raise
        except Exception as error:  # drawing a damaged page may raise anything, or be killed
            raise ModelError(f"A page of a file could not be drawn ({error}).") from None
