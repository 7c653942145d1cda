"""The model call that both ways of creating tasks make."""

from collections.abc import Callable
from typing import Any

from taskmill_planner.briefs import PlanningBrief
from taskmill_planner.llm.requests import (
    Model,
    ModelError,
    Reply,
    Request,
    ask,
)

PURPOSE = "task_creation"


def ask_for_a_plan(
    model: Model, brief: PlanningBrief, schema: dict[str, Any], messages: Callable[[int], list[Any]]
) -> Reply:
    """Planning goes on without a reply: the objective itself can always be the one task."""
    limits = brief.limits
    try:
        return ask(
            model,
            limits.window_tokens,
            limits.reply_tokens,
            lambda room: Request(PURPOSE, messages(room), schema),
        )
    except ModelError:
        return Reply()
