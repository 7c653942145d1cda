"""All that a built-in tool can reach. Nothing in it leads to the worker's own files."""

from dataclasses import dataclass

from taskmill.knowledge.embedding import Embedder
from taskmill.knowledge.library import Library
from taskmill.store import Store
from taskmill.store.records import Objective
from taskmill_config.settings import Settings
from taskmill_planner.values import Limits


@dataclass(frozen=True)
class Workspace:
    settings: Settings
    store: Store
    embedder: Embedder
    library: Library
    objective: Objective
    limits: Limits
    subject: str  # the task's title, or the objective's text while planning
