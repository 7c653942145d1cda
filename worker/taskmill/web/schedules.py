"""This module has the API's routes for schedules, whose sources are URLs and indexes."""

from fastapi import APIRouter

from taskmill.service.views import Schedule
from taskmill.web import bodies
from taskmill.web.dependencies import AppClient

router = APIRouter(prefix="/schedules")


@router.get("")
def schedules(client: AppClient) -> list[Schedule]:
    return client.schedules()


@router.post("", status_code=201)
def add_schedule(client: AppClient, new: bodies.NewSchedule) -> Schedule:
    return client.add_schedule(
        new.name,
        new.objective,
        every=new.every,
        cron=new.cron,
        timezone=new.timezone,
        **new.options(client.settings),
    )


@router.get("/{name}")
def schedule(client: AppClient, name: str) -> Schedule:
    return client.schedule(name)


@router.patch("/{name}")
def edit_schedule(client: AppClient, name: str, edit: bodies.ScheduleEdit) -> Schedule:
    """Change a schedule, and keep its history. `docs` replaces its URLs, and never its folders."""
    return client.edit_schedule(
        name,
        edit.objective,
        every=edit.every,
        cron=edit.cron,
        timezone=edit.timezone,
        **edit.changes(client.settings),
    )


@router.delete("/{name}", status_code=204)
def remove_schedule(client: AppClient, name: str) -> None:
    client.remove_schedule(name)


@router.post("/{name}/pause")
def pause_schedule(client: AppClient, name: str) -> Schedule:
    return client.pause_schedule(name)


@router.post("/{name}/resume")
def resume_schedule(client: AppClient, name: str) -> Schedule:
    return client.resume_schedule(name)


@router.post("/{name}/run")
def run_schedule(client: AppClient, name: str) -> Schedule:
    return client.run_schedule(name)
