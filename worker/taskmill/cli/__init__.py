"""This package is the command line. Results go to stdout, and progress to stderr."""

import atexit
import errno
import gc
import io
import os
import sys
from typing import Annotated

import typer

from taskmill.cli import (
    ask_command,
    control_commands,
    index_commands,
    review_commands,
    run_commands,
    schedule_commands,
    service_commands,
    status_commands,
)
from taskmill.cli.output import note
from taskmill_config.errors import SetupError, TaskmillError, UsageError

app = typer.Typer(
    help="Give it an objective; get a finished, cited deliverable within a budget.",
    epilog='Example: taskmill run "Who services the lift?" --docs notes/',
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _commands in (
    run_commands,
    status_commands,
    control_commands,
    ask_command,
    review_commands,
    service_commands,
):
    app.add_typer(_commands.app)
app.add_typer(index_commands.app, name="index")
app.add_typer(schedule_commands.app, name="schedule")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"taskmill {version('taskmill')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Imports make many objects and no garbage. Sweeping them is a fifth of a quick command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="taskmill")
    except TaskmillError as error:
        note(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError | SetupError) else 1)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        place = f"that holds {error.filename}" if error.filename else "that it writes to"
        note(f"Error: The disk {place} is full. Free some space, and run the command again.")
        sys.exit(2)
    finally:
        _discard_what_cannot_be_written()


def _discard_what_cannot_be_written() -> None:
    """Discard output that can't be flushed.

    Otherwise Python tries again as it exits, prints that error, and changes the exit status.
    """
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
