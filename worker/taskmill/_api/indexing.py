"""Build a named collection, or bring one up to date."""

import logging
import re
import time
from collections.abc import Sequence

from taskmill._api.submission import Source, checked_text, listed, warn_of_unread
from taskmill.documents.sources import gather
from taskmill.store import Store
from taskmill.store.records import IndexRef
from taskmill_config.errors import UsageError
from taskmill_config.settings import Settings

log = logging.getLogger("taskmill")

_LONGEST_DESCRIPTION = 300  # characters; it is in every prompt
_PROGRESS_EVERY_S = 2


def build(
    store: Store,
    settings: Settings,
    name: str,
    sources: Source | Sequence[Source],
    description: str | None,
) -> IndexRef:
    """The old version stays in use until the new one is whole."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name := name.lower()):
        allowed = "up to 40 letters from a to z, digits, - and _"
        raise UsageError(f"An index's name becomes a tool's, so {name!r} won't do. Use {allowed}.")
    old = store.indexes.all().get(name)
    if description is None and old is None:
        raise UsageError("Say what the collection holds with --description: agents choose by it.")
    described = old.description if old and description is None else description
    described = checked_text(described, "description", _LONGEST_DESCRIPTION)
    gathered = gather(listed(sources), settings)
    before = dict(store.documents.manifest(old.collection).documents) if old else {}
    collection = store.indexes.stage(name, gathered.manifest(), gathered.data.__getitem__)

    from taskmill.retrieval.embedding import Embedder
    from taskmill.retrieval.library import Library

    library = Library(store.documents, Embedder(settings))
    built = library.open(collection, _Progress())
    warn_of_unread(library.unread(collection))
    if not built.passages:
        raise UsageError(f"Nothing in those sources could be read, so {name} was left as it was.")
    index = IndexRef(
        name=name,
        description=described,
        language=built.language,
        collection=collection,
        files=len({passage.source for passage in built.passages}),
        passages=len(built.passages),
    )
    store.indexes.publish(index)
    now = gathered.documents
    changed = sum(before.get(source) != digest for source, digest in now.items())
    gone = len(before.keys() - now.keys())
    log.info("%d new or changed, %d unchanged, %d gone.", changed, len(now) - changed, gone)
    return index


class _Progress:
    def __init__(self) -> None:
        self._said_at = time.monotonic()

    def __call__(self, doing: str) -> None:
        if time.monotonic() - self._said_at >= _PROGRESS_EVERY_S:
            self._said_at = time.monotonic()
            log.info("… %s", doing)
