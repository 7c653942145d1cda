"""This module declares each option of an objective, once.

The command line, the HTTP API, the dashboard's labels and the Python keywords all come from
`ObjectiveSpec`. It imports nothing heavy, so that `taskmill --help` stays quick.
"""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Annotated, Any, NamedTuple, TypedDict, get_type_hints

from taskmill_config.durations import format_duration, parse_duration
from taskmill_config.errors import UsageError

Source = str | os.PathLike[str]
Columns = Source | Sequence[Mapping[str, str]]
_Names = str | Sequence[str] | None


class Option(NamedTuple):
    """An option as the front ends show it."""

    label: str  # of its field in a form
    help: str
    metavar: str = ""
    type: type = str  # of one value, as a command line gives it
    repeatable: bool = False
    has_negative: bool = False  # a switch that also has a --no- form
    has_spaces: bool = False  # in a value, so that a form takes one value a line


class BudgetSpec(TypedDict, total=False):
    """The limits of an objective. These options can also be given when it is resumed."""

    max_iterations: Annotated[
        int | None, Option("Tasks", "The most tasks to execute. A row counts as one.", "N", int)
    ]
    max_tokens: Annotated[int | None, Option("Tokens", "The most tokens, in and out.", "N", int)]
    max_cost: Annotated[float | None, Option("Dollars", "The most US dollars.", "USD", float)]
    max_time: Annotated[
        float | str | None,
        Option("Time", "The most working time, in seconds, or as in 10m.", "TIME"),
    ]
    max_parallel: Annotated[int | None, Option("In parallel", "The most tasks at once.", "N", int)]


class ObjectiveSpec(BudgetSpec, total=False):
    """The options of an objective. They are stored with it, and a rerun is a copy with changes."""

    docs: Annotated[
        Source | Sequence[Source] | None,
        Option("Documents", "A file, folder or URL to work from.", "SOURCE", repeatable=True),
    ]
    encoding: Annotated[
        str | None,
        Option(
            "Encoding", "The encoding of text files that aren't Unicode, such as cp1250.", "NAME"
        ),
    ]
    index: Annotated[_Names, Option("Indexes", "A named collection.", "NAME", repeatable=True)]
    from_: Annotated[
        _Names,
        Option(
            "Earlier objectives",
            "An objective whose findings, tables and pages are sources.",
            "ID",
            repeatable=True,
        ),
    ]
    web: Annotated[
        bool | None,
        Option(
            "The web",
            "Search the web. It is on by default, but off beside your own documents.",
            type=bool,
            has_negative=True,
        ),
    ]
    model: Annotated[
        str | None,
        Option(
            "Model",
            "A model at the endpoint, or anthropic:NAME, google:NAME, ollama:NAME or local.",
            "NAME",
        ),
    ]
    clarify: Annotated[
        bool | None,
        Option("Ask me if unclear", "It may wait with one question before it plans.", type=bool),
    ]
    review_plan: Annotated[
        bool | None,
        Option("Review the plan", "Wait for approval before the first task.", type=bool),
    ]
    approve: Annotated[
        _Names,
        Option(
            "Ask before these tools", "Wait for approval before each call.", "TOOL", repeatable=True
        ),
    ]
    each: Annotated[
        str | None,
        Option(
            "Rows",
            "Fill in a table, with a row for each file, subfolder, record in the files, "
            "or row of a list.",
            "file|folder|record|row",
        ),
    ]
    reference: Annotated[
        Source | Sequence[Source] | None,
        Option(
            "References",
            "A file or URL, such as a policy, that every row may read. It is no row itself.",
            "SOURCE",
            repeatable=True,
        ),
    ]
    column: Annotated[
        _Names,
        Option(
            "Columns",
            'A column of the table, such as "fee:number=What is the fee?". '
            "Its type is text, bool, number, date, list, or choices such as a|b.",
            "NAME[:TYPE]=QUESTION",
            repeatable=True,
            has_spaces=True,
        ),
    ]
    columns: Annotated[
        Columns | None,
        Option("Columns", "Columns as JSON Lines or CSV, with name, type and question.", "FILE"),
    ]
    sample: Annotated[int | None, Option("Sample", "Try N rows, and estimate the whole.", "N", int)]
    notify: Annotated[
        _Names,
        Option(
            "Notify", "Tell a target of the setting notify how it ends.", "TARGET", repeatable=True
        ),
    ]


@cache
def options_of(spec: type = ObjectiveSpec) -> dict[str, Option]:
    """Return the options of a spec by their Python names."""
    hints = get_type_hints(spec, include_extras=True)
    return {name: hint.__metadata__[0] for name, hint in hints.items()}


def python_types(spec: type = ObjectiveSpec) -> dict[str, Any]:
    """Return the type that each option of a spec has as a Python keyword."""
    return get_type_hints(spec)


def public_name(name: str) -> str:
    """Return an option's name outside Python, where `from_` needs no underscore."""
    return name.rstrip("_")


def given_options(options: Mapping[str, Any], spec: type = ObjectiveSpec) -> dict[str, Any]:
    """Return the options that have a value, with each repeatable one as a list.

    An option that the spec lacks raises a UsageError.
    """
    known = options_of(spec)
    python_names = {public_name(name): name for name in known}
    given = {}
    for written, value in options.items():
        if (name := python_names.get(public_name(written))) is None:
            names = ", ".join(known)
            raise UsageError(f"There is no option {written} here. The options are {names}.")
        if value is not None and value not in ((), []):
            given[name] = listed(value) if known[name].repeatable else value
    return given


def options_as_text(options: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the values of stored options as a person would type them."""
    texts = {}
    for name, value in options.items():
        if name == "columns":
            texts["column"] = ["{name}:{type}={question}".format(**column) for column in value]
        elif name == "max_time" and parse_duration(short := format_duration(value)) == value:
            texts[name] = [short]
        elif isinstance(value, list):
            texts[name] = value
        else:
            texts[name] = [str(value).lower() if isinstance(value, bool) else str(value)]
    return texts


def listed(given: Any) -> list[Any]:
    """Return one value, or several, as a list."""
    return [given] if isinstance(given, str | os.PathLike) else list(given or ())
