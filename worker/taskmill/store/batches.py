"""This module tracks which batches of a collection are read or being read, by any objective."""

from typing import NamedTuple

from taskmill.store.connection import Connection
from taskmill.store.manifest import Manifest
from taskmill.store.steps import Lease


class Finished(NamedTuple):
    batch: int
    seconds: float


class ReadProgress(NamedTuple):
    batch: int | None  # the batch that was just claimed
    being_read: int
    files_done: int
    batches_done: int
    seconds_spent: float


class Batches:
    def __init__(
        self, connection: Connection, collection: str, manifest: Manifest, stage: str
    ) -> None:
        """Track one stage of the reading: parsing, or embedding with one model."""
        self._connection, self._manifest, self._stage = connection, manifest, stage
        self._key = connection.key("collection", collection)

    def claim(self, lease: Lease | None, finished: Finished | None = None) -> ReadProgress:
        """Record a finished batch, claim the next one, and return the progress.

        Without a lease, nothing is claimed.
        """
        batch, being_read, files, batches, ms = self._connection.run(
            "claim",
            [self._key],
            stage=self._stage,
            count=len(self._manifest.batch_ends),
            step=lease and self._connection.key("step", str(lease.step)),
            token=lease and lease.token,
            finished=finished and finished.batch,
            files=finished and len(self._manifest.batch(finished.batch)),
            took_ms=finished and int(finished.seconds * 1000),
        )
        return ReadProgress(batch if batch >= 0 else None, being_read, files, batches, ms / 1000)
