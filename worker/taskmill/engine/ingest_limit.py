"""This module limits how many steps of one worker may be reading files at once."""

import os
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

TURN_S = 5  # after this long, a reading step that is in the way gives up its slot


class IngestLimit:
    """This class admits a worker's reading steps, up to one for each core.

    They never take all of its slots, unless it has only one.
    """

    def __init__(self) -> None:
        self.slots = 1
        self._inside: Counter[str] = Counter()  # how many steps are reading, by collection
        self._refused: dict[str, float] = {}  # when each collection was last refused
        self._guard = threading.Lock()

    @contextmanager
    def admit(self, collection: str) -> Iterator[bool]:
        with self._guard:
            most = max(1, min(os.cpu_count() or 1, self.slots - 1))
            if is_admitted := self._inside.total() < most:
                self._inside[collection] += 1
            else:
                self._refused[collection] = time.monotonic()
        try:
            yield is_admitted
        finally:
            with self._guard:
                self._inside -= Counter({collection: int(is_admitted)})

    def is_in_the_way(self, collection: str) -> bool:
        """Return whether reading this collection holds up other work.

        It does if another collection waits to be read, or if the worker has only one slot.
        """
        with self._guard:
            since = time.monotonic() - TURN_S
            self._refused = {name: at for name, at in self._refused.items() if at > since}
            return self.slots == 1 or bool(self._refused.keys() - {collection, *self._inside})
