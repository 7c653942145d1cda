"""This module builds a named collection, or brings one up to date."""

import logging
import os
import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from taskmill.documents.progress import reading_progress
from taskmill.documents.sources import gather
from taskmill.local.threads import in_a_thread
from taskmill.objectives.checks import checked_text
from taskmill.objectives.spec import Source, listed
from taskmill.store import Store
from taskmill.store.indexes import user_of
from taskmill.store.manifest import Manifest
from taskmill.store.records import IndexRef
from taskmill_config.errors import UsageError
from taskmill_config.settings import Settings

if TYPE_CHECKING:
    from taskmill.retrieval.library import Library

log = logging.getLogger("taskmill")

_LONGEST_DESCRIPTION = 300  # characters; it is in every prompt
_PROGRESS_EVERY_S = 2


def build(
    store: Store,
    settings: Settings,
    name: str,
    sources: Source | Sequence[Source],
    description: str | None,
    encoding: str | None,
) -> IndexRef:
    """Build and publish an index. Its old version stays in use until the new one is whole."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name := name.lower()):
        allowed = "up to 40 letters from a to z, digits, - and _"
        raise UsageError(f"An index's name becomes a tool's, so {name!r} won't do. Use {allowed}.")
    old = store.indexes.all().get(name)
    if description is None and old is None:
        raise UsageError("Say what the collection holds with --description: agents choose by it.")
    described = old.description if old and description is None else description
    described = checked_text(described, "description", _LONGEST_DESCRIPTION)
    gathered = gather(listed(sources), settings, encoding)
    before = dict(store.documents.manifest(old.collection).documents) if old else {}
    with ExitStack() as staging:

        def stage(digest: str) -> None:
            staging.enter_context(store.indexes.staged(name, digest))

        collection = gathered.store(store.documents, user_of(name), stage)
        index = _built(store, settings, name, described, collection)
        store.indexes.publish(index)
    store.storage.empty_trash()
    now = gathered.documents
    changed = sum(before.get(source) != digest for source, digest in now.items())
    gone = len(before.keys() - now.keys())
    log.info("%d new or changed, %d unchanged, %d gone.", changed, len(now) - changed, gone)
    return index


def _built(
    store: Store, settings: Settings, name: str, description: str, collection: str
) -> IndexRef:
    from taskmill.retrieval.embedding import Embedder
    from taskmill.retrieval.library import Library

    library = Library(store.documents, Embedder(settings))
    _read_side_by_side(library, store.documents.manifest(collection))
    built = library.open(collection, lambda _: None)
    for problem in library.unread(collection, settings.page_images):
        log.warning("Not read: %s", problem)
    for guess in library.assumptions(collection):
        log.warning("Assumed: %s", guess)
    if not built.passages:
        raise UsageError(f"Nothing in those sources could be read, so {name} was left as it was.")
    return IndexRef(
        name=name,
        description=description,
        language=built.languages[0],
        collection=collection,
        files=len({passage.source for passage in built.passages}),
        passages=len(built.passages),
    )


def _read_side_by_side(library: "Library", manifest: Manifest) -> None:
    """Parse the documents, a batch on each core. If interrupted, each stops at its next piece."""

    def stop_if_ended(_: str) -> None:
        if ended.is_set():
            raise InterruptedError

    def prepare(digests: list[str]) -> None:
        library.parsed.parse(digests, stop_if_ended)
        for digest in digests:
            library.vectors.embed(digest, library.parsed.passages(digest), stop_if_ended)

    batches = [manifest.batch(number) for number in range(len(manifest.batch_ends))]
    waiting, ended = batches[::-1], threading.Event()
    running: dict[Future[None], list[str]] = {}
    files = finished = 0
    started = said_at = time.monotonic()
    try:
        while waiting or running:
            while waiting and len(running) < (os.cpu_count() or 1):
                batch = waiting.pop()
                running[in_a_thread(partial(prepare, batch))] = batch
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                future.result()
                files, finished = files + len(running.pop(future)), finished + 1
            if (now := time.monotonic()) - said_at >= _PROGRESS_EVERY_S:
                left_s, said_at = (now - started) / finished * (len(batches) - finished), now
                log.info("… %s", reading_progress(files, len(manifest.documents), left_s))
    finally:
        ended.set()
