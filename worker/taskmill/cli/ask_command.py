"""This module has the `ask` command, for a conversation on what an objective learned."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from taskmill.cli import options as o
from taskmill.cli import output, terminal
from taskmill_planner.text.strings import shorten

if TYPE_CHECKING:
    from taskmill import Result
    from taskmill.service.front_end import FrontEndClient

app = typer.Typer()

_TURNS_RECAPPED = 3


@app.command(epilog='Example: taskmill ask k3f9 "And its price?" --persona "a wary accountant"')
def ask(
    objective_id: o.Id,
    question: Annotated[
        str | None, Argument(metavar="QUESTION", help="Without one, each line of stdin is one.")
    ] = None,
    persona: Annotated[
        str | None, Option(metavar="TEXT", help="The point of view to answer from.")
    ] = None,
    revise: Annotated[
        str | None, Option(metavar="TEXT", help="Give the whole report again, changed like this.")
    ] = None,
    rewrite: Annotated[
        bool, Option("--rewrite", help="Write the report again, from the table as it now stands.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Hold a conversation on what an objective learned. It is kept from one time to the next."""
    from taskmill.objectives.follow_up import TurnRequest
    from taskmill.service.foreground import Foreground

    client = o.open_client()
    about = client.status(objective_id)
    terminal.interrupt_on_signals()
    turns: list[Result] = []
    gives_a_report = revise is not None or rewrite
    is_one_turn = question is not None or gives_a_report
    with suppress(KeyboardInterrupt, typer.Abort), Foreground(client.database) as foreground:
        for message in [question] if is_one_turn else _messages(client, about):
            foreground.ask(about.id, TurnRequest(message, persona, revise, rewrite))
            terminal.follow(client, foreground, fleeting=True)
            turns.append(turn := client.status(foreground.id))
            if turn.report and not as_json:
                output.show(turn.markdown())
            output.note_next_steps(turn, saved=gives_a_report)
            if gives_a_report and turn.report:
                output.note(f"Save this version with: taskmill result {turn.about} --out DIR")
    if as_json:
        last = client.status(foreground.id) if foreground.id else None
        output.show_json(last if is_one_turn else turns)
    if is_one_turn:
        raise typer.Exit(output.exit_status(turns[0]) if turns else output.UNFINISHED)


def _messages(client: "FrontEndClient", about: "Result") -> Iterator[str]:
    if not sys.stdin.isatty():
        yield from (line for line in sys.stdin if line.strip())
        return
    output.note(f"About: {shorten(about.objective, 200)}")
    for turn in client.conversation(about.id)[-_TURNS_RECAPPED:]:
        output.note(f"> {shorten(turn.objective, 200)}\n{turn.answer or ''}")
    output.note("Ask away. Ctrl-D ends the conversation for now.")
    while True:
        if message := terminal.typed(">"):
            yield message
