"""This module sorts an objective's tasks into the rounds that planned them."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from taskmill.service.dashboard import Round
from taskmill.service.views import Task


class PlannedTask(NamedTuple):
    task: Task
    round: int  # from 1
    missing: tuple[str, ...]  # what the review before that round found lacking


def in_rounds(tasks: Sequence[Task], rounds: Sequence[Round]) -> list[PlannedTask]:
    """Return the tasks in the order in which they were planned."""
    ordered = sorted(tasks, key=_number)
    if ordered and not (rounds and rounds[0].first_task <= _number(ordered[0])):
        rounds = [Round(first_task=0), *rounds]  # a table that the user asked for needs no plan
    starts = [found.first_task for found in rounds]
    placed = ((task, bisect_right(starts, _number(task))) for task in ordered)
    return [PlannedTask(task, number, rounds[number - 1].missing) for task, number in placed]


def _number(task: Task) -> int:
    """Return a task's number. The reply to a follow-up has none."""
    digits = task.id.removeprefix("t")
    return int(digits) if digits.isdigit() else 0
