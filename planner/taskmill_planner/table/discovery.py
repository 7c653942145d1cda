"""This module finds the things that a table has rows for.

Code leads the search: it reads each page whole, follows the links that the model picks, and
searches on until a round of searches finds nothing new. The model sees one piece of text at a time
and never the things found so far, so no prompt grows with their number.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from taskmill_planner.briefs import TableBrief
from taskmill_planner.evidence.markers import without_markers
from taskmill_planner.evidence.numbering import quotes_of
from taskmill_planner.llm.replies import as_list, as_numbers, as_title, json_object
from taskmill_planner.llm.requests import (
    INTEGER,
    STRING,
    ModelError,
    Request,
    array_of,
    ask,
    ask_for_json,
    object_schema,
)
from taskmill_planner.llm.templates import section, size_of
from taskmill_planner.prompts import prompt
from taskmill_planner.rendering import in_pieces, render_observation
from taskmill_planner.runtime import Runtime
from taskmill_planner.text.sizes import clip, estimate_tokens
from taskmill_planner.text.strings import name_key, one_line
from taskmill_planner.types import Finding, Item, Observation, Page, Passage, Quote, SearchExtent

PURPOSE = "discovery"
MOST_PAGES = 500
MOST_SEARCHES = 60
_SHARE_OF_THE_TOKENS = 0.4  # of those that its task may use; the rest is for the rows
_FETCH, _READ_FILE = "Fetch", "ReadFile"
_MOST_TOKENS_A_PIECE = 1500
_SEARCHES_A_ROUND = 3
_SEARCHES_SHOWN, _NAMES_SHOWN = 20, 12
_LINKS_AN_ITEM = 2
_LONGEST_NAME = 200
_QUERY_TOKENS = 100
_REPLY_TOKENS_A_TOKEN = 3  # the worst case, for a text that is nothing but names
_LISTING = object_schema(
    items=array_of(object_schema(name=STRING, link=INTEGER)), follow=array_of(INTEGER)
)
_SEARCHES = object_schema(searches=array_of(STRING))


class Discovered(NamedTuple):
    items: list[Item]
    extent: SearchExtent


class Start(NamedTuple):
    """Where a search starts, beside the table's own queries and the earlier results."""

    urls: Sequence[str]  # in the objective
    files: Sequence[str]  # the user's
    reached: SearchExtent  # how far an earlier search got before it was cut short


class _Text(NamedTuple):
    """A piece of text that may name things."""

    label: str
    words: str
    quotes: Sequence[Quote] = ()
    links: Sequence[Page] = ()


def read_searches(said: object) -> tuple[str, ...]:
    queries = (clip(as_title(query), _QUERY_TOKENS) for query in as_list(said))
    return tuple(dict.fromkeys(filter(None, queries)))[:_SEARCHES_A_ROUND]


def discover(runtime: Runtime, brief: TableBrief, start: Start, most: int) -> Discovered:
    """Return up to `most` things of the table's kind."""
    return _Discovery(runtime, brief, start, most).run()


