"""A tool with side effects. Each payment is a line of the file `paid`."""

import os
import signal
from pathlib import Path


def pay(to: str) -> str:
    """Pay an invoice."""
    with Path("paid").open("a") as paid:
        print(to, file=paid)
    if Path("crash").exists():
        Path("crash").unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return f"Paid {to}."


def payments():
    return Path("paid").read_text().split() if Path("paid").exists() else []
