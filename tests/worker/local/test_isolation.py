import os
import time

import pytest

from taskmill.local.isolation import Killed, WarmProcesses, isolated

LIMITS = {"seconds": 60, "memory_mb": 1000}


def test_a_warm_process_serves_again_until_its_environment_changes(monkeypatch):
    warm = WarmProcesses()
    first = warm.call(os.getpid, **LIMITS)
    assert warm.call(os.getpid, **LIMITS) == first != isolated(os.getpid, **LIMITS)
    monkeypatch.setenv("TZ", "Europe/Oslo")
    assert warm.call(os.getenv, "TZ", **LIMITS) == "Europe/Oslo"


@pytest.mark.parametrize(
    ("function", "argument", "why"), [(time.sleep, 60, "took over 1 s"), (os._exit, 7, "status 7")]
)
def test_a_call_that_is_killed_does_not_harm_the_next(function, argument, why):
    warm = WarmProcesses()
    warm.call(os.getpid, **LIMITS)
    with pytest.raises(Killed, match=why):
        warm.call(function, argument, seconds=1, memory_mb=1000)
    assert warm.call(abs, -3, **LIMITS) == 3
