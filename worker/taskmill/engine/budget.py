"""How much of an objective's budget a step may use, and how large that lets its prompts be."""

from taskmill.store.records import Meter, Objective
from taskmill.store.steps import Allowance
from taskmill_planner.types import Limits, Tokens

_WORKING_SHARE = 0.8  # the rest is held back for the deliverable
_WINDOWS_IN_A_BUDGET = 10
_RESERVED_TOKENS_A_WINDOW_TOKEN = 3  # a call reserves a token for each byte of its prompt
_LEAST_WINDOW_TOKENS = 2048
_MOST_WINDOW_TOKENS = 128_000  # beyond this, some models charge a higher rate
_TYPICAL_CALL = Tokens(input=750, output=250)


def allowance(objective: Objective, *, finishing: bool) -> Allowance:
    budget, share = objective.budget, 1 if finishing else _WORKING_SHARE
    return Allowance(
        tokens=int(budget.max_tokens * share),
        nanodollars=None if budget.max_cost is None else int(budget.max_cost * share * 10**9),
        ms=int(budget.max_time * share * 1000),
    )


def working_limits(limits: Limits, objective: Objective) -> Limits:
    return _within(limits, _tokens_left(objective, Meter()) // _WINDOWS_IN_A_BUDGET)


def finishing_limits(limits: Limits, objective: Objective, meter: Meter) -> Limits:
    return _within(limits, _tokens_left(objective, meter) // _RESERVED_TOKENS_A_WINDOW_TOKEN)


def _tokens_left(objective: Objective, meter: Meter) -> int:
    total = allowance(objective, finishing=True)
    tokens = total.tokens - meter.input - meter.output
    price = objective.model.price
    if total.nanodollars is not None and price and (cost := price.nanodollars(_TYPICAL_CALL)):
        calls = (total.nanodollars - meter.nanodollars) / cost
        tokens = min(tokens, int(calls * (_TYPICAL_CALL.input + _TYPICAL_CALL.output)))
    return tokens


def _within(limits: Limits, affordable: int) -> Limits:
    window = min(limits.window_tokens, _MOST_WINDOW_TOKENS, max(affordable, _LEAST_WINDOW_TOKENS))
    return limits.model_copy(update={"window_tokens": window})
