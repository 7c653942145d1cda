"""The HTTP API."""

from typing import Annotated, cast
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from taskmill import State
from taskmill.objectives.follow_up import TurnRequest
from taskmill.objectives.spec import BudgetSpec
from taskmill.service.queue_overview import QueueOverview
from taskmill.service.views import Call, Index, Result, Summary
from taskmill.web import bodies, schedules
from taskmill.web.bodies import Submitted
from taskmill.web.dependencies import AppService


class Error(BaseModel):
    error: str


router = APIRouter(
    prefix="/api",
    dependencies=[Depends(HTTPBearer(auto_error=False))],  # only describes what the guard checks
    responses={"default": {"model": Error, "description": "The cause and the mend"}},
    generate_unique_id_function=lambda route: route.name,
)

_NEW = bodies.NewObjective.model_json_schema()
_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
_NEW_FORM = _NEW | {"properties": _NEW["properties"] | {"docs": _FILES}}
_NEW_BODY = {"application/json": {"schema": _NEW}, "multipart/form-data": {"schema": _NEW_FORM}}


@router.get("/objectives")
def objectives(
    service: AppService,
    state: State | None = None,
    q: Annotated[str, Query(max_length=200, description="Words of its text or id")] = "",
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> list[Summary]:
    """Those that need you, then the rest, each newest first."""
    return service.page(state, q, offset, limit)


@router.post(
    "/objectives",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": _NEW_BODY}},
)
def submit(service: AppService, submitted: Submitted) -> Result:
    """Queue an objective for the background workers."""
    new, uploads = submitted
    bodies.require_allowed(new, service.settings)
    return service.status(service.submit(new.objective, new.options(uploads)))


@router.post("/objectives/{id}/rerun", status_code=201)
def rerun(service: AppService, id: str, changes: bodies.Options | None = None) -> Result:
    """Queue it again. Its stored files serve, as no path is ever read for a request."""
    changes = changes or bodies.Options.model_validate({})
    bodies.require_allowed(changes, service.settings)
    return service.status(service.rerun(id, changes.options(), reads_paths=False))


@router.get("/objectives/{id}")
def status(service: AppService, id: str) -> Result:
    """Of a table, just the counts."""
    return service.status(id)


@router.get("/objectives/{id}/result")
def result(service: AppService, id: str) -> Result:
    """With every row of its table."""
    return service.result(id)


@router.delete("/objectives/{id}", status_code=204)
def delete(service: AppService, id: str) -> None:
    service.delete(id)


@router.get("/objectives/{id}/trace")
def trace(service: AppService, id: str) -> list[Call]:
    return service.trace(id)


@router.get("/objectives/{id}/files/{name}", response_class=Response)
def file(service: AppService, id: str, name: str) -> Response:
    """One of the outputs that `files` names, or report.html or report.docx."""
    return Response(
        service.file(id, name),
        media_type="image/png" if name.endswith(".png") else "application/octet-stream",
        headers={"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"},
    )


@router.post("/objectives/{id}/pause")
def pause(service: AppService, id: str) -> Result:
    return service.pause(id)


@router.post("/objectives/{id}/resume")
def resume(service: AppService, id: str, budget: bodies.BudgetOptions | None = None) -> Result:
    """The limits given are new totals."""
    return service.resume(id, cast(BudgetSpec, budget.model_dump() if budget else {}))


@router.post("/objectives/{id}/cancel")
def cancel(service: AppService, id: str) -> Result:
    return service.cancel(id)


@router.post("/objectives/{id}/steer")
def steer(service: AppService, id: str, body: bodies.Note) -> Result:
    return service.steer(id, body.note)


@router.post("/objectives/{id}/approve")
def approve(service: AppService, id: str, body: bodies.Approval | None = None) -> Result:
    return service.approve(id, **(body or bodies.Approval()).model_dump())


@router.post("/objectives/{id}/reject")
def reject(service: AppService, id: str, body: bodies.Rejection | None = None) -> Result:
    return service.reject(id, **(body or bodies.Rejection()).model_dump())


@router.post("/objectives/{id}/retry")
def retry(service: AppService, id: str, body: bodies.Retry) -> Result:
    """Try one of the failed steps that /api/queue lists again."""
    return service.retry(id, body.step)


@router.post("/objectives/{id}/ask", status_code=202)
def ask(service: AppService, id: str, body: bodies.Question) -> Result:
    """Queue a follow-up. It has an id of its own, and its `report` will be the reply."""
    return service.queue_question(id, TurnRequest(body.question, body.persona, body.revise))


@router.get("/objectives/{id}/conversation")
def conversation(service: AppService, id: str) -> list[Result]:
    return service.conversation(id)


@router.get("/indexes")
def indexes(service: AppService) -> list[Index]:
    return service.indexes()


@router.get("/queue")
def queue(service: AppService, offset: Annotated[int, Query(ge=0, le=10**9)] = 0) -> QueueOverview:
    """Queues, workers, Redis, the day's spending, and failed steps, by 50 objectives at a time."""
    return service.overview(offset)


router.include_router(schedules.router)
