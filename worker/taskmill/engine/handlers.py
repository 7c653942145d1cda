"""This module defines what the engine needs from each kind of step.

A handler does one step's work and says what to commit. A step may run many times, but only its
journalled calls reach the outside, and only one run's commit is accepted.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from taskmill.engine import transitions
from taskmill.engine.context import StepContext
from taskmill.store.objectives import StepResult
from taskmill.store.records import Objective, StepKind


class Commit(NamedTuple):
    change: Callable[[Objective], None]
    result: StepResult = StepResult()


def end_in_error(step: StepContext, reason: str) -> Commit:
    return Commit(partial(transitions.broke, step=step.name, reason=reason))


def end_in_refusal(step: StepContext, reason: str) -> Commit:
    return Commit(partial(transitions.refused, step=step.name, reason=reason))


class Handler(NamedTuple):
    perform: Callable[[StepContext], Commit]
    on_failure: Callable[[StepContext, str], Commit] = end_in_error
    on_refusal: Callable[[StepContext, str], Commit] = end_in_refusal  # by the model's provider


Handlers = Mapping[StepKind, Handler]
