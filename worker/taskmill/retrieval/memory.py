"""This module caches an objective's outcomes in each process, and adds newly committed ones."""

import threading
from collections.abc import Callable, Sequence

from taskmill.retrieval.collection import Collection
from taskmill.retrieval.embedding import Embedder, Vectors
from taskmill.retrieval.index import Index
from taskmill.store.objectives import Objectives
from taskmill_planner.evidence.markers import without_markers
from taskmill_planner.types import Finding, Outcome, Passage

_MOST_EMBEDDED = 1000  # of the passages that tools returned; more are searched by keyword alone


def in_task_order(outcomes: list[Outcome]) -> list[Outcome]:
    """Sort outcomes by task, so that no step depends on which task happened to finish first.

    Of a task that was tried again, only the last outcome is kept.
    """
    return sorted({outcome.task.id: outcome for outcome in outcomes}.values(), key=_number)


def _number(outcome: Outcome) -> int:
    return outcome.task.number


class Memory:
    def __init__(self, objectives: Objectives, embedder: Embedder, objective_id: str) -> None:
        self._objectives, self._embedder, self._id = objectives, embedder, objective_id
        self._outcomes: list[Outcome] = []
        self._index = Index()
        self._indexed: list[Outcome] = []
        self._gathered: Collection | None = None
        self._lock = threading.RLock()

    def outcomes(self, count: int) -> list[Outcome]:
        """Return the first `count` outcomes, in the order of their commits."""
        with self._lock:
            self._outcomes += self._objectives.outcomes(self._id, len(self._outcomes), count)
            return self._outcomes[:count]

    def since(self, start: int, count: int) -> list[Outcome]:
        return in_task_order(self.outcomes(count)[start:])

    def findings_of(self, task_ids: Sequence[str], count: int) -> list[Finding]:
        outcomes = self.outcomes(count) if task_ids else []
        return [o.finding for o in in_task_order([o for o in outcomes if o.task.id in task_ids])]

    def gathered(self, load: Callable[[], list[Passage]]) -> Collection | None:
        """Return the passages that belong to no uploaded file, such as those of web pages."""
        with self._lock:
            known = set(self._gathered.passages if self._gathered else ())
            if fresh := [passage for passage in dict.fromkeys(load()) if passage not in known]:
                self._gathered = self._gathered or Collection()
                texts = [f"{passage.heading}\n{passage.text}" for passage in fresh]
                is_quick = len(texts) <= _MOST_EMBEDDED
                self._gathered.add(fresh, self._embedder.embed(texts) if is_quick else None)
            return self._gathered

    def recall(self, count: int, query: str, vector: Vectors | None, most: int) -> list[Finding]:
        """Return the findings most like the query, among the first `count` outcomes.

        Tables are left out, as they are queried with SQL.
        """
        with self._lock:
            outcomes = self.outcomes(count)
            if fresh := sorted(outcomes[len(self._indexed) :], key=_number):
                texts = [f"{o.finding.title}\n{without_markers(o.finding)}" for o in fresh]
                self._index.add(texts, self._embedder.embed(texts))
                self._indexed += fresh
            hits = [self._indexed[at] for at in self._index.search(query, vector) if at < count]
        return [o.finding for o in hits if o.finding.found and not o.task.table][:most]
