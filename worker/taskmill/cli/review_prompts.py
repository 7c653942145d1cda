"""This module shows cells in a terminal, one at a time, and asks whether each is right."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import typer

from taskmill.cli import output
from taskmill.cli.terminal import typed
from taskmill_config.errors import UsageError
from taskmill_planner.cell_types import in_words
from taskmill_planner.text.strings import one_line, shorten

if TYPE_CHECKING:
    from taskmill import ReviewItem, Table
    from taskmill.service.front_end import FrontEndClient
    from taskmill.service.views import Cell

_LONGEST_QUOTE = 600  # characters


def go_through(
    client: "FrontEndClient", objective_id: str, items: Sequence["ReviewItem"], *, may_skip: bool
) -> int:
    """Ask about each item until the user stops, and return how many were reviewed."""
    done = 0
    with suppress(KeyboardInterrupt, typer.Abort):
        for position, item in enumerate(items, 1):
            output.note(f"\n{position} of {len(items)}: {item.source} ({item.row})")
            output.note("\n".join(f"  {line}" for line in _described(item)))
            done += _decide(client, objective_id, item, may_skip=may_skip)
    return done


def _decide(
    client: "FrontEndClient", objective_id: str, item: "ReviewItem", *, may_skip: bool
) -> bool:
    column = item.column.name if item.column else None
    choices = ["y: yes", *["n: correct it"] * bool(column), *["s: skip"] * may_skip, "q: stop"]
    version: int | None = item.version
    while True:
        answer = typed(f"Right? ({', '.join(choices)})").lower()
        try:
            if answer in ("y", "yes"):
                client.confirm(objective_id, item.row, column, version=version)
                return True
            if answer in ("n", "no") and column and (value := typed('Its value, or "not stated":')):
                note = typed("A note, if any:")
                now = client.correct(
                    objective_id, item.row, column, value, note=note, version=version
                )
                output.note(outcome(now))
                return True
        except UsageError as error:
            output.note(str(error))
            version = client.review_item(objective_id, item.row, column).version
        if answer in ("q", "quit", "stop"):
            raise typer.Abort
        if answer in ("s", "skip") and may_skip:
            return False


def _described(item: "ReviewItem") -> Iterator[str]:
    for check in item.document.checks if item.document else ():
        if not check.agrees:
            yield f"The {check.what} is {check.printed:,}; the records give {check.extracted:,}."
    if context := "; ".join(f"{name}: {value}" for name, value in item.context.items() if value):
        yield shorten(context, _LONGEST_QUOTE)
    if item.column and (cell := item.cell):
        yield f"{item.column.name}: {one_line(item.column.question)}"
        yield f"→ {_value(cell)}{' (unverified)' * (cell.state == 'unverified')}"
        yield from filter(None, [one_line(cell.reason)])
        if earlier := cell.outdated_review:
            value = in_words(earlier.value, earlier.unit) or "not stated"
            yield f"Before its source or question changed, a reviewer said: {value}. {earlier.note}"
    for citation in item.citations:
        place = ", ".join(filter(None, [citation.source, citation.location]))
        yield f'"{shorten(citation.quote, _LONGEST_QUOTE)}" ({place})'


def outcome(item: "ReviewItem") -> str:
    """Return a sentence that says how an item now stands."""
    if not (item.column and (cell := item.cell)):
        is_accepted = item.document and item.document.review
        return f"{item.source}: its records are {'accepted' if is_accepted else 'not reviewed'}."
    said = f"{item.source}: {item.column.name} is {_value(cell)}"
    if cell.review == "corrected":
        return f"{said}, corrected from {in_words(cell.was, cell.was_unit) or 'no value'}."
    return f"{said}, {cell.review or 'as the model gave it'}."


def accuracy_lines(table: "Table") -> Iterator[str]:
    for column in table.columns:
        if found := table.accuracy.get(column.name):
            interval = f"95% interval {found.interval[0]:.0%} to {found.interval[1]:.0%}"
            yield f"{column.name}: {found.right:,} of {found.checked:,} right, {interval}"
        else:
            yield f"{column.name}: none checked"


def _value(cell: "Cell") -> str:
    empty = "no value" if cell.state == "unverified" else cell.state.replace("_", " ")
    return in_words(cell.value, cell.unit) or empty
