"""This package holds the small model's prompts, as the files beside this one."""

from functools import cache

from taskmill_planner.llm.templates import Template


@cache
def prompt(name: str) -> Template:
    return Template(__name__, name)
