import threading

import pytest

from support.dashboard import serving


@pytest.fixture
def http(client):
    with serving(client) as http:
        yield http


@pytest.fixture
def held():
    """A reply that waits for `held.release`."""

    def held(_):
        held.release.wait(120)
        return "Held, then done."

    held.release = threading.Event()
    yield held
    held.release.set()
