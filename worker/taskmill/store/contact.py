"""Whether a worker has been in steady touch with Redis, and so may take another for dead."""

import threading
import time


class Contact:
    """While Redis is away or stalled, or the machine sleeps, every lease runs out.

    Their holders are alive, and may have replies that were paid for. So a worker takes over a
    lease only after its own renewals have gone through for long enough that theirs could have.
    """

    def __init__(self, renew_s: float, closed: threading.Event) -> None:
        self._patience_s, self._closed = 2 * renew_s, closed
        self._last_at = self._steady_since = time.time()  # the monotonic clock stops in sleep

    def note_renewal(self) -> None:
        now = time.time()
        if self._was_broken(now):
            self._steady_since = now
        self._last_at = now

    def await_steady(self) -> None:
        while not self._closed.is_set():
            now = time.time()
            if not self._was_broken(now) and now - self._steady_since >= self._patience_s:
                return
            self._closed.wait(self._patience_s / 10)

    def _was_broken(self, now: float) -> bool:
        return not 0 <= now - self._last_at <= self._patience_s
