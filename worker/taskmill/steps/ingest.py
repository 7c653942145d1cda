"""The ingest step reads a large upload beside the other work: it parses all, and then embeds.

It shares the batches with those of other objectives, and is off the clock.
"""

import time
from collections.abc import Callable, Sequence

from taskmill.documents.progress import reading_progress
from taskmill.engine import transitions
from taskmill.engine.context import StepContext
from taskmill.engine.handlers import Commit
from taskmill.engine.ingest_limit import TURN_S
from taskmill.engine.journal import Deferred
from taskmill.engine.scheduling import FIRST_READER
from taskmill.retrieval.parsed_documents import Report
from taskmill.store.batches import Batches, Finished, ReadProgress
from taskmill.store.manifest import Manifest

_LOOK_AGAIN_S, _SPARE_LOOKS_AGAIN_S = 0.5, 4

_Work = Callable[[Sequence[str], Report], None]


def read(step: StepContext) -> Commit:
    """Read batches of files. Until the whole collection is read, the step is handed back."""
    library = step.resources.library

    def embed(digests: Sequence[str], report: Report) -> None:
        for digest in digests:
            library.vectors.embed(digest, library.parsed.extract(digest, report), report)

    step.journal.waiting("reading files")
    _go_through(step, "reading", "parsing", library.parsed.parse)
    _go_through(step, "indexing", step.resources.embedder.identity, embed)
    return Commit(transitions.files_read)


def _go_through(step: StepContext, doing: str, stage: str, work: _Work) -> None:
    resources, collection = step.resources, step.objective.collection or ""
    manifest = resources.store.documents.manifest(collection)
    batches = Batches(resources.store.connection, collection, manifest, stage)
    delay_s = _LOOK_AGAIN_S if step.name == FIRST_READER else _SPARE_LOOKS_AGAIN_S

    def report(detail: str) -> None:
        more = f" ({detail})" if len(manifest.documents) == 1 else ""
        step.journal.progress(_said(doing, manifest, progress) + more)

    with resources.readers.admit(collection) as is_admitted:
        turn_ends = time.monotonic() + TURN_S
        progress = batches.claim(step.lease if is_admitted else None)
        while progress.batch is not None:
            started = time.monotonic()
            report("opening")
            work(manifest.batch(progress.batch), report)
            finished = Finished(progress.batch, time.monotonic() - started)
            if time.monotonic() < turn_ends or not resources.readers.is_in_the_way(collection):
                progress = batches.claim(step.lease, finished)
            else:
                progress, delay_s = batches.claim(None, finished), 3 * _LOOK_AGAIN_S
    if progress.batches_done < len(manifest.batch_ends):
        raise Deferred(delay_s, _said(doing, manifest, progress))


def _said(doing: str, manifest: Manifest, progress: ReadProgress) -> str:
    left_s = None
    if progress.batches_done:
        left = len(manifest.batch_ends) - progress.batches_done
        left_s = left * progress.seconds_spent / progress.batches_done / max(1, progress.being_read)
    return reading_progress(progress.files_done, len(manifest.documents), left_s, doing)
