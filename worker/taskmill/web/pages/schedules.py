"""This module serves the list of schedules, the form for a new one, and each schedule's page."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response

from taskmill.objectives.spec import options_as_text
from taskmill.service.dashboard import DashboardClient
from taskmill.service.views import Change, Changes, Run
from taskmill.web import bodies, schedule_form
from taskmill.web.dependencies import AppClient
from taskmill.web.pages.paging import PAGE_SIZE, Offset, Page, page_of
from taskmill.web.rendering import page
from taskmill.web.schedules import add_schedule, edit_schedule
from taskmill_config.errors import NotFound, UsageError

router = APIRouter(prefix="/schedules")


@router.get("")
def schedules(request: Request, client: AppClient, offset: Offset = 0) -> Response:
    found, total = client.schedules_page(offset, PAGE_SIZE)
    return page(
        request,
        "schedules.html",
        schedules=Page(found, offset, total),
        today=client.today(),
        missing_worker=client.missing_worker(),
        indexes=client.indexes(),
        settings=client.settings,
    )


@router.post("", status_code=201)
def add(
    client: AppClient, form: Annotated[bodies.Form, Depends(bodies.read_form)]
) -> dict[str, str]:
    return {"id": add_schedule(client, bodies.NewSchedule.model_validate(_fields(form))).name}


@router.post("/{name}")
def edit(
    client: AppClient, name: str, form: Annotated[bodies.Form, Depends(bodies.read_form)]
) -> dict[str, str]:
    changed = schedule_form.edit_in(_fields(form))
    if not changed.model_fields_set:
        raise UsageError("Nothing has been changed.")
    return {"id": edit_schedule(client, name, changed).name}


def _fields(form: bodies.Form) -> dict[str, Any]:
    if any(form.uploads.values()):
        raise UsageError("A schedule reads its sources afresh, so it takes no uploads.")
    return form.fields


@router.get("/{name}")
def schedule(
    request: Request,
    client: AppClient,
    name: str,
    run: Annotated[str, Query(max_length=40)] = "",
    offset: Offset = 0,
) -> Response:
    """Show a schedule with one run's changes, by default those of the latest run that had any."""
    shown = client.schedule(name)
    changed = [found for found in shown.runs if found.outcome == "changed" and found.id]
    chosen = next((found for found in changed if not run or found.id == run), None)
    changes = _changes_of(client, chosen)
    return page(
        request,
        "schedule.html",
        s=shown,
        options=options_as_text(shown.options),
        fields=schedule_form.fields_of(shown),
        indexes=client.indexes(),
        settings=client.settings,
        chosen=chosen,
        changes=changes,
        listed=page_of(_listed(changes), offset),
        missing_worker=client.missing_worker(),
    )


def _listed(changes: Changes | None) -> list[tuple[str, Change]]:
    if changes is None:
        return []
    by_kind = {"changed": changes.changed, "added": changes.added, "removed": changes.removed}
    return [(kind, change) for kind, some in by_kind.items() for change in some]


def _changes_of(client: DashboardClient, run: Run | None) -> Changes | None:
    with suppress(NotFound):
        return client.status(run.id).changes if run and run.id else None
    return None
