"""This module has the `schedule` commands, for objectives that run again by themselves."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, cast

import typer
from typer import Argument, Option

from taskmill.cli import options as o
from taskmill.cli import output
from taskmill.objectives.spec import ObjectiveSpec, given_options, options_as_text
from taskmill_config.durations import format_duration
from taskmill_config.errors import Flag
from taskmill_planner.text.strings import shorten

if TYPE_CHECKING:
    from taskmill import Schedule

app = typer.Typer(
    help="Run an objective again and again, and be told what changed.",
    epilog='Example: taskmill schedule add fees "What do we pay?" --docs contracts/ --every 7d',
    no_args_is_help=True,
)

Name = Annotated[str, Argument(metavar="NAME", help="The schedule's name.")]


@app.command(epilog=app.info.epilog)
@o.with_flags(without=["sample"])
def add(
    name: Name,
    objective: Annotated[str, Argument(metavar="OBJECTIVE", help="What you want.")],
    every: Annotated[str | None, Option(metavar="TIME", help="Such as 1d. It starts now.")] = None,
    cron: Annotated[str | None, Option(metavar="LINE", help='Such as "0 8 * * 1".')] = None,
    timezone: Annotated[
        str | None, Option(metavar="TZ", help="For --cron. By default, this machine's.")
    ] = None,
    *,
    options: ObjectiveSpec,
    as_json: o.Json = False,
) -> None:
    """Add a schedule, which any background worker then fires."""
    added = o.open_client().add_schedule(
        name, objective, every=every, cron=cron, timezone=timezone, **options
    )
    # Any problem has been logged already, so only JSON repeats it.
    _show(added.model_copy(update={} if as_json else {"problem": None}), as_json)


@app.command(epilog="Example: taskmill schedule edit fees --every 1d --unset notify")
@o.with_flags(without=["sample"])
def edit(
    name: Name,
    objective: Annotated[str | None, Argument(metavar="OBJECTIVE", help="A new text.")] = None,
    every: Annotated[str | None, Option(metavar="TIME", help="Such as 1d, from now.")] = None,
    cron: Annotated[str | None, Option(metavar="LINE", help='Such as "0 8 * * 1".')] = None,
    timezone: Annotated[str | None, Option(metavar="TZ", help="For --cron.")] = None,
    unset: Annotated[
        list[str] | None, Option(metavar="OPTION", help="Drop one, such as notify. Repeatable.")
    ] = None,
    *,
    options: ObjectiveSpec,
    as_json: o.Json = False,
) -> None:
    """Change a schedule, and keep its history. A given option replaces all of its old values."""
    dropped = dict.fromkeys(option.lstrip("-").replace("-", "_") for option in unset or ())
    given_options(dropped)  # which refuses a name that is no option
    changes = cast(ObjectiveSpec, dropped | options)
    edited = o.open_client().edit_schedule(
        name, objective, every=every, cron=cron, timezone=timezone, **changes
    )
    _show(edited, as_json)


@app.command("list", epilog="Example: taskmill schedule list --json")
def list_(as_json: o.Json = False) -> None:
    """List the schedules."""
    found = o.open_client().schedules()
    if as_json:
        output.show_json(found)
        return
    if not found:
        output.note("There are no schedules yet. Make one with: taskmill schedule add")
    for schedule in found:
        coming = f"next {_time(schedule.next[0])}" if schedule.next else "paused"
        last = f"; last run {schedule.runs[0].outcome}" if schedule.runs else ""
        output.show(f"{schedule.name} ({coming}{last}): {shorten(schedule.objective, 60)}")


@app.command(epilog="Example: taskmill schedule show fees")
def show(name: Name, as_json: o.Json = False) -> None:
    """Show a schedule, with its runs and any notices that could not be delivered."""
    _show(o.open_client().schedule(name), as_json)


@app.command(epilog="Example: taskmill schedule pause fees")
def pause(name: Name, as_json: o.Json = False) -> None:
    """Fire it no more until it is resumed. A run that is under way goes on."""
    _show(o.open_client().pause_schedule(name), as_json)


@app.command(epilog="Example: taskmill schedule resume fees")
def resume(name: Name, as_json: o.Json = False) -> None:
    """Fire it again, from its next time on."""
    _show(o.open_client().resume_schedule(name), as_json)


@app.command(epilog="Example: taskmill schedule run fees")
def run(name: Name, as_json: o.Json = False) -> None:
    """Have a worker fire it now, even if it is paused."""
    schedule = o.open_client().run_schedule(name)
    output.note(f"{schedule.name} is due now.")
    _show(schedule, as_json)


@app.command(epilog="Example: taskmill schedule remove fees")
def remove(name: Name, as_json: o.Json = False) -> None:
    """Remove a schedule and its undelivered notices. Its runs' objectives stay."""
    o.open_client().remove_schedule(name)
    if as_json:
        output.show_json({"name": name})
    else:
        output.show(f"{name} is removed.")


def _show(schedule: "Schedule", as_json: bool) -> None:
    if as_json:
        output.show_json(schedule)
        return
    every = f"Every {format_duration(schedule.every or 0)}"
    lines = [
        f"{schedule.name}: {schedule.objective}",
        f"At {schedule.cron}, in {schedule.timezone}." if schedule.cron else f"{every}.",
        f"Next: {', '.join(map(_time, schedule.next))}" if schedule.next else "It is paused.",
        *([f"Tells: {', '.join(schedule.notify)}"] if schedule.notify else []),
        *(
            f"{Flag(name)} {value}"
            for name, values in options_as_text(schedule.options).items()
            for value in values
            if name != "notify"
        ),
        *filter(None, [schedule.problem]),
        *output.undelivered(schedule.undelivered),
    ]
    for one in schedule.runs:
        lines.append(f"  {_time(one.at)}  {one.id or '-':8}  {one.outcome:9}  {one.reason or ''}")
    output.show("\n".join(line.rstrip() for line in lines))


def _time(moment: datetime) -> str:
    return f"{moment:%a %Y-%m-%d %H:%M %Z}"
