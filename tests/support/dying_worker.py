"""A real worker that is killed the first time that task t1 reaches a named point."""

import os
import signal
import sys

from taskmill.cli import main
from taskmill.store.objectives import Objectives
from taskmill.store.steps import Steps


def model_entry(_, lease, entry, *__, **___):
    return lease.step.name == "t1" and entry.kind == "model"


def task_commit(_, objective_id, after, commands, lease=None):
    return lease is not None and lease.step.name == "t1"


TARGETS = {
    "lease": (Steps, "acquire", lambda _, lease, **__: lease.step.name == "t1"),
    "intent": (Steps, "begin", model_entry),
    "journal": (Steps, "settle", model_entry),
    "commit": (Objectives, "_commit", task_commit),
}


def die_at(point):
    when, target = point.split("_")
    owner, name, applies = TARGETS[target]
    original = getattr(owner, name)

    def patched(*arguments, **options):
        if not applies(*arguments, **options):
            return original(*arguments, **options)
        if when == "after":
            original(*arguments, **options)
        return os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, name, patched)


if __name__ == "__main__":
    die_at(sys.argv.pop(1))
    main()
