"""All that a program can depend on, read from the code."""

import inspect
from enum import Enum

import typer.main
from pydantic import BaseModel

import taskmill
from taskmill.cli import app
from taskmill.objectives.spec import ObjectiveSpec
from taskmill.web.app import create_app
from taskmill_config.loading import variable_for
from taskmill_config.settings import Settings


def commands(group=None, path=()):
    """Each command's flags, by its name."""
    found = {}
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            found |= commands(command, (*path, name))
        else:
            names = [flag for p in command.params for flag in (*p.opts, *p.secondary_opts)]
            found[" ".join([*path, name])] = [flag for flag in names if flag.startswith("--")]
    return found


def openapi():
    return create_app(Settings(), "a-token-that-is-never-used").openapi()


def surface():
    """A line for each name: Python's, the command line's, HTTP's and the settings'."""
    for name in taskmill.__all__:
        yield from _members(name, getattr(taskmill, name))
    yield from (f"option {name}" for name in ObjectiveSpec.__annotations__)
    for name, flags in commands().items():
        yield from (f"command {name} {flag}".strip() for flag in ("", *flags))
    described = openapi()
    for path, methods in described["paths"].items():
        for method, route in methods.items():
            queries = [f"?{p['name']}" for p in route.get("parameters", ()) if p["in"] == "query"]
            yield from (f"http {method.upper()} {path}{query}" for query in ("", *queries))
    for name, schema in described["components"]["schemas"].items():
        if name not in taskmill.__all__:
            yield from (f"json {name}.{field}" for field in schema.get("properties", ()))
    yield from (f"setting {name} {variable_for(name)}" for name in Settings.model_fields)


def _members(name, thing):
    if inspect.isfunction(thing):
        arguments = inspect.signature(thing).parameters.values()
        placed = [a.name for a in arguments if a.kind is a.POSITIONAL_OR_KEYWORD]
        yield f"python {name}({', '.join(a for a in placed if a != 'self')})"
        yield from (f"python {name}({a.name}=)" for a in arguments if a.kind is a.KEYWORD_ONLY)
    elif issubclass(thing, Enum):
        yield from (f"python {name}.{member.name} = {member.value}" for member in thing)
    elif issubclass(thing, Exception):
        yield f"python {name} < {thing.__base__.__name__}"
    else:
        fields = thing.model_fields if issubclass(thing, BaseModel) else ()
        yield from (f"python {name}.{field}" for field in fields)
        for member, value in vars(thing).items():
            if inspect.isfunction(value) and not member.startswith("_"):
                yield from _members(f"{name}.{member}", value)
