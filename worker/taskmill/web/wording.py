"""The product's messages in a page's words: fields and buttons, not flags and commands."""

import re

from taskmill import StopReason
from taskmill.objectives.spec import options_of, public_name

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
}
# A message ends with any command for which a page has a button or a link.
_COMMAND = re.compile(r"(?<=\. )[^.]*\btaskmill (?:resume|rerun|watch|status|schedule list)\b.*")
_OPTION = re.compile(r"(?:(?<![\w-])--|^Bad setting: )([a-z][a-z_-]*)")


def for_a_page(message: str) -> str:
    def labelled(option: re.Match[str]) -> str:
        label = LABELS.get(option[1].replace("-", "_"))
        return f"“{label}”" if label else option[0]

    message = _COMMAND.sub("", message).replace("--each row", f"“{ROWS_OF_A_LIST}”")
    return re.sub("`([^`]*)`", r"“\1”", _OPTION.sub(labelled, message)).strip()
