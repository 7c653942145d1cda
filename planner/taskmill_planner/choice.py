"""This module chooses a model's strategy. It is the only one that knows of `small_model`."""

from taskmill_planner.small_model.strategy import SmallModelStrategy
from taskmill_planner.strategy import Strategy

_LEAST_PARAMETERS = 4.5e9  # a model with fewer gets the small model's strategy


def choose_strategy(prompts: str, parameters: float | None = None) -> Strategy:
    """Return the strategy that the setting `prompts` names, or else that suits the model's size.

    A model of unknown size counts as strong.
    """
    is_small = parameters is not None and parameters < _LEAST_PARAMETERS
    if prompts == SmallModelStrategy.name or (prompts == "auto" and is_small):
        return SmallModelStrategy()
    return Strategy()
