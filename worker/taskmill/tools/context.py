"""This module defines all that a built-in tool can reach, which is none of the host's files."""

from collections.abc import Sequence
from dataclasses import dataclass

from taskmill.retrieval.embedding import Embedder
from taskmill.retrieval.library import Library
from taskmill.store import Store
from taskmill.store.records import Objective
from taskmill.tables.sql_view import SqlView
from taskmill_config.settings import PageImages, Settings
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
    page_images: PageImages = "never"
    filled: Sequence[SqlView] = ()  # the tables that tasks have filled in
