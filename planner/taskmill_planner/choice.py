"""The one place where a strategy is chosen, and the only one that knows of `small_model`."""

from taskmill_config.settings import Settings
from taskmill_planner.small_model.strategy import SmallModelStrategy
from taskmill_planner.strategy import Strategy

_LEAST_PARAMETERS = 4.5e9  # for the main path


def choose_strategy(settings: Settings, parameters: float | None) -> Strategy:
    """`parameters` is the size of the model. One of unknown size is taken to be strong."""
    is_small = parameters is not None and parameters < _LEAST_PARAMETERS
    if settings.prompts == "compact" or (settings.prompts == "auto" and is_small):
        return SmallModelStrategy()
    return Strategy()
