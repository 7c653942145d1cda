"""The pages. Each is rendered whole; the browser fetches it again and patches in what changed."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response

from taskmill import State
from taskmill._api.calls import parts_of
from taskmill.web import graph
from taskmill.web.bodies import MOST_UPLOADS
from taskmill.web.dependencies import AppService
from taskmill.web.guard import LARGEST_UPLOAD_MB
from taskmill.web.rendering import page

_PAGE_SIZE = 25
_JOURNAL_ENTRIES = 150

router = APIRouter()
_Position = Annotated[int, Query(ge=0, le=10**7)]


@router.get("/")
def objectives(
    service: AppService,
    state: State | Literal[""] = "",
    q: Annotated[str, Query(max_length=200)] = "",
    offset: _Position = 0,
) -> Response:
    found = service.page(state or None, q, offset, _PAGE_SIZE + 1)
    return page(
        "objectives.html",
        objectives=found[:_PAGE_SIZE],
        more=len(found) > _PAGE_SIZE,
        size=_PAGE_SIZE,
        offset=offset,
        state=state,
        q=q,
        counts=service.counts(),
        unattended=not service.workers(),
        indexes=service.indexes(),
        models=service.settings.dashboard_models,
        defaults=service.settings,
        largest_mb=LARGEST_UPLOAD_MB,
        most_uploads=MOST_UPLOADS,
    )


@router.get("/objectives/{id}")
def objective(service: AppService, id: str, before: _Position = 0) -> Response:
    result = service.status(id)
    turns = service.conversation(result.id)
    return page(
        "objective.html",
        o=result,
        graph=graph.lay_out(result),
        node=(graph.WIDTH, graph.HEIGHT),
        turns=turns,
        timeline=service.timeline(result.id, before, _JOURNAL_ENTRIES),
        before=before,
        unattended=any(service.is_unattended(shown.id) for shown in (result, *turns[-1:])),
    )


@router.get("/objectives/{id}/call")
def call(service: AppService, id: str, at: _Position) -> Response:
    """Prompts are long, so each is fetched only when its line of the timeline is opened."""
    if found := service.timeline(id, at + 1, 1).calls.get(at):
        return page("call.html", parts=parts_of(found))
    raise HTTPException(404, "The journal has no such call.")


@router.get("/queue")
def queue(service: AppService) -> Response:
    overview = service.overview()
    return page("queue.html", **dict(overview), unattended=not service.workers())
