"""The chaos runs' tool with side effects. Each payment is a line of the file `paid`."""

import time
from pathlib import Path

TOOL_TIMEOUT_S = 20


def goes_unanswered(site: int) -> bool:
    return site % 5 == 0


def pay(site: int) -> str:
    """Pay for a site's inspection."""
    with Path("paid").open("a") as paid:
        print(site, file=paid)
    time.sleep(TOOL_TIMEOUT_S + 1 if site % 20 == 10 else 0.2)
    if goes_unanswered(site):
        raise TimeoutError("The bank didn't answer.")
    return "Paid."
