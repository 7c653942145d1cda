"""This module has the commands that change an objective's course."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from taskmill.cli import options as o
from taskmill.cli import output
from taskmill.objectives.spec import BudgetSpec

if TYPE_CHECKING:
    from taskmill import Result
    from taskmill.service.front_end import FrontEndClient

app = typer.Typer()

Request = Annotated[str | None, Option(metavar="R", help="Which request, when several wait.")]


@app.command(epilog="Example: taskmill pause k3f9")
def pause(objective_id: o.Id, as_json: o.Json = False) -> None:
    """Start no new calls until it is resumed."""
    client = o.open_client()
    _report(client, client.pause(objective_id), as_json)


@app.command(epilog="Example: taskmill resume k3f9 --max-cost 2")
@o.with_flags()
def resume(objective_id: o.Id, *, options: BudgetSpec, as_json: o.Json = False) -> None:
    """Hand a paused or partial objective to the background workers. Budgets are new totals."""
    client = o.open_client()
    _report(client, client.resume(objective_id, **options), as_json)


@app.command(epilog="Example: taskmill cancel k3f9")
def cancel(objective_id: o.Id, as_json: o.Json = False) -> None:
    """End an objective for good. Its tasks' results and its trace are kept."""
    client = o.open_client()
    _report(client, client.cancel(objective_id), as_json)


@app.command(epilog="Example: taskmill delete k3f9")
def delete(objective_id: o.Id, as_json: o.Json = False) -> None:
    """Remove an objective, its trace, and any documents that nothing else uses."""
    client = o.open_client()
    whole_id = client.status(objective_id).id
    client.delete(whole_id)
    if as_json:
        output.show_json({"id": whole_id})
    else:
        output.show(f"{whole_id} is deleted.")


@app.command(epilog='Example: taskmill steer k3f9 "Leave out anything before 2020."')
def steer(
    objective_id: o.Id,
    note: Annotated[str, Argument(metavar="NOTE", help="The guidance.")],
    as_json: o.Json = False,
) -> None:
    """Add guidance that holds from the next model call on."""
    client = o.open_client()
    _report(client, client.steer(objective_id, note), as_json)


@app.command(epilog="Example: taskmill approve k3f9")
def approve(objective_id: o.Id, request: Request = None, as_json: o.Json = False) -> None:
    """Let a waiting plan or tool call go ahead."""
    client = o.open_client()
    _report(client, client.approve(objective_id, request=request), as_json)


@app.command(epilog='Example: taskmill reject k3f9 --reason "Use the 2026 figures."')
def reject(
    objective_id: o.Id,
    reason: Annotated[str, Option(metavar="TEXT", help="Goes back to the planner or agent.")] = "",
    request: Request = None,
    as_json: o.Json = False,
) -> None:
    """Refuse a waiting plan or tool call, so that another way is tried."""
    client = o.open_client()
    _report(client, client.reject(objective_id, reason=reason, request=request), as_json)


@app.command(epilog='Example: taskmill answer k3f9 "Our kitchen is in Leeds."')
def answer(
    objective_id: o.Id,
    text: Annotated[str, Argument(metavar="TEXT", help="The answer.")],
    as_json: o.Json = False,
) -> None:
    """Answer the question that an objective waits with."""
    client = o.open_client()
    _report(client, client.answer(objective_id, text), as_json)


def _report(client: "FrontEndClient", result: "Result", as_json: bool) -> None:
    if as_json:
        output.show_json(result)
    else:
        output.show(f"{result.id} is {output.state_of(result)}.")
    for line in output.advice(result):
        output.note(line)
    output.warn_if_unattended(client, result.id)
