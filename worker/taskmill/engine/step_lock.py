"""This module lets steps share a worker process, or lets one step run alone.

A step runs alone when it may be what keeps killing its workers.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class StepLock:
    def __init__(self) -> None:
        self.clearing = False  # while set, running steps should leave at their next chance
        self._turnstile = threading.Lock()
        self._changed = threading.Condition()
        self._inside = 0

    @contextmanager
    def together(self) -> Iterator[None]:
        with self._turnstile, self._changed:
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._turnstile:
            with self._changed:
                self.clearing = True
                self._changed.wait_for(lambda: not self._inside)
                self.clearing = False
            yield
