"""The ingest step reads a large upload. It shares the batches with those of other objectives."""

import time

from taskmill.documents.progress import reading_progress
from taskmill.engine import transitions
from taskmill.engine.context import StepContext
from taskmill.engine.handlers import Commit
from taskmill.engine.ingest_limit import TURN_S
from taskmill.engine.journal import Deferred
from taskmill.engine.scheduling import FIRST_READER
from taskmill.store.batches import Batches, Finished, ReadProgress
from taskmill.store.records import Manifest

_LOOK_AGAIN_S, _SPARE_LOOKS_AGAIN_S = 0.5, 4


def read(step: StepContext) -> Commit:
    """Read batches of files. Until the whole collection is read, the step is handed back."""
    resources, collection = step.resources, step.objective.collection or ""
    manifest = resources.store.documents.manifest(collection)
    batches = Batches(resources.store.connection, collection, manifest, resources.embedder.identity)
    delay_s = _LOOK_AGAIN_S if step.name == FIRST_READER else _SPARE_LOOKS_AGAIN_S
    with resources.readers.admit(collection) as is_admitted:
        turn_ends = time.monotonic() + TURN_S
        progress = batches.claim(step.lease if is_admitted else None)
        while progress.batch is not None:
            finished = _read_batch(step, manifest, progress.batch, progress)
            if time.monotonic() < turn_ends or not resources.readers.is_in_the_way(collection):
                progress = batches.claim(step.lease, finished)
            else:
                progress, delay_s = batches.claim(None, finished), 3 * _LOOK_AGAIN_S
    if progress.batches_done < len(manifest.batch_ends):
        raise Deferred(delay_s, _doing(manifest, progress))
    return Commit(transitions.files_read)


def _read_batch(
    step: StepContext, manifest: Manifest, batch: int, progress: ReadProgress
) -> Finished:
    def report(stage: str) -> None:
        detail = f" ({stage})" if len(manifest.documents) == 1 else ""
        step.journal.progress(_doing(manifest, progress) + detail)

    started = time.monotonic()
    report("opening")
    step.resources.library.parsed.prepare(manifest.batch(batch), report)
    return Finished(batch, time.monotonic() - started)


def _doing(manifest: Manifest, progress: ReadProgress) -> str:
    left_s = None
    if progress.batches_done:
        left = len(manifest.batch_ends) - progress.batches_done
        left_s = left * progress.seconds_spent / progress.batches_done / max(1, progress.being_read)
    return reading_progress(progress.files_done, len(manifest.documents), left_s)
