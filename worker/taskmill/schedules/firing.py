"""This module fires a schedule that is due: it notes how the last run ended, and starts the next.

A run's objective is made in the same commit that moves the schedule on, so each time fires once.
"""

import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

from taskmill.documents.gathered import Gathered
from taskmill.documents.sources import gather, is_url
from taskmill.objectives.rerun import previous_table
from taskmill.objectives.reuse import called_own_tools
from taskmill.objectives.spec import ObjectiveSpec
from taskmill.objectives.submission import RerunSource, Submission
from taskmill.schedules import notice_text, times
from taskmill.store import Store
from taskmill.store.connection import Command
from taskmill.store.objectives import Snapshot, new_id
from taskmill.store.records import Objective, State, StopReason
from taskmill.store.schedules import Run, Schedule, WorkerCapabilities, notices_for
from taskmill.store.steps import LeaseLost
from taskmill.store.timers import Change
from taskmill_config.errors import NotFound, ServiceError, TaskmillError, UsageError
from taskmill_config.settings import Settings
from taskmill_planner.deliverable import Changes
from taskmill_planner.text.strings import shorten

log = logging.getLogger("taskmill.schedule")

RUNS_KEPT = 30
_MOST_CRASHES = 5
_MOST_FINGERPRINTS = 200
# A run that ends in one of these ways went through all its work, so it can be compared.
_ENDINGS = (StopReason.MET, StopReason.STALLED, StopReason.NO_EVIDENCE, StopReason.INCOMPLETE)

Commit = Callable[[Change[Schedule]], Schedule]


