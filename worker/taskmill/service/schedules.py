"""Add, show, pause and remove schedules."""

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
from taskmill.objectives.column_options import given_columns
from taskmill.objectives.spec import ObjectiveSpec, listed
from taskmill.objectives.submission import Submission, checked_text, require_known
from taskmill.schedules import notice_text, times
from taskmill.service import from_records, views
from taskmill.service.service import Service
from taskmill.store import Store
from taskmill.store.schedules import Schedule, notice_prefix
from taskmill.store.timers import Change
from taskmill_config.errors import NotFound, UsageError, concerning

log = logging.getLogger("taskmill")

MOST_SCHEDULES = 10_000
_TIMES_SHOWN = 3


class When(NamedTuple):
    every: float | str | None = None
    cron: str | None = None
    timezone: str | None = None


class Schedules:
    def __init__(self, service: Service) -> None:
        self._service = service

    def add(
        self,
        name: str,
        objective: str,
        when: When,
        options: ObjectiveSpec,
        *,
        public_only: bool = False,
    ) -> views.Schedule:
        name, text = _checked_name(name), checked_text(objective)
        require_known(options, ObjectiveSpec)
        docs = [os.path.expanduser(source) for source in listed(options.get("docs"))]  # noqa: PTH111
        paths = [os.path.realpath(source) for source in docs if not is_url(source)]
        with self._service.store() as store:
            now = store.schedules.now()
            checked = times.checked_times(*when, now)
            is_covered = any(offer.covers(paths) for offer in store.queues.offers())
            is_elsewhere = is_covered and not all(can_read(path, Path()) for path in paths)
            schedule = Schedule(
                name=name,
                text=text,
                options=self._settled(store, options | {"docs": docs}, is_elsewhere=is_elsewhere),
                folder=str(Path.cwd()),
                paths=paths,
                allows_private_urls=not public_only,
                times=checked,
                next_at=times.first(checked, now),
            )
            if store.schedules.count() >= MOST_SCHEDULES:
                raise UsageError(f"There are {MOST_SCHEDULES:,} schedules, the most. Remove some.")
            if not store.schedules.add(schedule):
                mend = "Remove it, or give another name."
                with concerning("name"):
                    raise UsageError(f"There is a schedule {name}. {mend}")
        if is_elsewhere:
            log.warning(
                "Its sources aren't on this machine, so only its first run will check them."
            )
        added = self.show(name)
        if added.problem:
            log.warning("%s", added.problem)
        return added

    def all(self) -> list[views.Schedule]:
        with self._service.store() as store:
            return _views(store, store.schedules.all())

    def page(self, offset: int, limit: int) -> tuple[list[views.Schedule], int]:
        """One page of schedules, and their total."""
        with self._service.store() as store:
            stored = store.schedules.all()
            return _views(store, stored[offset : offset + limit]), len(stored)

    def show(self, name: str) -> views.Schedule:
        with self._service.store() as store:
            shown = _views(store, [_named(store, name)])[0]
        return shown.model_copy(update={"runs": list(map(self._with_its_hold_up, shown.runs))})

    def _with_its_hold_up(self, run: views.Run) -> views.Run:
        with suppress(NotFound):
            if run.outcome == "running" and run.id:
                found = self._service.status(run.id)
                said = [
                    found.reason,
                    *(request.reason for request in found.pending),
                    found.activity,
                ]
                said += [task.activity for task in found.tasks]
                return run.model_copy(update={"reason": next(filter(None, said), None)})
        return run

    def pause(self, name: str) -> views.Schedule:
        def hold(schedule: Schedule, _: float) -> None:
            schedule.is_paused, schedule.is_owed = True, False

        return self._change(name, hold)

    def resume(self, name: str) -> views.Schedule:
        def carry_on(schedule: Schedule, now: float) -> None:
            if schedule.is_paused:  # what it missed meanwhile was meant to be missed
                schedule.is_paused, schedule.next_at = False, times.after(schedule.times, now)

        return self._change(name, carry_on)

    def run(self, name: str) -> views.Schedule:
        return self._change(name, lambda schedule, _: setattr(schedule, "is_asked_for", True))

    def remove(self, name: str) -> None:
        """Its objectives stay, as ordinary ones."""
        with self._service.store() as store:
            removed = store.schedules.remove(_named(store, name).name)
            for notice in store.notices.all(notice_prefix(removed.name)):
                with suppress(NotFound):
                    store.notices.remove(notice.name)
            for run in removed.runs:
                with suppress(NotFound):
                    if run.id:
                        store.objectives.update(run.id, lambda o: setattr(o, "schedule", None))
            if removed.draft:
                store.abandon(*removed.draft)
            self._service.forget_on_disk(store)

    def _change(self, name: str, change: Change[Schedule]) -> views.Schedule:
        with self._service.store() as store:
            return _views(store, [store.schedules.update(_named(store, name).name, change)])[0]

    def _settled(
        self, store: Store, options: ObjectiveSpec, *, is_elsewhere: bool
    ) -> dict[str, Any]:
        """Checked, and with what the submitter's settings and files decide written out."""
        if options.get("sample") is not None:
            raise UsageError("A schedule works every row. Try --sample with `run` first.")
        columns = given_columns(listed(options.get("column")), options.get("columns"))
        table_options.wanted_table(options.get("each"), columns, None)
        given = {name: value for name, value in options.items() if name != "column"}
        given["columns"] = [column.model_dump() for column in columns]
        unseen = ("docs", "encoding", "each", "columns") if is_elsewhere else ()
        trial = cast(ObjectiveSpec, {k: v for k, v in given.items() if k not in unseen})
        submission = Submission(self._service.settings, trial)
        submission.check_names(store)
        lists = {name: listed(given.get(name)) for name in ("index", "approve", "notify")}
        return given | lists | submission.choices


@concerning("name")
def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name := name.lower()):
        allowed = "up to 40 letters from a to z, digits, - and _"
        raise UsageError(f"{name[:60]!r} won't do as a schedule's name. Use {allowed}.")
    return name


def _named(store: Store, name: str) -> Schedule:
    try:
        return store.schedules.get(name.lower())
    except NotFound as error:
        raise NotFound(
            f"{error} If there was, it has been removed. `taskmill schedule list` lists them."
        ) from None


def _views(store: Store, schedules: list[Schedule]) -> list[views.Schedule]:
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
            problem=None if is_served else notice_text.no_worker_for(schedule),
            runs=[
                views.Run(
                    at=datetime.fromtimestamp(run.at, zone),
                    **run.model_dump(exclude={"at", "sources"}),
                )
                for run in schedule.runs
            ],
            undelivered=[from_records.notice(n) for n in waiting if n.schedule == schedule.name],
        )

    return list(map(view, schedules))
