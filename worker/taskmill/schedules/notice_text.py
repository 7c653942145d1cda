"""This module words notices. They are plain text, and a title holds nothing from a document."""

import json
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from taskmill.store.objectives import Snapshot
from taskmill.store.records import Approval, Objective
from taskmill.store.schedules import Run, Schedule
from taskmill_planner.changes import lines_of
from taskmill_planner.text.language import phrases_in
from taskmill_planner.text.strings import shorten

Ending = Literal["unchanged", "skipped", "failed"]
Text = tuple[str, str]  # a title and a body

_LONGEST_LINE = 1000


def of_a_run(schedule: Schedule, run: Run, found: Snapshot | None, *, has_recovered: bool) -> Text:
    name = f"Taskmill: {schedule.name}"
    at = datetime.fromtimestamp(run.at, ZoneInfo(schedule.times.timezone))
    lines = [f"{at:%a %Y-%m-%d %H:%M %Z}: {schedule.text}"]
    if run.outcome == "failed" and found and found.objective.web and run == schedule.baseline:
        title = f"{name} could not compare everything"
        lines.append(run.reason or "")
    elif run.outcome == "failed":
        title = f"{name} is failing"
        lines += [run.reason or "", "You will be told when it works again, and not before."]
    elif run.outcome == "unchanged":
        title = f"{name} works again"
        lines.append("Nothing has changed.")
    else:
        is_the_first = not (found and found.deliverable and found.deliverable.changes)
        title = f"{name} has {'its first result' if is_the_first else 'changed'}"
        if is_the_first and any(r.outcome == "changed" and r != run for r in schedule.runs):
            title = f"{name} has a new result"
            lines.append("It can't say what changed, as an earlier run has been deleted.")
        if has_recovered:
            lines.append("It works again.")
        if found:
            lines += _outcome(found)
    command = f"result {run.id}" if run.id else f"schedule show {schedule.name}"
    return title, _body([*lines, f"See: taskmill {command}"])


def of_an_ending(found: Snapshot) -> Text:
    objective = found.objective
    problem = [] if objective.state == "done" else [why(objective)]
    lines = [objective.text, *problem, *_outcome(found), f"See: taskmill result {objective.id}"]
    return f"Taskmill: {objective.id} is {objective.state}", _body(lines)


def of_a_request(objective: Objective, approval: Approval) -> Text:
    asked = f"{approval.tool or 'Plan'}: {json.dumps(approval.arguments, ensure_ascii=False)}"
    which = f"{objective.id} --request {approval.id}"
    answer = f"Answer with: taskmill approve {which}, or taskmill reject {which}"
    title = f"Taskmill: {objective.schedule or objective.id} waits for approval"
    return title, _body([objective.text, approval.reason, asked, answer])


def why(objective: Objective) -> str:
    said = objective.reason or f"It stopped at {objective.stop_reason}."
    if objective.state == "paused":
        return f"{said} Then: taskmill resume {objective.id}"
    return said


def no_worker_for(schedule: Schedule) -> str:
    """Return why no live worker can fire the schedule, and what to do about it."""
    if not schedule.paths:
        return "No worker is alive. Start one with: taskmill worker"
    mend = "Start a worker that has it in the setting watched_folders."
    return f"No live worker may read {', '.join(schedule.paths)}. {mend}"


def _outcome(found: Snapshot) -> list[str]:
    if (deliverable := found.deliverable) is None or not found.objective.state.finished:
        return []
    if deliverable.changes is None:
        objective = found.objective
        failed = sum(table.failed for table in objective.tables.values())
        unread = [f"Not read: {file}" for file in objective.unread]
        return [deliverable.answer, *([f"Rows that failed: {failed:,}"] if failed else unread)]
    phrases = phrases_in(deliverable.language or "en")
    return lines_of(deliverable.changes, phrases) or [phrases.no_change, deliverable.answer]


def _body(lines: list[str]) -> str:
    return "\n\n".join(shorten(line, _LONGEST_LINE) for line in lines if line)
