"""All that a built-in tool can reach. Nothing in it leads to the worker's own files."""

from dataclasses import dataclass

from taskmill.retrieval.embedding import Embedder
from taskmill.retrieval.library import Library
from taskmill.store import Store
from taskmill.store.records import Objective
from taskmill.tools.filled_table import Results
from taskmill_config.settings import Settings
from taskmill_planner.types import Limits


@dataclass(frozen=True)
class ToolContext:
    settings: Settings
    store: Store
    embedder: Embedder
    library: Library
    objective: Objective
    limits: Limits
    subject: str  # the task's title, or the objective's text while planning
    results: Results | None = None  # the table that the objective has filled in
