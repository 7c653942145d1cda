"""This module shows the progress of an objective in the foreground, and asks what it waits for."""

import signal
import sys
from typing import TYPE_CHECKING

import typer

from taskmill.cli import output
from taskmill_config.errors import UsageError

if TYPE_CHECKING:
    from taskmill import Result
    from taskmill.service.foreground import Foreground
    from taskmill.service.front_end import FrontEndClient


def interrupt_on_signals() -> None:
    """Make SIGTERM and SIGHUP act as Ctrl-C does, so that they pause the objective."""
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # A signal that is ignored, as under nohup, stays ignored.
        if ending == signal.SIGINT or signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, signal.default_int_handler)


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def follow(client: "FrontEndClient", foreground: "Foreground", *, fleeting: bool = False) -> None:
    from taskmill.cli.progress import Progress
    from taskmill.service.summaries import is_moving

    with Progress(fleeting=fleeting) as progress:
        for result in foreground.follow():
            progress.update(result)
            if result.pending and can_ask() and result.state != "paused":
                with progress.suspended():
                    _ask(client, result)
            elif not is_moving(result):
                return


def _ask(client: "FrontEndClient", result: "Result") -> None:
    request = result.pending[0]
    output.note(output.describe_request(request))
    try:
        if request.kind == "question":
            _answer(client, result.id, request.id)
        else:
            _decide(client, result.id, request.id)
    except UsageError as error:  # it was answered elsewhere meanwhile, or is too long
        output.note(str(error))


def _answer(client: "FrontEndClient", objective_id: str, request: str) -> None:
    if answer := typed("Your answer, or Enter to go on without one:"):
        client.answer(objective_id, answer)
    else:
        client.approve(objective_id, request=request)


def _decide(client: "FrontEndClient", objective_id: str, request: str) -> None:
    while (answer := typed("Approve? [y/n]").lower()) not in ("y", "yes", "n", "no"):
        pass
    if answer.startswith("y"):
        client.approve(objective_id, request=request)
    else:
        client.reject(objective_id, request=request, reason=typed("Why not?"))


def typed(prompt: str) -> str:
    """Prompt on stderr, and return the typed line. Click's prompts would write to stdout."""
    print(prompt, end=" ", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise typer.Abort
    return line.strip()
