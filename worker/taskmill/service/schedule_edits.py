"""This module changes a schedule's text, times and options, and keeps its history."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from taskmill.documents.decoding import checked_encoding
from taskmill.documents.sources import gather, is_url
from taskmill.objectives.checks import checked_text
from taskmill.objectives.spec import BudgetSpec, given_options, options_of, public_name
from taskmill.schedules import times
from taskmill.service import schedules, views
from taskmill.service.database import Database
from taskmill.service.schedules import SOURCES, When
from taskmill.store import Store
from taskmill.store.schedules import Schedule, Times
from taskmill_config.errors import Flag, UsageError, concerning
from taskmill_config.settings import Settings


class Edit(NamedTuple):
    objective: str | None
    when: When
    options: Mapping[str, Any]  # one that is None or empty is unset


def apply(database: Database, name: str, edit: Edit, *, is_remote: bool) -> views.Schedule:
    """Check an edit, and store it. A remote caller's edit never changes the schedule's paths."""
    if edit == Edit(None, When(), {}):
        raise UsageError("There is nothing to change. Give a new objective, time or option.")
    with database.store() as store:
        old = schedules.named(store, name)
        text = old.text if edit.objective is None else checked_text(edit.objective)
        new_times = _times(old.times, edit.when, store.schedules.now())
        options = old.options
        if edit.options:
            options = _options(store, database.settings, old, edit.options, is_remote=is_remote)

        def change(stored: Schedule, now: float) -> None:
            if stored.edition != old.edition:
                raise UsageError(f"{old.name} has just been edited by someone else. Try again.")
            if new_times:
                stored.times, stored.next_at = new_times, times.after(new_times, now)
            _set(stored, text, options, is_remote=is_remote)

        store.schedules.update(old.name, change)
        return schedules.detailed_view(store, old.name)


def _set(schedule: Schedule, text: str, options: dict[str, Any], *, is_remote: bool) -> None:
    old = schedule.options
    if (text, options) == (schedule.text, old):
        return
    schedule.edition += 1
    if text != schedule.text or any(options.get(n) != old.get(n) for n in ("columns", "each")):
        schedule.table_edition = schedule.edition
    before, after = _sources(old), _sources(options)
    urls = set(filter(is_url, after))
    if is_remote and urls - set(before):
        schedule.allows_private_urls = False
    elif not is_remote and urls.isdisjoint(before):
        schedule.allows_private_urls = True
    if [s for s in before if not is_url(s)] != (paths := [s for s in after if not is_url(s)]):
        schedule.paths = [os.path.realpath(Path(schedule.folder, path)) for path in paths]
    schedule.text, schedule.options = text, options


def _times(old: Times, when: When, now: float) -> Times | None:
    """Return the new times, or None if they stay as they are."""
    if when == When():
        return None
    if when.every is None and old.cron:
        when = When(None, when.cron or old.cron, when.timezone or old.timezone)
    elif when.cron is None and when.every is None:
        when = when._replace(every=old.every)
    new = times.checked_times(*when, now)
    return None if new.every and new.every == old.every else new


def _options(
    store: Store, settings: Settings, old: Schedule, changes: Mapping[str, Any], *, is_remote: bool
) -> dict[str, Any]:
    """Return the edited options. What stays isn't checked again, as it may be on another host."""
    given = given_options(changes)
    touched = {name for name in options_of() if {name, public_name(name)} & changes.keys()}
    touched |= {"columns"} if "column" in touched else set()
    options = {name: value for name, value in old.options.items() if name not in touched} | given
    for name in touched.intersection(SOURCES):
        had = old.options.get(name, [])
        kept = [source for source in had if is_remote and not is_url(source)]
        options[name] = [*kept, *(_as_stored(source, old, had) for source in given.get(name, ()))]
    _check_sources(store, settings, old, options)
    told = [target for target in options.get("notify", ()) if target not in old.targets]
    checked = schedules.options_to_store(
        store, settings, options | {"notify": told}, is_elsewhere=bool(_sources(options))
    )
    unasked = options_of(BudgetSpec).keys() - options.keys()  # from this process's settings
    checked["notify"] = list(dict.fromkeys(options.get("notify", ())))
    return {name: value for name, value in checked.items() if name not in unasked}


def _as_stored(source: str | os.PathLike[str], schedule: Schedule, had: Sequence[str]) -> str:
    """Return a source as the schedule names it, so that its files keep their names in a report."""
    if is_url(source):
        return str(source)
    path, folder = Path(source).expanduser(), Path(schedule.folder)
    same = (known for known in had if os.path.realpath(folder / known) == os.path.realpath(path))
    return next(same, str(path if Path.cwd() == folder else path.absolute()))


def _check_sources(
    store: Store, settings: Settings, old: Schedule, options: dict[str, Any]
) -> None:
    """Refuse a new source that can't be read, and a table or references without documents."""
    with concerning("encoding"):
        checked_encoding(options.get("encoding"))
    if options.get("reference") and not (options.get("docs") or options.get("index")):
        with concerning("docs"):
            why = " is read beside each row's documents. Give those with "
            raise UsageError(Flag("reference"), why, Flag("docs"), " or ", Flag("index"), ".")
    for name in SOURCES:
        new = [source for source in options.get(name, ()) if source not in _sources(old.options)]
        paths = [os.path.realpath(Path(old.folder, s)) for s in new if not is_url(s)]
        if new and not schedules.are_elsewhere(store, paths):
            with concerning(name):
                gather(new, settings, options.get("encoding"), Path(old.folder))


def _sources(options: Mapping[str, Any]) -> list[str]:
    return [source for name in SOURCES for source in options.get(name, ())]
