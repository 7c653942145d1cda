"""This module checks, stores, changes and shows schedules."""

import logging
import os
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, cast
from zoneinfo import ZoneInfo

from taskmill.documents.sources import can_read, is_url
from taskmill.objectives import table_options
from taskmill.objectives.checks import checked_text, earlier_objectives
from taskmill.objectives.column_options import given_columns
from taskmill.objectives.spec import ObjectiveSpec, given_options, public_name
from taskmill.objectives.submission import Submission
from taskmill.schedules import notice_text, times
from taskmill.service import from_records, results, views
from taskmill.service.database import Database
from taskmill.store import Store
from taskmill.store.records import Objective
from taskmill.store.schedules import Schedule, notice_prefix
from taskmill.store.timers import Change
from taskmill_config.errors import Command, NotFound, UsageError, concerning
from taskmill_config.settings import Settings

log = logging.getLogger("taskmill")

MOST_SCHEDULES = 10_000
SOURCES = ("docs", "reference")  # the options that take paths and URLs
_TIMES_SHOWN = 3


class When(NamedTuple):
    every: float | str | None = None
    cron: str | None = None
    timezone: str | None = None


def add(
    database: Database,
    name: str,
    objective: str,
    when: When,
    options: ObjectiveSpec,
    *,
    public_only: bool,
) -> views.Schedule:
    """Check and store a new schedule. With `public_only`, its runs fetch no private URL."""
    name, text, given = _checked_name(name), checked_text(objective), given_options(options)
    sources = {
        name: [os.path.expanduser(source) for source in given.get(name, ())]  # noqa: PTH111
        for name in SOURCES
    }
    paths = [os.path.realpath(s) for some in sources.values() for s in some if not is_url(s)]
    with database.store() as store:
        now = store.schedules.now()
        checked = times.checked_times(*when, now)
        is_elsewhere = are_elsewhere(store, paths)
        schedule = Schedule(
            name=name,
            text=text,
            options=options_to_store(
                store, database.settings, given | sources, is_elsewhere=is_elsewhere
            ),
            folder=str(Path.cwd()),
            paths=paths,
            allows_private_urls=not public_only,
            times=checked,
            next_at=times.first(checked, now),
        )
        if store.schedules.count() >= MOST_SCHEDULES:
            raise UsageError(f"There are {MOST_SCHEDULES:,} schedules, the most. Remove some.")
        if not store.schedules.add(schedule):
            with concerning("name"):
                raise UsageError(f"There is a schedule {name}. Edit it, or give another name.")
        added = detailed_view(store, name)
    if is_elsewhere:
        log.warning("Its sources aren't on this machine, so only its first run will check them.")
    if added.problem:
        log.warning("%s", added.problem)
    return added


def are_elsewhere(store: Store, paths: list[str]) -> bool:
    """Return whether a live worker may read these paths, though this process can't."""
    is_covered = any(offer.covers(paths) for offer in store.queues.offers())
    return is_covered and not all(can_read(path, Path()) for path in paths)


def change(database: Database, name: str, apply: Change[Schedule]) -> views.Schedule:
    """Apply `paused`, `resumed` or `asked_for` to a schedule, and return it."""
    with database.store() as store:
        return views_of(store, [store.schedules.update(named(store, name).name, apply)])[0]


def paused(schedule: Schedule, _: float) -> None:
    schedule.is_paused, schedule.is_owed = True, False


def resumed(schedule: Schedule, now: float) -> None:
    if schedule.is_paused:  # what it missed meanwhile was meant to be missed
        schedule.is_paused, schedule.next_at = False, times.after(schedule.times, now)


def asked_for(schedule: Schedule, _: float) -> None:
    schedule.is_asked_for = True


def remove(store: Store, name: str) -> None:
    """Remove a schedule, and warn of the notices that will now never be sent."""

    def release(objective: Objective) -> None:
        objective.schedule = None
        if not objective.state.finished:
            objective.spec.pop("notify", None)

    removed = store.schedules.remove(named(store, name).name)
    for run in removed.runs:
        with suppress(NotFound):
            if run.id:
                store.objectives.update(run.id, release)
    for notice in store.notices.all(notice_prefix(removed.name)):
        with suppress(NotFound):
            store.notices.remove(notice.name)
            about = f" about {notice.objective}" if notice.objective else ""
            log.warning("A notice to %s%s was not delivered, and is dropped.", notice.target, about)
    if run_under_way := removed.open_run:
        log.warning("Its run %s is not cancelled, but will send no notice.", run_under_way.id)
    if removed.draft:
        store.abandon(*removed.draft)


