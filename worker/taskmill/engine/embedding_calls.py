"""This module charges a hosted embedding model's calls to the objective.

The calls are made within other calls and their results are cached, so they are never replayed. Each
is charged in full beforehand, and what it didn't cost is refunded.
"""

from collections.abc import Callable

from taskmill.engine.budget import Share
from taskmill.engine.journal import BudgetSpent, Journal
from taskmill.engine.resources import Resources
from taskmill.retrieval.remote_embedding import Embedded
from taskmill.store.records import Entry
from taskmill.store.steps import Lease, Wait
from taskmill_config.errors import ServiceError, SetupError
from taskmill_planner.types import Tokens


class EmbeddingCalls:
    def __init__(self, resources: Resources, lease: Lease, journal: Journal, share: Share) -> None:
        self._resources, self._lease, self._journal, self._share = resources, lease, journal, share

    def __call__(self, most_tokens: int, call: Callable[[], Embedded]) -> Embedded:
        steps, model = self._resources.store.steps, self._resources.settings.embedding_model
        intent = self._journal.entry("tool", "Embedding", "", input={"model": model})
        intent = self._charged(intent, Tokens(input=most_tokens, estimated=True))
        limit = steps.prepay(self._lease, intent, self._journal.allowance(self._share))
        if isinstance(limit, Wait):
            raise self._journal.until_tomorrow(limit, intent)
        if limit:
            raise BudgetSpent(limit)
        try:
            embedded = call()
        except (ServiceError, SetupError) as error:
            failed = intent.ended(error=self._resources.settings.redact(str(error)))
            is_free = not (isinstance(error, ServiceError) and error.maybe_billed)
            steps.refund(
                self._lease, intent, self._charged(failed, Tokens()) if is_free else failed
            )
            raise
        tokens = intent.tokens if embedded.tokens is None else Tokens(input=embedded.tokens)
        steps.refund(self._lease, intent, self._charged(intent.ended(), tokens))
        return embedded

    def _charged(self, entry: Entry, tokens: Tokens) -> Entry:
        price = self._resources.embedding_price
        cost = price.nanodollars(tokens) if price else 0
        return entry.model_copy(update={"tokens": tokens, "nanodollars": cost})
