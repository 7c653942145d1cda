"""This module works out how much of the budget a step may use, and so the size of its prompts."""

from enum import Enum

from taskmill.store.records import Meter, Objective
from taskmill.store.steps import Allowance
from taskmill_planner.types import Limits, Tokens

_RESERVED_TOKENS_A_WINDOW_TOKEN = 3  # a call reserves a token for each new byte of its prompt
_LEAST_WINDOW_TOKENS = 2048
_MOST_RIVALS = 8
_CALLS_THAT_MAY_THINK = 25  # output is expensive, and the report has only a small share
_TOKENS_FOR_A_PART = 80_000
# Of a larger budget, no more is held back for the report than of one of this size.
_AMPLE_TOKENS, _AMPLE_S = 2_000_000, 7200
_TYPICAL_CALL = Tokens(input=900, output=100)


class Share(Enum):
    """The share of the budget that may be spent by the end of each phase of the work."""

    WORKING = 0.8
    WRITING = 0.93
    CHECKING = 1


def allowance(objective: Objective, share: Share) -> Allowance:
    budget, price = objective.budget, objective.model.price
    nanodollars = None if budget.max_cost is None else int(budget.max_cost * 10**9)
    calls = _AMPLE_TOKENS // (_TYPICAL_CALL.input + _TYPICAL_CALL.output)
    ample_cost = calls * price.nanodollars(_TYPICAL_CALL) if price else 0

    def part_of(total: float, ample: float) -> int:
        return round(total - (1 - float(share.value)) * min(total, ample))

    return Allowance(
        tokens=part_of(budget.max_tokens, _AMPLE_TOKENS),
        nanodollars=None if nanodollars is None else part_of(nanodollars, ample_cost),
        ms=part_of(budget.max_time * 1000, _AMPLE_S * 1000),
        all_tokens=budget.max_tokens,
        all_nanodollars=nanodollars,
    )


def working_limits(limits: Limits, objective: Objective, meter: Meter) -> Limits:
    """Return limits with the whole window, if each open task can fill it with what is left."""
    left = _tokens_left(objective, meter, Share.WORKING)
    rivals = min(max(1, len(objective.open)), _MOST_RIVALS)
    limits = _within(limits, left // (_RESERVED_TOKENS_A_WINDOW_TOKEN + rivals - 1))
    least = _RESERVED_TOKENS_A_WINDOW_TOKEN * limits.window_tokens
    return limits.model_copy(update={"task_tokens": max(left // rivals, least)})


def part_limits(limits: Limits, objective: Objective) -> Limits:
    """Return the same limits for every part, so that the last is done as well as the first."""
    whole = _tokens_left(objective, Meter(), Share.WORKING)
    limits = _within(limits, whole // _RESERVED_TOKENS_A_WINDOW_TOKEN)
    return limits.model_copy(update={"task_tokens": _TOKENS_FOR_A_PART})


def finishing_limits(limits: Limits, objective: Objective, meter: Meter) -> Limits:
    left = _tokens_left(objective, meter, Share.WRITING)
    limits = _within(limits, left // _RESERVED_TOKENS_A_WINDOW_TOKEN)
    return limits.model_copy(update={"task_tokens": left})


def thinking_tokens(objective: Objective) -> int:
    """Return the most room that one call may be given to think in."""
    return _tokens_left(objective, Meter(), Share.WORKING) // _CALLS_THAT_MAY_THINK


def _tokens_left(objective: Objective, meter: Meter, share: Share) -> int:
    total = allowance(objective, share)
    tokens = total.tokens - meter.input - meter.output
    price = objective.model.price
    if total.nanodollars is not None and price and (cost := price.nanodollars(_TYPICAL_CALL)):
        calls = (total.nanodollars - meter.nanodollars) / cost
        tokens = min(tokens, int(calls * (_TYPICAL_CALL.input + _TYPICAL_CALL.output)))
    return tokens


def _within(limits: Limits, affordable: int) -> Limits:
    window = min(limits.window_tokens, max(affordable, _LEAST_WINDOW_TOKENS))
    return limits.model_copy(update={"window_tokens": window})
