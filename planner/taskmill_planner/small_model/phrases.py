"""This module gives the phrases that this strategy adds to a report, in the objective's
language."""

import tomllib
from importlib.resources import files
from typing import Literal

from taskmill_planner.text.language import language_of

_PHRASES = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text(encoding="utf-8"))


def phrase(name: Literal["extracts", "advice"], objective: str) -> str:
    return str(_PHRASES[name].get(language_of(objective), _PHRASES[name]["en"]))
