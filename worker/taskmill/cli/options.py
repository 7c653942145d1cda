"""This module has the options that several commands share, and opens their client."""

import inspect
import os
from collections.abc import Callable, Collection
from enum import StrEnum
from functools import wraps
from pathlib import Path
from types import GenericAlias
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from taskmill.objectives.spec import BudgetSpec, given_options, options_of
from taskmill_config.errors import Flag

if TYPE_CHECKING:
    from taskmill.service.front_end import FrontEndClient

_PASSED_ON = ("LANGSMITH_", "LANGCHAIN_", "HF_")  # libraries read these from the environment
_Command = Callable[..., None]


class Format(StrEnum):
    MD = "md"
    HTML = "html"
    DOCX = "docx"


Id = Annotated[str, Argument(metavar="ID", help="An objective's id, or a unique start of it.")]
Json = Annotated[bool, Option("--json", help="Print one JSON value and nothing else.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Write report.md and other files here.")]
Formats = Annotated[
    list[Format] | None,
    Option("--format", help="What --out writes beside report.md: html, docx. Repeatable."),
]
Force = Annotated[bool, Option("--force", help="Let --out replace existing files.")]


def _flag(name: str) -> Any:
    """Return Typer's declaration of the flag for one option of `ObjectiveSpec`."""
    option, flag = options_of()[name], str(Flag(name))
    if option.has_negative:
        flag += f"/--no-{flag.removeprefix('--')}"
    text = f"{option.help} Repeatable." if option.repeatable else option.help
    return Option(flag, metavar=option.metavar or None, help=text)


# These options are also taken by commands that start no objective.
Encoding = Annotated[str | None, _flag("encoding")]
Index = Annotated[list[str] | None, _flag("index")]
Model = Annotated[str | None, _flag("model")]


def with_flags(*, without: Collection[str] = ()) -> Callable[[_Command], _Command]:
    """Return a decorator that gives a command a flag for each option of a spec.

    The command has a keyword-only parameter `options`, whose type is the spec. The flags take its
    place in the help, and the command receives in it those that the user gave.
    """

    def decorate(command: _Command) -> _Command:
        parameters = list(inspect.signature(command).parameters.values())
        at = [parameter.name for parameter in parameters].index("options")
        spec = parameters[at].annotation
        names = [name for name in options_of(spec) if name not in without]
        names.sort(key=lambda name: name in options_of(BudgetSpec))  # the limits come last
        parameters[at : at + 1] = [
            parameters[at].replace(name=name, default=None, annotation=_annotation(name))
            for name in names
        ]

        @wraps(command)
        def call(**arguments: Any) -> None:
            options = given_options({name: arguments.pop(name) for name in names}, spec)
            command(**arguments, options=options)

        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return call

    return decorate


def _annotation(name: str) -> Any:
    option = options_of()[name]
    kind: Any = GenericAlias(list, option.type) if option.repeatable else option.type
    return Annotated[kind | None, _flag(name)]


def open_client(*, daemon: bool = False, **settings: object) -> "FrontEndClient":
    from taskmill.cli import logs
    from taskmill.service.database import Database
    from taskmill.service.front_end import FrontEndClient
    from taskmill_config.loading import load_settings, read_dotenv

    for name, value in read_dotenv().items():
        if name.startswith(_PASSED_ON):
            os.environ.setdefault(name, value)
    client = FrontEndClient(Database(load_settings(**settings)))
    logs.configure(client.settings, daemon=daemon)
    return client