def options_to_store(
    store: Store, settings: Settings, options: dict[str, Any], *, is_elsewhere: bool
) -> dict[str, Any]:
    """Check the options, and return them with their columns, model and limits written out.

    The worker that fires the schedule has neither the submitter's settings nor the columns' file.
    """
    if "sample" in options:
        raise UsageError("A schedule works every row.", Command("Try --sample with `run` first."))
    columns = given_columns(options.get("column", ()), options.get("columns"))
    table_options.wanted_table(options.get("each"), columns, None, None)
    given = {name: value for name, value in options.items() if name != "column"}
    given["columns"] = [column.model_dump() for column in columns]
    unseen = ("docs", "reference", "encoding", "each", "columns") if is_elsewhere else ()
    trial = cast(ObjectiveSpec, {k: v for k, v in given.items() if k not in unseen})
    submission = Submission(settings, trial)
    submission.check_names(store)
    given["from_"] = [earlier.id for earlier in earlier_objectives(store, given.get("from_", ()))]
    return {"index": [], "approve": [], "notify": []} | given | submission.choices


@concerning("name")
def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name := name.lower()):
        allowed = "up to 40 letters from a to z, digits, - and _"
        raise UsageError(f"{name[:60]!r} won't do as a schedule's name. Use {allowed}.")
    return name


def named(store: Store, name: str) -> Schedule:
    try:
        return store.schedules.get(name.lower())
    except NotFound as error:
        raise NotFound(
            *error.args,
            " If there was, it has been removed.",
            Command("`taskmill schedule list` lists them."),
        ) from None


def detailed_view(store: Store, name: str) -> views.Schedule:
    """Return a schedule in which each unfinished run says what it does or waits for."""
    (shown,) = views_of(store, [named(store, name)])
    return shown.model_copy(update={"runs": [_with_activity(store, run) for run in shown.runs]})


def _with_activity(store: Store, run: views.Run) -> views.Run:
    if run.id and not store.objectives.snapshot_if_any(run.id):
        return run.model_copy(update={"id": None, "reason": "Its objective has been deleted."})
    with suppress(NotFound):
        if run.outcome == "running" and run.id:
            found = results.status(store, run.id)
            said = [found.reason, *(request.reason for request in found.pending), found.activity]
            said += [task.activity for task in found.tasks]
            return run.model_copy(update={"reason": next(filter(None, said), None)})
    return run


def views_of(store: Store, schedules: list[Schedule]) -> list[views.Schedule]:
    now, offers, waiting = (
        store.schedules.now(),
        store.queues.offers(),
        store.notices.all("schedule."),
    )

    def view(schedule: Schedule) -> views.Schedule:
        zone = ZoneInfo(schedule.times.timezone)
        coming = [] if schedule.is_paused else [schedule.next_at]
        while 0 < len(coming) < _TIMES_SHOWN:
            coming.append(times.after(schedule.times, max(now, coming[-1])))
        is_served = any(offer.covers(schedule.paths) for offer in offers)
        return views.Schedule(
            **schedule.times.model_dump(exclude={"start"}),
            name=schedule.name,
            objective=schedule.text,
            paused=schedule.is_paused,
            next=[datetime.fromtimestamp(round(at), zone) for at in coming],
            notify=schedule.targets,
            options={public_name(n): v for n, v in given_options(schedule.options).items()},
            problem=None if is_served else notice_text.no_worker_for(schedule),
            runs=[
                views.Run(
                    at=datetime.fromtimestamp(run.at, zone),
                    **run.model_dump(exclude={"at", "sources", "edition", "told"}),
                )
                for run in schedule.runs
            ],
            undelivered=[from_records.notice(n) for n in waiting if n.schedule == schedule.name],
        )

    return list(map(view, schedules))
