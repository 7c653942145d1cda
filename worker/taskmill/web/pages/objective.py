"""This module serves an objective's page, and the parts that are fetched when they are opened."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from taskmill.service.call_text import parts_of
from taskmill.service.table_selection import AnyState, Selection
from taskmill.service.views import Task
from taskmill.web import graph
from taskmill.web.dependencies import AppClient
from taskmill.web.pages.paging import Offset, page_of
from taskmill.web.rendering import page

_JOURNAL_ENTRIES = 150
_MOST_TASKS_DRAWN = 12
_TASK_ORDER = ("failed", "interrupted", "running", "waiting", "pending", "done")

router = APIRouter(prefix="/objectives/{id}")
_Words = Annotated[str, Query(max_length=200)]


def _selection(
    column: _Words = "",
    value: _Words = "",
    state: AnyState | Literal[""] = "",
    sort: _Words = "",
    descending: bool = False,
) -> Selection:
    return Selection(column, value, state, sort, descending)


@router.get("")
def objective(
    request: Request,
    client: AppClient,
    id: str,
    selection: Annotated[Selection, Depends(_selection)],
    table: _Words = "",
    rows: Offset = 0,
    tasks: Offset = 0,
    before: Offset = 0,
) -> Response:
    result = client.status(id)
    turns = client.conversation(result.id)
    is_drawn = len(result.tasks) <= _MOST_TASKS_DRAWN
    listed = [t for t in result.tasks if not (is_drawn and t.state in ("pending", "done"))]
    is_unattended = any(client.is_unattended(shown.id) for shown in (result, *turns[-1:]))
    shown = next((found for found in result.tables if found.task == table), result.table)
    grid = client.reviews.table(result.id, shown.task, selection) if shown else None
    return page(
        request,
        "objective.html",
        o=result,
        table=shown,
        details=client.details(result.id),
        selection=selection,
        grid=grid,
        rows=page_of(grid.lines if grid else [], rows),
        tasks=page_of(sorted(listed, key=_urgency), tasks),
        graph=graph.lay_out(result.tasks) if is_drawn and result.tasks else None,
        node=(graph.WIDTH, graph.HEIGHT),
        turns=turns,
        timeline=client.timeline(result.id, before, _JOURNAL_ENTRIES),
        before=before,
        missing_worker=client.missing_worker() if is_unattended else None,
    )


@router.get("/call")
def call(request: Request, client: AppClient, id: str, at: Offset) -> Response:
    if found := client.timeline(id, at + 1, 1).calls.get(at):
        return page(request, "opened/call.html", parts=parts_of(found))
    raise HTTPException(404, "The journal has no such call.")


@router.get("/task")
def task(request: Request, client: AppClient, id: str, name: _Words) -> Response:
    for found in client.status(id).tasks:
        if found.id == name:
            return page(request, "opened/task.html", task=found)
    raise HTTPException(404, "That task is no longer planned.")


def _urgency(task: Task) -> int:
    return _TASK_ORDER.index(task.state)