class _Discovery:
    def __init__(self, runtime: Runtime, brief: TableBrief, start: Start, most: int) -> None:
        self._runtime, self._brief, self._start, self._most = runtime, brief, start, most
        self._items: dict[str, Item] = {}
        self._to_read: deque[tuple[str, bool]] = deque()  # each URL, and whether a list needs it
        self._files_read: set[str] = set()
        self._known_urls: set[str] = set()  # read, queued, or the page of one item
        self._listed: set[tuple[str, str]] = set()  # the search results that were shown
        self._yields: dict[str, int] = {}  # how many new things each search led to
        self._obstacles: list[str] = []
        self._pages = self._tokens = 0
        self._is_complete = True

    def run(self) -> Discovered:
        brief, has_the_web = self._brief, _FETCH in self._runtime.tools
        self._list(_Text("The user's objective", brief.objective))
        for finding in brief.dependencies:
            if finding.found:
                self._list(_of_a_finding(finding))
        if brief.table.searches or not brief.dependencies:
            self._queue(self._start.urls, are_needed=True)
        self._read_pages()
        queries = brief.table.searches if brief.sources.searches else ()
        if brief.table.searches and self._start.files and not has_the_web:
            self._read_files(self._start.files)  # the files leave nothing to search for
            queries = ()
        while queries and self._may_go_on():
            before = len(self._items)
            for query in queries:
                self._search(query)
            is_first_round = len(self._yields) == len(queries)
            if len(self._items) == before and not is_first_round:
                break
            queries = self._further_searches()
        extent = SearchExtent(
            searches=len(self._yields),
            pages=self._pages,
            is_complete=self._is_complete and len(self._items) <= self._most,
            obstacles=tuple(dict.fromkeys(self._obstacles)),
        )
        return Discovered(list(self._items.values())[: self._most], extent)

    def _may_go_on(self) -> bool:
        """Return whether no limit is reached. Call it only when there is more to look at."""
        share = self._brief.limits.task_tokens
        is_within_limits = (
            (share is None or self._tokens < share * _SHARE_OF_THE_TOKENS)
            and self._pages < self._start.reached.pages + MOST_PAGES
            and len(self._yields) < self._start.reached.searches + MOST_SEARCHES
            and len(self._items) <= self._most
        )
        self._is_complete &= is_within_limits
        return is_within_limits

    def _search(self, query: str) -> None:
        if not self._may_go_on():
            return
        before = len(self._items)
        for tool in self._brief.sources.searches:
            seen = self._runtime.call(tool, query=query)
            if seen.failed or (seen.error and not seen.passages):
                self._obstacles.append(seen.error)
                self._is_complete = False
            fresh = [p for p in seen.passages if (p.source, p.text) not in self._listed]
            self._listed.update((passage.source, passage.text) for passage in fresh)
            hits = [Page(url=p.source, label=p.heading) for p in fresh if p.retrieved]
            known = len(self._items)
            self._list(_of_passages("Search results", fresh, [*hits, *seen.pages]), are_hits=True)
            quotes = [item.quote for item in list(self._items.values())[known:]]
            self._read_files([q.passage.source for q in quotes if q and q.passage.document])
        self._read_pages()
        self._yields[query] = len(self._items) - before

    def _queue(self, urls: Sequence[str], *, are_needed: bool) -> None:
        if _FETCH in self._runtime.tools:
            new = [url for url in dict.fromkeys(urls) if url not in self._known_urls]
            self._to_read += [(url, are_needed) for url in new]
            self._known_urls.update(new)

    def _read_pages(self) -> None:
        """Read the queued pages. If a list's own link fails, the list is known to be incomplete."""
        while self._to_read and self._may_go_on():
            url, is_needed = self._to_read.popleft()
            for seen in self._parts(_FETCH, url=url):
                self._is_complete &= not (seen.error and is_needed)
                self._list(_of_passages("A page", seen.passages, seen.pages))

    def _read_files(self, names: Sequence[str]) -> None:
        tokens = min(_MOST_TOKENS_A_PIECE, self._brief.limits.window_tokens // 10)
        for name in names:
            if name not in self._files_read and self._may_go_on():
                self._files_read.add(name)
                for seen in self._parts(_READ_FILE, name=name):
                    for piece in in_pieces(seen.passages, tokens):
                        if self._may_go_on():
                            self._list(_of_passages("A part of a file", piece, ()))

    def _parts(self, tool: str, /, **arguments: str) -> Iterator[Observation]:
        """Yield each part of a page or a file."""
        number = total = 1
        while number <= total and (number == 1 or self._may_go_on()):
            seen = self._runtime.call(tool, **arguments, part=number)
            self._obstacles += filter(None, [seen.error])
            self._is_complete &= seen.cut is None
            self._pages += number == 1 and not seen.error
            yield seen
            number, total = number + 1, seen.part.total if seen.part else 1

    def _list(self, text: _Text, *, are_hits: bool = False) -> None:
        """Have the model say which things a text names, and which of its links to follow."""
        links = list({p.url: p for p in text.links if p.url not in self._known_urls}.values())
        if not (text.words or links):
            return
        numbered = [one_line(f"{n}. {p.label} <{p.url}>") for n, p in enumerate(links, 1)]
        shown = section(text.label, text.words) + section("Links", "\n".join(numbered))
        said = self._ask_for_items(shown)

        def linked(numbers: object) -> list[Page]:
            return [links[n - 1] for n in as_numbers(numbers) if 1 <= n <= len(links)]

        self._queue([page.url for page in linked(said.get("follow"))], are_needed=not are_hits)
        for entry in as_list(said.get("items")):
            own_pages = linked(entry.get("link"))[:1] if isinstance(entry, dict) else []
            self._add(as_title(entry, "name")[:_LONGEST_NAME], text, own_pages)

    def _ask_for_items(self, shown: str) -> dict[str, Any]:
        limits = self._brief.limits
        whole = prompt("listing").fill(thing=self._brief.table.thing, text=shown)

        def request(room: int) -> Request:
            self._is_complete &= size_of(whole) <= room
            messages = prompt("listing").fit(room, thing=self._brief.table.thing, text=shown)
            return Request(PURPOSE, messages, _LISTING)

        most = min(200 + _REPLY_TOKENS_A_TOKEN * estimate_tokens(shown), limits.report_tokens)
        try:
            reply = ask(self._runtime.model, limits, request, output_tokens=most, whole=True)
        except ModelError as error:
            return self._missed(str(error))
        self._tokens += size_of(whole) + estimate_tokens(reply.text)
        self._is_complete &= not reply.cut_off
        said = json_object(reply.text, "items", cut_off=reply.cut_off)
        return self._missed("The model's list could not be read.") if said is None else said

    def _missed(self, why: str) -> dict[str, Any]:
        self._obstacles.append(why)
        self._is_complete = False
        return {}

    def _add(self, name: str, text: _Text, own_pages: Sequence[Page]) -> None:
        """Keep a thing if its name stands in the text. Equal names are one thing."""
        key = name_key(name)
        if not key or key not in name_key(" ".join([text.words, *(p.label for p in text.links)])):
            return
        quote = next((quote for quote in text.quotes if key in name_key(quote.text)), None)
        known = self._items.get(key) or Item(name=name, quote=quote)
        links = dict.fromkeys([*known.links, *(page.url for page in own_pages)])
        self._known_urls.update(links)
        changes = {"links": tuple(links)[:_LINKS_AN_ITEM], "quote": known.quote or quote}
        self._items[key] = known.model_copy(update=changes)

    def _further_searches(self) -> tuple[str, ...]:
        brief, names = self._brief, [item.name for item in self._items.values()]
        latest = list(self._yields.items())[-_SEARCHES_SHOWN:]
        values = {
            "objective": brief.objective,
            "thing": brief.table.thing,
            "count": f"{len(names):,}",
            "sample": "; ".join(names[:: len(names) // _NAMES_SHOWN + 1]) or "(none)",
            "history": "\n".join(f"- {query}: {new}" for query, new in latest),
        }
        template = prompt("further_searches")
        try:
            said = ask_for_json(
                self._runtime.model, brief.limits, PURPOSE, template, _SEARCHES, **values
            )
        except ModelError as error:
            said = self._missed(str(error))
        self._tokens += size_of(template.fill(**values))
        self._is_complete &= "searches" in said
        return tuple(q for q in read_searches(said.get("searches")) if q not in self._yields)


def _of_passages(label: str, passages: Sequence[Passage], links: Sequence[Page]) -> _Text:
    words = render_observation(Observation(passages=tuple(passages))) if passages else ""
    quotes = [quote for passage in passages for quote in quotes_of(passage)]
    return _Text(label, words, quotes, links)


def _of_a_finding(finding: Finding) -> _Text:
    words = f"{finding.title}\n{without_markers(finding)}"
    return _Text("The result of an earlier task", words, finding.quotes, finding.pages)
