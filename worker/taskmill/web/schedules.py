"""The HTTP API's schedules. Their sources are URLs and indexes, never paths."""

from fastapi import APIRouter

from taskmill.service.schedules import Schedules, When
from taskmill.service.views import Schedule
from taskmill.web import bodies
from taskmill.web.dependencies import AppService

router = APIRouter(prefix="/schedules")


@router.get("")
def schedules(service: AppService) -> list[Schedule]:
    return Schedules(service).all()


@router.post("", status_code=201)
def add_schedule(service: AppService, new: bodies.NewSchedule) -> Schedule:
    bodies.require_allowed(new, service.settings)
    when = When(new.every, new.cron, new.timezone)
    return Schedules(service).add(new.name, new.objective, when, new.options(), public_only=True)


@router.get("/{name}")
def schedule(service: AppService, name: str) -> Schedule:
    return Schedules(service).show(name)


@router.delete("/{name}", status_code=204)
def remove_schedule(service: AppService, name: str) -> None:
    Schedules(service).remove(name)


@router.post("/{name}/pause")
def pause_schedule(service: AppService, name: str) -> Schedule:
    return Schedules(service).pause(name)


@router.post("/{name}/resume")
def resume_schedule(service: AppService, name: str) -> Schedule:
    return Schedules(service).resume(name)


@router.post("/{name}/run")
def run_schedule(service: AppService, name: str) -> Schedule:
    return Schedules(service).run(name)
