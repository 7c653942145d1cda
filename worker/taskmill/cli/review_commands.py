"""This module has the commands that confirm, correct and audit the cells of a table."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from taskmill.cli import options as o
from taskmill.cli import output
from taskmill_config.errors import UsageError

if TYPE_CHECKING:
    from taskmill import ReviewItem
    from taskmill.service.front_end import FrontEndClient

app = typer.Typer()

Row = Annotated[str, Argument(metavar="ROW", help="A row's task, such as t1.7, or its source.")]
AnyColumn = Annotated[
    str | None, Argument(metavar="[COLUMN]", help="Leave it out for a document of records.")
]
Note = Annotated[str, Option(metavar="TEXT", help="Why; it is kept with the cell.")]
Table = Annotated[str | None, Option(metavar="NAME", help="Which table, if not the main one.")]
_ALL = 1000  # items in one sitting


@app.command(
    epilog='Example: taskmill correct k3f9 alder.pdf fee 2400 --note "See the amendment."',
    context_settings={"ignore_unknown_options": True},  # so that a value may be negative
)
def correct(
    objective_id: o.Id,
    row: Row,
    column: Annotated[str, Argument(metavar="COLUMN", help="The column's name.")],
    value: Annotated[str, Argument(metavar="VALUE", help='The right value, or "not stated".')],
    *,
    unit: Annotated[str | None, Option(metavar="TEXT", help="A number's new unit.")] = None,
    note: Note = "",
    table: Table = None,
    as_json: o.Json = False,
) -> None:
    """Set a cell of a table. The model's value is kept beside it."""
    if value.startswith("--"):
        raise UsageError(f"There is no option {value}. Give the cell's value there.")
    client = o.open_client()
    item = client.correct(objective_id, row, column, value, unit=unit, note=note, table=table)
    _report(client, objective_id, item, as_json)


@app.command(epilog="Example: taskmill confirm k3f9 t1.7 law")
def confirm(
    objective_id: o.Id,
    row: Row,
    column: AnyColumn = None,
    *,
    note: Note = "",
    table: Table = None,
    as_json: o.Json = False,
) -> None:
    """Say that a cell is right as it stands."""
    client = o.open_client()
    item = client.confirm(objective_id, row, column, note=note, table=table)
    _report(client, objective_id, item, as_json)


@app.command(epilog="Example: taskmill undo k3f9 t1.7 law")
def undo(
    objective_id: o.Id,
    row: Row,
    column: AnyColumn = None,
    *,
    table: Table = None,
    as_json: o.Json = False,
) -> None:
    """Take back the latest confirmation or correction of a cell."""
    client = o.open_client()
    _report(client, objective_id, client.undo(objective_id, row, column, table=table), as_json)


@app.command(epilog="Example: taskmill review k3f9")
def review(objective_id: o.Id, *, table: Table = None, as_json: o.Json = False) -> None:
    """Go through the unverified cells, and the documents that don't add up."""
    from taskmill.cli.review_prompts import go_through

    client = o.open_client()
    items = client.review(objective_id, table=table, limit=_ALL)
    if as_json:
        output.show_json(items)
        return
    done = go_through(client, objective_id, items, may_skip=True)
    more = " There may be more: run it again." if len(items) == _ALL else ""
    output.show(f"Reviewed {done:,} of {len(items):,}.{more}" if items else "Nothing needs review.")
    _note_an_outdated_report(client, objective_id)


@app.command(epilog="Example: taskmill audit k3f9 --sample 30")
def audit(
    objective_id: o.Id,
    *,
    sample: Annotated[
        int | None, Option(metavar="N", help="How many cells; by default, 10 for each column.")
    ] = None,
    table: Table = None,
    as_json: o.Json = False,
) -> None:
    """Check random cells, one at a time, to measure how right a table is."""
    from taskmill.cli.review_prompts import accuracy_lines, go_through

    client = o.open_client()
    items = client.audit(objective_id, sample=sample, table=table)
    if as_json:
        output.show_json(items)
        return
    if left := len(items) - go_through(client, objective_id, items, may_skip=False):
        output.note(f"Drawn cells that are left: {left:,}. Run it again to go on.")
    result = client.status(client.status(objective_id).about or objective_id)
    audited = next((t for t in result.tables if table in (t.name, t.task)), result.table)
    output.show_lines(accuracy_lines(audited) if audited else ())
    _note_an_outdated_report(client, objective_id)


def _report(client: "FrontEndClient", objective_id: str, item: "ReviewItem", as_json: bool) -> None:
    from taskmill.cli.review_prompts import outcome

    if as_json:
        output.show_json(item)
    else:
        output.show(outcome(item))
    _note_an_outdated_report(client, objective_id)


def _note_an_outdated_report(client: "FrontEndClient", objective_id: str) -> None:
    if (result := client.status(objective_id)).corrections_since_report:
        output.note(output.how_to_rewrite(result))
