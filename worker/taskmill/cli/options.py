"""Options that several commands share, and the service that each of them opens."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Context, Option

if TYPE_CHECKING:
    from taskmill.objectives.spec import ObjectiveSpec
    from taskmill.service.front_end import FrontEndClient

_PASSED_ON = ("LANGSMITH_", "LANGCHAIN_", "HF_")  # libraries read these from the environment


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

Docs = Annotated[
    list[str] | None,
    Option(metavar="SOURCE", help="A file, folder or URL to work from. Repeatable."),
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="That of text files which aren't Unicode, such as cp1250."),
]
Index = Annotated[list[str] | None, Option(metavar="NAME", help="A named collection. Repeatable.")]
Web = Annotated[
    bool | None, Option("--web/--no-web", help="On by default, but off with --docs or --index.")
]
Model = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="One at the endpoint, anthropic:NAME, google:NAME, ollama:NAME or local.",
    ),
]
MaxIterations = Annotated[int | None, Option(metavar="N", help="The most tasks to execute.")]
MaxTokens = Annotated[int | None, Option(metavar="N", help="The most tokens, in and out.")]
MaxCost = Annotated[float | None, Option(metavar="USD", help="The most dollars.")]
MaxTime = Annotated[str | None, Option(metavar="TIME", help="The most working time, such as 10m.")]
MaxParallel = Annotated[int | None, Option(metavar="N", help="The most tasks at once.")]
ReviewPlan = Annotated[
    bool | None, Option("--review-plan", help="Wait for approval before the first task.")
]
Approve = Annotated[
    list[str] | None, Option(metavar="TOOL", help="Wait for approval before each call. Repeatable.")
]
Each = Annotated[
    str | None,
    Option(
        metavar="file|row", help="Fill in a table, with a row for each file or entry of a list."
    ),
]
Column = Annotated[
    list[str] | None,
    Option(
        metavar="NAME[:TYPE]=QUESTION",
        help="A column of the table: text, bool, number, date, or choices as a|b. Repeatable.",
    ),
]
Columns = Annotated[
    str | None, Option(metavar="FILE", help="JSON Lines or CSV, with name, type and question.")
]
Sample = Annotated[int | None, Option(metavar="N", help="Try N rows, and estimate the whole.")]
Notify = Annotated[
    list[str] | None,
    Option(metavar="TARGET", help="Tell a target of the setting notify how it ends. Repeatable."),
]


def given(context: Context) -> "ObjectiveSpec":
    """Those of a command's options that describe an objective."""
    from taskmill.objectives.spec import ObjectiveSpec

    found = {name: context.params.get(name) for name in ObjectiveSpec.__annotations__}
    return cast(
        ObjectiveSpec, {name: value for name, value in found.items() if value not in (None, ())}
    )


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
