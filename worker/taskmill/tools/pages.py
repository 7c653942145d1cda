"""This module reads the web pages that an objective may open, and caches their passages."""

import zlib
from datetime import date
from itertools import islice

from taskmill.documents.decoding import Unreadable
from taskmill.documents.readers import read_passages
from taskmill.internet.fetching import FetchError, download
from taskmill.internet.links import MOST_LINKS, links_of, title_of
from taskmill.internet.urls import as_sent, urls_in
from taskmill.store.web import WebStore
from taskmill.tools.context import ToolContext
from taskmill_planner.text.words import term_set
from taskmill_planner.types import Passage, Value

MOST_PASSAGES = 2000
_MOST_WRITTEN_URLS = 200


class ReadPage(Value):
    url: str
    passages: tuple[Passage, ...]
    links: dict[str, str]  # each URL's label
    cut: bool = False


class Pages:
    def __init__(self, context: ToolContext) -> None:
        self._context = context
        self._store = WebStore(context.store.connection, context.objective.id)

    def was_given(self, url: str) -> bool:
        """Return whether a source gave this URL. One that a model made up could leak text."""
        objective = self._context.objective
        related = [objective.turn.about, *objective.turn.earlier] if objective.turn else []
        ids = [objective.id, *related, *objective.earlier]
        return any(self._store.allows(i, url) for i in ids) or url in self._from_the_user(ids)

    def read(self, url: str) -> ReadPage:
        """Return a page, or raise FetchError. The page's links may be opened from now on."""
        settings = self._context.settings
        # The setting is in the key, so a worker that refuses private URLs never gets a cached one.
        name = ["page", settings.allow_private_urls, url]
        if stored := self._store.cached(name):
            reading = ReadPage.model_validate_json(zlib.decompress(stored))
        else:
            reading = self._fetch(url)
            packed = zlib.compress(reading.model_dump_json(exclude_defaults=True).encode())
            self._store.cache(name, packed, settings.web_cache)
        self._store.allow(self._context.objective.id, [*urls_in(reading.url), *reading.links])
        return reading

    def _from_the_user(self, ids: list[str]) -> list[str]:
        store = self._context.store
        # Read afresh, to include any new notes.
        stored = [found.objective for found in store.objectives.snapshots(ids)]
        written = [text for objective in stored for text in (objective.text, *objective.notes)]
        manifests = map(store.documents.manifest, self._context.objective.collections)
        sources = [as_sent(url) for manifest in manifests for url, _ in manifest.retrieved]
        return [*urls_in("\n".join(written)), *sources]

    def _fetch(self, url: str) -> ReadPage:
        page = download(url, self._context.settings)
        try:
            found = read_passages(page.data, page.suffix, page.url)
        except Unreadable as problem:
            raise FetchError(str(problem)) from None
        title, today = title_of(page), date.today().isoformat()
        passages = tuple(
            passage.model_copy(update={"retrieved": today, "heading": _under(title, passage)})
            for passage in found[:MOST_PASSAGES]
        )
        links = links_of(page)
        for written in islice((u for p in passages for u in urls_in(p.text)), _MOST_WRITTEN_URLS):
            links.setdefault(written, "")
        return ReadPage(
            url=page.url,
            passages=passages,
            links=links,
            cut=len(found) > len(passages) or len(links) >= MOST_LINKS,
        )


def _under(title: str, passage: Passage) -> str:
    """Put the page's title before a heading, as "Pricing" alone doesn't say whose they are."""
    if term_set(title) <= term_set(passage.heading):
        return passage.heading
    return " > ".join(filter(None, [title, passage.heading]))
