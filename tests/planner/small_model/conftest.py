"""With this folder and `small_model/` deleted, and the choice edited, all other tests pass."""

import pytest

from support.script import is_from
from taskmill_planner.small_model.prompts import prompt

_DEFAULTS = {
    "form": {"asks": "What", "form": "phrase"},
    "totals": {"totals": False},
    "files": {"chart": "none", "csv": False},
}


@pytest.fixture(autouse=True)
def _compact(_isolated, monkeypatch):
    monkeypatch.setenv("TASKMILL_PROMPTS", "compact")


@pytest.fixture
def play(script):
    """Play a small model. Each keyword is a prompt, with replies as `Script` takes them."""

    def play(kind="question", **replies):
        replies = {"kind": {"kind": kind}, **_DEFAULTS, **replies}

        def reply(asked):
            name = next(name for name in replies if is_from(asked, prompt(name)))
            said = replies[name]
            if not isinstance(said, tuple):
                return said(asked) if callable(said) else said
            replies[name] = said[1:] or said
            return said[0]

        script.other = reply

    return play


@pytest.fixture
def shown(model):
    """The last message of each request that was made from a prompt."""
    return lambda name: [a.messages[-1][1] for a in model.asked if is_from(a, prompt(name))]
