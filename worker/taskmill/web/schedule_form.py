"""This module fills in a schedule's form, and works out what a person has changed in it."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter

from taskmill.objectives.inputs import is_url
from taskmill.objectives.spec import options_as_text
from taskmill.service.views import Schedule
from taskmill.web import bodies
from taskmill_config.durations import format_duration
from taskmill_config.errors import UsageError, concerning

_TIMES = ("every", "cron", "timezone")
_WITHOUT_A_FIELD = ("model", "clarify", "review_plan")  # or with one that starts empty


def fields_of(schedule: Schedule) -> dict[str, str]:
    """Return the text of each field. Paths are left out, as a form can't change them."""
    fields = {"objective": schedule.objective}
    if schedule.cron:
        fields |= {"cron": schedule.cron, "timezone": schedule.timezone}
    else:
        fields["every"] = format_duration(schedule.every or 0)
    for name, values in options_as_text(schedule.options).items():
        shown = filter(is_url, values) if name in bodies.SOURCES else values
        if name not in _WITHOUT_A_FIELD:
            fields[name] = ("\n" if name == "column" else " ").join(shown)
    return fields


def edit_in(form: Mapping[str, Any]) -> bodies.ScheduleEdit:
    """Return the fields that differ from those the form showed, so that others' edits stay."""
    sent = dict(form)
    shown = TypeAdapter(dict[str, str]).validate_json(sent.pop("shown", "{}"))
    before = bodies.fields_in(shown.items())
    sent["objective"] = sent["objective"].replace("\r\n", "\n")
    changed = {
        name: sent.get(name)
        for name in {*before, *sent}
        if (sent.get(name) or "") != (before.get(name) or "")
    }
    if changed.keys() & _TIMES:
        if not (sent.get("every") or sent.get("cron")):
            with concerning("every"):
                raise UsageError("Say when it is to run, with “Every” or “Cron”.")
        changed |= {"cron": sent.get("cron")} if not changed.get("every") else {}
    return bodies.ScheduleEdit.model_validate(changed)
