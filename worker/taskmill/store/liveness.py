"""This module decides when a worker may take another for dead."""

import time


class Liveness:
    """This class tracks whether a worker has been in steady contact with Redis.

    While Redis is away or stalled, or the machine sleeps, every lease runs out. Their holders are
    alive, and may have replies that were paid for. So a worker takes over a lease only after its
    own renewals have gone through for long enough that theirs could have.
    """

    def __init__(self, lease_s: float) -> None:
        self._patience_s = 2 * renewal_interval(lease_s)
        # No lease runs out during a shorter gap.
        self._longest_gap_s = lease_s - renewal_interval(lease_s)
        # This uses the wall clock, because the monotonic clock stops while the machine sleeps.
        self._last_at = self._steady_since = time.time()

    def note_renewal(self) -> None:
        now = time.time()
        if self._was_broken(now):
            self._steady_since = now
        self._last_at = now

    def is_steady(self) -> bool:
        now = time.time()
        return not self._was_broken(now) and now - self._steady_since >= self._patience_s

    def _was_broken(self, now: float) -> bool:
        return not 0 <= now - self._last_at <= self._longest_gap_s


def renewal_interval(lease_s: float) -> float:
    return min(2, lease_s / 4)
