"""This module has the commands that only read: status, watch, result and trace."""

import time
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from taskmill.cli import options as o
from taskmill.cli import output
from taskmill.cli.out_folder import OutFolder
from taskmill_planner.text.strings import shorten

if TYPE_CHECKING:
    from taskmill import Call, Summary

app = typer.Typer()


@app.command(epilog="Example: taskmill status k3f9 --json")
def status(
    objective_id: Annotated[str | None, Argument(metavar="ID", help="Show this one alone.")] = None,
    limit: Annotated[int, Option(metavar="N", help="How many of the newest to list.")] = 50,
    as_json: o.Json = False,
) -> None:
    """List the objectives, or show one with its tasks."""
    client = o.open_client()
    if as_json:
        output.show_json(
            client.objectives(limit=limit) if objective_id is None else client.status(objective_id)
        )
    elif objective_id is None:
        _list(client.objectives(limit=limit))
        for line in output.undelivered(client.undelivered()):
            output.note(line)
    else:
        from rich.console import Console

        from taskmill.cli.progress import tree

        found = client.status(objective_id)
        Console().print(tree(found))
        if found.answer:
            output.show(f"Answer: {found.answer}")
        for line in output.advice(found):
            output.show(line)


@app.command(epilog="Example: taskmill watch k3f9")
def watch(objective_id: o.Id, as_json: o.Json = False) -> None:
    """Show live progress until the objective finishes or needs you."""
    from taskmill.cli.progress import Progress
    from taskmill.service.summaries import is_moving

    client = o.open_client()
    output.warn_if_unattended(client, objective_id)
    with Progress() as progress:
        while True:
            progress.update(found := client.status(objective_id))
            if not is_moving(found):
                break
            time.sleep(0.25)
    output.conclude(client, found.id, as_json=as_json)


@app.command(epilog="Example: taskmill result k3f9 --wait --out results/")
def result(
    objective_id: o.Id,
    wait: Annotated[bool, Option("--wait", help="Wait until it finishes or needs you.")] = False,
    version: Annotated[
        int | None, Option(metavar="N", help="Which version of the report. By default, the latest.")
    ] = None,
    out: o.Out = None,
    formats: o.Formats = None,
    force: o.Force = False,
    as_json: o.Json = False,
) -> None:
    """Print the deliverable."""
    saving = OutFolder.of(out, formats, force)
    client = o.open_client()
    output.warn_if_unattended(client, objective_id)
    if wait:
        client.wait(objective_id)
    output.conclude(client, objective_id, as_json=as_json, saving=saving, version=version)


@app.command(epilog="Example: taskmill trace k3f9 --full | less")
def trace(
    objective_id: o.Id,
    full: Annotated[bool, Option("--full", help="Print whole prompts and replies.")] = False,
    as_json: o.Json = False,
) -> None:
    """Print every model call and tool call, with its input, output, tokens and time."""
    client = o.open_client()
    if as_json:
        output.show_lines(client.trace_as_json(objective_id, in_ascii=output.needs_ascii()))
    else:
        for call in client.calls(objective_id):
            output.show(_describe_call(call, full=full))


def _list(summaries: list["Summary"]) -> None:
    if not summaries:
        output.note('There are no objectives yet. Start one with: taskmill run "…"')
        return
    rows = [("ID", "STATE", "TASKS", "TOKENS", "COST", "CREATED", "OBJECTIVE")]
    for found in summaries:
        usage = found.usage
        rows.append(
            (
                found.id,
                output.state_of(found),
                str(usage.iterations),
                f"{usage.input_tokens + usage.output_tokens:,}",
                "-" if usage.cost_usd is None else f"${usage.cost_usd:.3f}",
                f"{found.created_at.astimezone():%m-%d %H:%M}",
                shorten(found.objective, 60),
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        output.show("  ".join(map(str.ljust, row, widths)).rstrip())


def _describe_call(call: "Call", *, full: bool) -> str:
    from taskmill.service.call_text import parts_of

    heading = (
        f"{call.started_at.astimezone():%H:%M:%S} {call.step} {call.name}, {call.seconds:.1f} s"
    )
    if call.kind == "model":
        heading += f", {call.input_tokens:,} in, {call.output_tokens:,} out"
        if call.estimated:
            heading += " (estimated)"
    rows = parts_of(call)[0 if full or call.kind == "tool" else max(0, len(call.input) - 1) :]
    lines = [f"  {label}: {text if full else _abridged(text)}" for label, text in rows]
    return "\n".join([heading, *lines, ""])


def _abridged(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 240 else f"{line[:100]} … {line[-130:]}"
