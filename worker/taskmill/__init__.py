"""Taskmill turns an objective into a cited deliverable.

The names in `__all__` are the public API. Every module below this one is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from taskmill_config.errors import NotFound, ServiceError, SetupError, TaskmillError, UsageError

if TYPE_CHECKING:
    from taskmill.service.client import Client, run
    from taskmill.service.views import (
        ApprovalRequest,
        Box,
        Budget,
        Call,
        Changes,
        Citation,
        Claim,
        Criterion,
        Index,
        Result,
        ReviewItem,
        Schedule,
        Summary,
        Table,
        Task,
        Usage,
    )
    from taskmill.store.records import State, StopReason

__all__ = [
    "ApprovalRequest",
    "Box",
    "Budget",
    "Call",
    "Changes",
    "Citation",
    "Claim",
    "Client",
    "Criterion",
    "Index",
    "NotFound",
    "Result",
    "ReviewItem",
    "Schedule",
    "ServiceError",
    "SetupError",
    "State",
    "StopReason",
    "Summary",
    "Table",
    "Task",
    "TaskmillError",
    "Usage",
    "UsageError",
    "run",
]

_MODULES = {"Client": "client", "run": "client"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `taskmill --help` doesn't wait for what it won't need."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"taskmill.service.{_MODULES.get(name, 'views')}"), name)
