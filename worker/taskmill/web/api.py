"""This module has the routes of the HTTP API."""

from functools import partial
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from taskmill import State
from taskmill.objectives.follow_up import TurnRequest
from taskmill.service.queue_overview import QueueOverview
from taskmill.service.views import Call, Index, Result, Summary
from taskmill.web import bodies, documents, downloads, reviews, schedules
from taskmill.web.bodies import Submitted
from taskmill.web.dependencies import AppClient


class Error(BaseModel):
    error: str


router = APIRouter(
    prefix="/api",
    dependencies=[Depends(HTTPBearer(auto_error=False))],  # only describes what the guard checks
    responses={"default": {"model": Error, "description": "The cause and the mend"}},
    generate_unique_id_function=lambda route: route.name,
)

_Version = Annotated[int | None, Query(description="Of the report. By default, the latest.")]
_NEW = bodies.NewObjective.model_json_schema()
_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
_NEW_FORM = _NEW | {"properties": _NEW["properties"] | {"docs": _FILES, "reference": _FILES}}
_NEW_BODY = {"application/json": {"schema": _NEW}, "multipart/form-data": {"schema": _NEW_FORM}}


@router.get("/objectives")
def objectives(
    client: AppClient,
    state: State | None = None,
    q: Annotated[str, Query(max_length=200, description="Words of its text or id")] = "",
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> list[Summary]:
    """List the objectives, newest first."""
    return client.newest(state, q, offset, limit)


@router.post(
    "/objectives",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": _NEW_BODY}},
)
def submit(client: AppClient, submitted: Submitted) -> Result:
    """Queue an objective for the background workers."""
    new, uploads = submitted
    return client.status(client.submit(new.objective, **new.options(client.settings, uploads)))


@router.post("/objectives/{id}/rerun", status_code=201)
def rerun(client: AppClient, id: str, changes: bodies.Options | None = None) -> Result:
    """Queue an objective again. It uses its stored files, as no path is read for a request."""
    changes = changes or bodies.Options()
    return client.rerun(id, submit=True, **changes.options(client.settings))


@router.get("/objectives/{id}")
def status(client: AppClient, id: str) -> Result:
    """Return an objective as it stands. Its tables have their counts, but no rows."""
    return client.status(id)


@router.get("/objectives/{id}/result", response_model=Result)
def result(client: AppClient, id: str, version: _Version = None) -> Response:
    """Return an objective with every row of its tables."""
    return downloads.json_lines(client.result_as_json(id, version))


@router.delete("/objectives/{id}", status_code=204)
def delete(client: AppClient, id: str) -> None:
    client.delete(id)


@router.get("/objectives/{id}/trace", response_model=list[Call])
def trace(client: AppClient, id: str) -> Response:
    return downloads.json_lines(client.trace_as_json(id))


@router.get("/objectives/{id}/files/{name}", response_class=Response)
def file(client: AppClient, id: str, name: str, version: _Version = None) -> Response:
    """Return one of the outputs that `files` names, or report.html or report.docx."""
    media_type = "image/png" if name.endswith(".png") else "application/octet-stream"
    reply = downloads.written_by(partial(client.write_file, id, name, version=version), media_type)
    reply.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(name)}"
    return reply


@router.post("/objectives/{id}/pause")
def pause(client: AppClient, id: str) -> Result:
    return client.pause(id)


@router.post("/objectives/{id}/resume")
def resume(client: AppClient, id: str, budget: bodies.BudgetOptions | None = None) -> Result:
    """Hand a paused or partial objective to the workers. The limits given are new totals."""
    return client.resume(id, **(budget or bodies.BudgetOptions()).options())


@router.post("/objectives/{id}/cancel")
def cancel(client: AppClient, id: str) -> Result:
    return client.cancel(id)


@router.post("/objectives/{id}/steer")
def steer(client: AppClient, id: str, body: bodies.Note) -> Result:
    return client.steer(id, body.note)


@router.post("/objectives/{id}/approve")
def approve(client: AppClient, id: str, body: bodies.Approval | None = None) -> Result:
    return client.approve(id, **(body or bodies.Approval()).model_dump())


@router.post("/objectives/{id}/reject")
def reject(client: AppClient, id: str, body: bodies.Rejection | None = None) -> Result:
    return client.reject(id, **(body or bodies.Rejection()).model_dump())


@router.post("/objectives/{id}/answer")
def answer(client: AppClient, id: str, body: bodies.Answer) -> Result:
    """Answer the question that an objective waits with."""
    return client.answer(id, body.text)


@router.post("/objectives/{id}/retry")
def retry(client: AppClient, id: str, body: bodies.Retry) -> Result:
    """Try one of the failed steps that /api/queue lists again."""
    return client.retry(id, body.step)


@router.post("/objectives/{id}/ask", status_code=202)
def ask(client: AppClient, id: str, body: bodies.Question) -> Result:
    """Queue a follow-up. It has an id of its own, and its `report` will be the reply."""
    said = TurnRequest(body.question, body.persona, body.revise, body.rewrite)
    return client.queue_question(id, said)


@router.get("/objectives/{id}/conversation")
def conversation(client: AppClient, id: str) -> list[Result]:
    return client.conversation(id)


@router.get("/indexes")
def indexes(client: AppClient) -> list[Index]:
    return client.indexes()


@router.get("/queue")
def queue(client: AppClient, offset: Annotated[int, Query(ge=0, le=10**9)] = 0) -> QueueOverview:
    """Return the queues, workers, Redis, the day's spending, and 50 objectives' failed steps."""
    return client.overview(offset)


for module in (reviews, documents, schedules):
    router.include_router(module.router)
