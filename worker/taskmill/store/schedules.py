"""This module defines the stored records of schedules, notices and workers' capabilities."""

import math
import secrets
from pathlib import PurePath
from typing import Any, Literal

from pydantic import BaseModel

from taskmill.store.records import Objective, State
from taskmill.store.timers import Item
from taskmill_planner.types import Value

LONGEST_LOOK_S = 20  # the longest time between two checks on a run that is under way
_LOOK_FOR_A_WORKER_S = 5
Outcome = Literal["changed", "unchanged", "skipped", "failed", "running"]


class Times(Value):
    every: float | None = None  # seconds, counted from `start`
    start: float = 0
    cron: str | None = None
    timezone: str = "UTC"


class Run(BaseModel):
    at: float
    id: str | None = None
    outcome: Outcome
    reason: str | None = None
    sources: str = ""  # a digest of everything that the run was given to read
    edition: int = 0  # the schedule's, when it fired
    told: dict[str, str] | None = None  # the fingerprints of its changes, if there were few


class Schedule(Item):
    text: str
    options: dict[str, Any]  # as `submit` takes them
    folder: str  # the folder that relative paths start from
    paths: list[str]  # its sources' paths, with links resolved
    allows_private_urls: bool = True  # only if the worker's settings allow them too
    times: Times
    next_at: float
    edition: int = 0  # how often its text or options have been edited
    table_edition: int = 0  # the last edition that changed its text, columns or rows
    is_paused: bool = False
    is_asked_for: bool = False  # whether `schedule run` has asked for a run
    is_owed: bool = False  # whether it missed a run that no live worker was allowed to do
    trouble: str = ""  # an ongoing problem that has already been reported
    runs: list[Run] = []  # noqa: RUF012 - pydantic copies it. The newest comes first.
    baseline: Run | None = None  # the last run that finished, which the next is compared with
    draft: tuple[str, list[str]] | None = None  # an objective that is being created, and its files

    @property
    def targets(self) -> list[str]:
        return list(self.options.get("notify") or ())

    @property
    def open_run(self) -> Run | None:
        return next((run for run in self.runs if run.outcome == "running"), None)

    @property
    def fires_at(self) -> float:
        return 0 if self.is_asked_for else math.inf if self.is_paused else self.next_at

    def due_at(self, now: float) -> float:
        if run := self.open_run:
            return min(self.fires_at, now + min(max(0.5, (now - run.at) / 20), LONGEST_LOOK_S))
        return min(self.fires_at, now + _LOOK_FOR_A_WORKER_S) if self.is_owed else self.fires_at


class Notice(Item):
    """One message to one target. It is removed once it has been delivered."""

    target: str
    at: float
    objective: str | None = None
    schedule: str | None = None
    request: str | None = None  # the id of a request for approval
    # The title and body. If None, they are made from the fields above.
    text: tuple[str, str] | None = None
    attempts: int = 0
    error: str | None = None
    not_before: float = 0
    tried_at: float = 0

    def due_at(self, now: float) -> float:
        return self.not_before or self.at


def notices_for(targets: list[str], now: float, **fields: Any) -> list[Notice]:
    owner = notice_prefix(fields.get("schedule"), fields.get("objective"))
    return [Notice(name=owner + secrets.token_hex(6), target=t, at=now, **fields) for t in targets]


def notice_prefix(schedule: str | None, objective_id: str | None = None) -> str:
    return f"schedule.{schedule}." if schedule else f"objective.{objective_id}."


def news_of(
    objective: Objective, before: Objective, now: float, *, by_a_step: bool
) -> list[Notice]:
    """Return the notices that a change to an objective calls for.

    The end of a scheduled run gets none here, because its schedule reports that.
    """
    about = {"objective": objective.id, "schedule": objective.schedule}
    news = [
        notice
        for approval in objective.pending
        if approval not in before.pending
        for notice in notices_for(objective.notify, now, request=approval.id, **about)
    ]
    has_stopped = objective.state.finished or (by_a_step and objective.state is State.PAUSED)
    if has_stopped and objective.state is not before.state and not objective.schedule:
        news += notices_for(objective.notify, now, **about)
    return news


class WorkerCapabilities(Value):
    """The folders, targets, tools and daily limits that a background worker's settings allow.

    Only the targets' names are stored. Their URLs stay with the worker.
    """

    folders: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    tool_sources: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()  # the names of the tools that its tool sources give
    max_cost_per_day: float | None = None
    max_tokens_per_day: int | None = None

    def covers(self, paths: list[str]) -> bool:
        return all(any(map(PurePath(path).is_relative_to, self.folders)) for path in paths)
