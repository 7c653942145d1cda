"""This module has the words that the pages use for options and for reasons to stop."""

from taskmill import StopReason
from taskmill.objectives.spec import options_of, public_name
from taskmill_config.errors import Flag

# The labels of the forms' fields, by the fields' names.
LABELS = {public_name(name): option.label for name, option in options_of().items()} | {
    "every": "Every",
    "cron": "Cron",
    "timezone": "Time zone",
}
ROWS_OF_A_LIST = "One for each entry of a list"
STOPPED = {
    StopReason.STALLED: "It stopped making progress.",
    StopReason.NO_EVIDENCE: "It found no evidence for some of it.",
    StopReason.MAX_ITERATIONS: "It reached its limit on tasks.",
    StopReason.MAX_TOKENS: "It reached its limit on tokens.",
    StopReason.MAX_COST: "It reached its limit on dollars.",
    StopReason.MAX_TIME: "It reached its limit on time.",
    StopReason.SAMPLE: "Its sample is done.",
    StopReason.INCOMPLETE: "It is incomplete.",
}


def label_of(flag: Flag) -> str:
    """Return an option as a page names it: by its field's label, if it has a field."""
    if flag == Flag("each", "row"):
        return f"“{ROWS_OF_A_LIST}”"
    label = LABELS.get(public_name(flag.name))
    return f"“{label}” {flag.value}".strip() if label else str(flag)