class Firing:
    def __init__(self, store: Store, settings: Settings, offer: WorkerCapabilities) -> None:
        self._store, self._settings, self._capabilities = store, settings, offer

    def attend_to_those_due(self, within_s: float = 0) -> None:
        for due in self._store.schedules.due(within_s):
            if not self._capabilities.covers(due.paths) and self._may_be_anothers(due):
                continue
            leased = self._store.schedules.leased(due.name, self._settings.lease)
            with suppress(LeaseLost, NotFound), leased as (schedule, commit):
                self._attend(schedule, commit)

    def _may_be_anothers(self, schedule: Schedule) -> bool:
        is_offered = any(offer.covers(schedule.paths) for offer in self._store.queues.offers())
        return is_offered or not self._store.connection.is_steady()

    def _attend(self, schedule: Schedule, commit: Commit) -> None:
        if schedule.draft:  # the worker that was creating this run died
            self._store.abandon(*schedule.draft)
            schedule = commit(lambda stored, _: setattr(stored, "draft", None))
        if schedule.open_run:
            schedule = commit(self._settle)
        can_make_up = schedule.is_owed and self._capabilities.covers(schedule.paths)
        if schedule.fires_at > self._store.schedules.now() and not can_make_up:
            return
        if busy := schedule.open_run:
            commit(partial(self._record, "skipped", f"{busy.id} had not finished."))
        else:
            try:
                self._begin(schedule, commit)
            except (LeaseLost, ServiceError):
                raise
            # Even a bug is recorded, so that it isn't retried every second.
            except Exception as error:
                if not isinstance(error, TaskmillError | OSError):
                    log.exception("The schedule %s hit a bug in Taskmill", schedule.name)
                commit(partial(self._record, "failed", self._settings.redact(str(error))))
                if not self._capabilities.covers(schedule.paths):
                    commit(lambda stored, _: setattr(stored, "is_owed", not stored.is_paused))
        self._prune(commit)

    def _begin(self, schedule: Schedule, commit: Commit) -> None:
        store, baseline = self._store, schedule.baseline
        if schedule.crashes >= _MOST_CRASHES:
            raise UsageError(f"Its worker died {schedule.crashes} times in a row while reading.")
        sources = self._sources(schedule)
        digest = self._digest(schedule, sources)
        submission = self._submission(schedule, sources)
        if baseline and baseline.sources == digest and not submission.uses_the_web(store):
            commit(
                partial(self._record, "failed" if baseline.reason else "unchanged", baseline.reason)
            )
            return
        draft = new_id(), submission.collections(store)
        commit(lambda stored, _: setattr(stored, "draft", draft))

        def create(objective: Objective) -> None:
            def begin(stored: Schedule, now: float) -> list[Command]:
                run = Run(at=now, id=objective.id, outcome="running", sources=digest)
                _fired(stored, run.model_copy(update={"edition": schedule.edition}))
                return store.objectives.creation(objective)

            objective.schedule = schedule.name
            objective.since, objective.told = self._run_to_compare_with(schedule)
            commit(begin)
            store.objectives.start(objective)
            log.info("%s fired as %s", schedule.name, objective.id)

        submission.create(store, schedule.text, store.queues.shared, draft[0], create)

    def _run_to_compare_with(self, schedule: Schedule) -> tuple[str | None, dict[str, str]]:
        """Return the id of the run to compare with, and the changes already reported since it.

        That is the last run that finished and still exists. The changes are from deleted runs.
        """
        told: dict[str, str] = {}
        for run in (run for run in schedule.runs if run.id and run.outcome != "running"):
            if run.outcome not in ("changed", "unchanged") and run != schedule.baseline:
                continue
            if self._store.objectives.snapshot_if_any(run.id):
                return run.id, told
            if run.told is None:
                break
            told = run.told | told
        return None, {}

    def _sources(self, schedule: Schedule) -> Gathered | None:
        """Gather the schedule's sources.

        One that has vanished fails the run, as its contents would otherwise count as removed.
        """
        docs, folder = schedule.options.get("docs") or [], Path(schedule.folder)
        references = schedule.options.get("reference") or []
        paths = [os.path.realpath(folder / s) for s in (*docs, *references) if not is_url(s)]
        if not self._capabilities.covers(paths):  # as they resolve now, for a link may have changed
            raise UsageError(
                notice_text.no_worker_for(schedule.model_copy(update={"paths": paths}))
            )
        for path in map(Path, paths):
            if not (path.is_file() or (path.is_dir() and any(path.iterdir()))):
                raise UsageError(f"{path} has vanished, or is empty. Put it back, or mount it.")
        settings = self._settings
        if not schedule.allows_private_urls:
            settings = settings.model_copy(update={"allow_private_urls": False})
        if not (docs or references):
            return None
        sources = gather(docs, settings, schedule.options.get("encoding"), folder, references)
        for left in sources.unread:
            if is_url(left.name) and left.name in docs:
                raise UsageError(f"Can't read {left}")
        return sources

    def _digest(self, schedule: Schedule, sources: Gathered | None) -> str:
        indexes = [self._store.indexes.get(name).collection for name in schedule.options["index"]]
        own = sorted(sources.documents.items()) if sources else []
        own += sorted((file.name, file.reason) for file in sources.unread) if sources else ()
        edits = [schedule.edition] if schedule.edition else []  # an edit calls for a new run
        return hashlib.sha256(repr([own, indexes, *edits]).encode()).hexdigest()

    def _submission(self, schedule: Schedule, sources: Gathered | None) -> Submission:
        """Return the next run's submission. It takes its table from the last run that has rows."""
        options = dict(schedule.options)
        made = self._store.objectives.snapshots([run.id for run in schedule.runs if run.id])
        last = reviewed = next((o for o, _, _ in made if o.table and o.table.done), None)
        edition = next((run.edition for run in schedule.runs if last and run.id == last.id), 0)
        is_edited = edition < schedule.table_edition
        if last and is_edited and not _has_the_same_rows(last, options):
            last = None
        table = previous_table(self._store, last) if last else None
        if table and not is_edited:
            options["columns"] = [column.model_dump() for column in table.plan.columns]
        again = RerunSource(last, table, schedule.folder, sources, reviewed=reviewed)
        return Submission(self._settings, cast(ObjectiveSpec, options), again=again)

    def _record(
        self, outcome: notice_text.Ending, reason: str | None, schedule: Schedule, now: float
    ) -> list[Command]:
        """Record a firing that made no objective."""
        run = Run(at=now, outcome=outcome, reason=reason)
        _fired(schedule, run)
        return (
            []
            if outcome == "skipped"
            else self._notices_for_run(schedule, run, None, now, _problem_key(schedule, run))
        )

    def _settle(self, schedule: Schedule, now: float) -> list[Command]:
        if (run := schedule.open_run) is None or run.id is None:
            return []
        found = self._store.objectives.snapshot_if_any(run.id)
        if found is None or found.objective.state is State.CANCELLED:
            run.outcome, run.reason = "skipped", "It was cancelled or deleted."
            return []
        objective, _, deliverable = found
        # It was paused by a failure, and not by its user.
        if objective.state is State.PAUSED and objective.failures:
            stuck = Run(at=run.at, id=run.id, outcome="failed", reason=notice_text.why(objective))
            return self._notices_for_run(schedule, stuck, found, now, f"{run.id} is paused")
        if not objective.state.finished:
            return []
        if objective.stop_reason in _ENDINGS and deliverable:
            self._ended(run, objective, deliverable.changes)
            schedule.baseline = run
        else:
            run.outcome, run.reason = "failed", notice_text.why(objective)
        return self._notices_for_run(schedule, run, found, now, _problem_key(schedule, run))

    def _ended(self, run: Run, objective: Objective, changes: Changes | None) -> None:
        if changes and changes.left_open:
            run.reason = f"It could not compare {shorten(', '.join(changes.left_open), 300)}."
        if changes and len(changes.all) <= _MOST_FINGERPRINTS:
            run.told = dict(change.fingerprint for change in changes.all)
        has_news = changes is None or changes.all or changes.partly_read
        run.outcome = "changed" if has_news else "failed" if run.reason else "unchanged"
        is_open = any(t.retriable or t.is_provisional for t in objective.tables.values())
        if is_open or objective.depends_on_today or called_own_tools(self._store, objective):
            run.sources = ""  # so that the next run asks again

    def _notices_for_run(
        self, schedule: Schedule, run: Run, found: Snapshot | None, now: float, trouble: str
    ) -> list[Command]:
        """Return the notices for this run. A repeated failure is reported only once."""
        told, schedule.trouble = schedule.trouble, trouble
        if run.outcome != "changed" and trouble == told:
            return []
        text = notice_text.of_a_run(schedule, run, found, has_recovered=bool(told) and not trouble)
        news = notices_for(
            schedule.targets, now, schedule=schedule.name, objective=run.id, text=text
        )
        return [write for notice in news for write in self._store.notices.writes(notice, now)]

    def _prune(self, commit: Commit) -> None:
        schedule = commit(lambda *_: None)
        needed = {run.id for run in (schedule.baseline, schedule.open_run) if run}
        old = [run for run in schedule.runs[RUNS_KEPT:] if not run.id or run.id not in needed]
        for run in old:
            with suppress(NotFound):
                if run.id:
                    self._store.delete(run.id)
        if old:
            commit(lambda s, _: setattr(s, "runs", [run for run in s.runs if run not in old]))


def _has_the_same_rows(last: Objective, options: dict[str, Any]) -> bool:
    """Return whether edited options ask for given columns, on the kind of rows that a run had."""
    kinds = [options["each"]] if options.get("each") else [None, "file"]
    return bool(options.get("columns")) and last.spec.get("each") in kinds


def _problem_key(schedule: Schedule, run: Run) -> str:
    """Return a key for the run's problem, or "" if it has none.

    Failed runs share one key however they word it, so that a failure is reported only once.
    """
    if schedule.baseline and run.reason and run.reason == schedule.baseline.reason:
        return run.reason
    return "failed" if run.outcome == "failed" else ""


def _fired(schedule: Schedule, run: Run) -> None:
    """Move the schedule on. This one run makes up for any times that were missed."""
    schedule.runs.insert(0, run)
    schedule.is_asked_for, schedule.is_owed, schedule.draft = False, False, None
    if schedule.next_at <= run.at:
        schedule.next_at = times.after(schedule.times, run.at)
