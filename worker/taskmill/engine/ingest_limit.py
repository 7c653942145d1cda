"""How many steps of one worker may be reading files."""

import os
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

TURN_S = 5  # after which a reader that is in the way gives up its slot


class IngestLimit:
    """The reading steps of one worker: no more than it has cores, and never all of its slots."""

    def __init__(self) -> None:
        self.slots = 1
        self._inside: Counter[str] = Counter()  # by collection
        self._refused: dict[str, float] = {}  # when each collection last was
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
        """Of another collection that waits to be read, or of all work, on a worker of one slot."""
        with self._guard:
            since = time.monotonic() - TURN_S
            self._refused = {name: at for name, at in self._refused.items() if at > since}
            return self.slots == 1 or bool(self._refused.keys() - {collection, *self._inside})
