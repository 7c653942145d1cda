"""This module searches the web for the Search tool."""

from concurrent.futures import ThreadPoolExecutor

from taskmill.internet.fetching import FetchError
from taskmill.internet.providers import chosen, hosted
from taskmill.internet.searching import Found, Searcher
from taskmill.internet.urls import urls_in
from taskmill.store.records import Budget
from taskmill.store.web import WebStore
from taskmill.tools.context import ToolContext
from taskmill.tools.fetch import FETCH, unread
from taskmill.tools.pages import Pages, ReadPage
from taskmill.tools.relevance import ranked
from taskmill_planner.text.words import term_set
from taskmill_planner.types import SNIPPET, Charge, Observation, Page, Passage

_PAGES_READ = 5
_LINKS_FOLLOWED = 2
_MOST_USER_PAGES = 3
_FEWEST_HITS_SHOWN = 5
_SEARCHES_A_BUDGET_MUST_HOLD = 2
_TOO_DEAR = "openai: the budget is too small for hosted search; raise --max-tokens or --max-cost"


class WebSearch:
    def __init__(self, context: ToolContext) -> None:
        objective, settings = context.objective, context.settings
        self._context = context
        self._store = WebStore(context.store.connection, context.objective.id)
        model = None if objective.python_llm else objective.model
        providers = chosen(settings, model.name if model else None)
        self.most_charge: Charge | None = None
        self._left_out: list[str] = []
        if model and "openai" in providers and hosted.can_use(model.name):
            if _affords(objective.budget, most := hosted.most_charge(model)):
                self.most_charge = most
            else:  # reserving it would end the objective, when another provider might do
                providers.remove("openai")
                self._left_out.append(_TOO_DEAR)
        self._searcher = Searcher(settings, self._store, providers, model, objective.text)

    def __call__(self, query: str) -> Observation:
        searched = self._searcher.search(query)
        found = searched.found or Found(hits=(), retrieved="")
        self._store.allow(self._context.objective.id, [hit.url for hit in found.hits])
        seen = self._observe(query, found)
        if searched.found is None:
            why = ". ".join([*self._left_out, *searched.failures])
            error = f"The web could not be searched. {why}. {seen.error}".strip()
            seen = seen.model_copy(update={"error": error, "failed": True})
        return seen.model_copy(update={"charge": searched.charge})

    def _observe(self, query: str, found: Found) -> Observation:
        """Return the hits. Their pages are read if the limits ask for that, or no snippets came."""
        limits = self._context.limits
        most = max(_FEWEST_HITS_SHOWN, limits.passages)
        passages = _snippets(found)[:most]
        read, problems = (
            self._read(query, found) if limits.reads_pages or not passages else ([], [])
        )
        if read:
            passages = ranked(read, query, self._context.embedder)[: limits.passages]
        shown = {passage.source for passage in passages}
        others = [hit for hit in found.hits[:most] if hit.url not in shown]
        return Observation(
            passages=tuple(passages),
            snippets=bool(passages) and not read,
            pages=tuple(Page(url=hit.url, label=hit.title) for hit in others),
            error=" ".join(problems),
            failed=bool(problems) and not read,
        )

    def _read(self, query: str, found: Found) -> tuple[list[Passage], list[str]]:
        """Read the user's URLs, the top hits and their best links, and say which failed."""
        objective, pages = self._context.objective, Pages(self._context)
        if objective.asks_before(FETCH):
            return [], []  # the user wants a say in each page

        def read(url: str) -> ReadPage | str:
            try:
                return pages.read(url)
            except FetchError as error:
                return unread(url, error)

        own = urls_in(objective.text)[:_MOST_USER_PAGES]
        urls = list(dict.fromkeys([*own, *(hit.url for hit in found.hits[:_PAGES_READ])]))
        with ThreadPoolExecutor(_PAGES_READ + _MOST_USER_PAGES) as pool:
            results = list(pool.map(read, urls))
            leads = _leads([r for r in results if isinstance(r, ReadPage)], query)
            results += pool.map(read, [url for url in leads if url not in urls][:_LINKS_FOLLOWED])
        passages = [passage for r in results if isinstance(r, ReadPage) for passage in r.passages]
        return list(dict.fromkeys(passages)), [r for r in results if isinstance(r, str)]


def _leads(readings: list[ReadPage], query: str) -> list[str]:
    """Return the links that name a part of the query which their page's heading lacks."""
    asked, cover = term_set(query), {}
    for reading in readings:
        about = asked & term_set(*(passage.heading for passage in reading.passages[:1]))
        for url, label in reading.links.items():
            if about and (added := asked & term_set(label) - about):
                cover[url] = len(about | added)
    return sorted(cover, key=lambda url: -cover[url])


def _snippets(found: Found) -> list[Passage]:
    return [
        Passage(
            source=hit.url,
            text=hit.snippet,
            heading=hit.title,
            location=SNIPPET,
            published=hit.published,
            retrieved=found.retrieved,
        )
        for hit in found.hits
        if hit.snippet
    ]


def _affords(budget: Budget, search: Charge) -> bool:
    tokens = (search.tokens.input + search.tokens.output) * _SEARCHES_A_BUDGET_MUST_HOLD
    dollars = search.nanodollars * _SEARCHES_A_BUDGET_MUST_HOLD / 10**9
    return tokens <= budget.max_tokens and (budget.max_cost is None or dollars <= budget.max_cost)
