"""This module has the `index` commands, which manage named collections of documents."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from taskmill.cli import options as o
from taskmill.cli import output
from taskmill_planner.text.strings import counted

if TYPE_CHECKING:
    from taskmill import Index

app = typer.Typer(
    help="Build, list and remove named collections, for use with --index.",
    epilog='Example: taskmill index add handbook docs/hr --description "Leave, pay and expenses"',
    no_args_is_help=True,
)

Name = Annotated[str, Argument(metavar="NAME", help="The collection's name.")]


@app.command(epilog=app.info.epilog)
def add(
    name: Name,
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help="Files, folders and URLs.")],
    description: Annotated[
        str | None, Option(metavar="TEXT", help="What it holds. Needed the first time.")
    ] = None,
    encoding: o.Encoding = None,
    as_json: o.Json = False,
) -> None:
    """Build a collection. Run it again to embed what changed and drop what is gone."""
    built = o.open_client().add_index(name, sources, description=description, encoding=encoding)
    if as_json:
        output.show_json(built)
    else:
        output.show(_describe(built))


@app.command("list", epilog="Example: taskmill index list --json")
def list_(as_json: o.Json = False) -> None:
    """List the collections."""
    found = o.open_client().indexes()
    if as_json:
        output.show_json(found)
    elif found:
        output.show("\n".join(map(_describe, found)))
    else:
        output.note("There are no collections yet. Make one with: taskmill index add")


@app.command(epilog="Example: taskmill index remove handbook")
def remove(name: Name, as_json: o.Json = False) -> None:
    """Remove a collection. Objectives that were submitted with it keep their copy."""
    o.open_client().remove_index(name)
    if as_json:
        output.show_json({"name": name})
    else:
        output.show(f"{name} is removed.")


def _describe(index: "Index") -> str:
    size = f"{counted(index.files, 'file')}, {counted(index.passages, 'passage')}"
    return f"{index.name} ({size}, {index.language}): {index.description}"
