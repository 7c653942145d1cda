"""This module serves an objective's page, and the parts that are fetched when they are opened."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from taskmill.service.call_text import parts_of
from taskmill.service.table_selection import AnyState, Selection
from taskmill.service.views import Task
from taskmill.web import graph
from taskmill.web.dependencies import AppClient
from taskmill.web.pages.paging import PAGE_SIZE, Offset, page_of
from taskmill.web.rendering import page
from taskmill.web.rounds import in_rounds
from taskmill.web.timeline import explained

_JOURNAL_ENTRIES = 150
_MOST_TASKS_DRAWN = 12
_URGENT = ("failed", "interrupted", "running", "waiting")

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
    version: Offset = 0,
) -> Response:
    result = client.status_at(id, version or None)
    turns = client.conversation(result.id)
    details = client.details(result.id)
    is_linked = any(task.depends_on or task.parent for task in result.tasks)
    is_drawn = is_linked and len(result.tasks) <= _MOST_TASKS_DRAWN
    is_unattended = any(client.is_unattended(shown.id) for shown in (result, *turns[-1:]))
    shown = next((found for found in result.tables if found.task == table), result.table)
    grid = client.reviews.table(result.id, shown.task, selection) if shown else None
    return page(
        request,
        "objective.html",
        o=result,
        table=shown,
        details=details,
        selection=selection,
        grid=grid,
        rows=page_of(grid.lines if grid else [], rows),
        tasks=page_of(in_rounds(result.tasks, details.rounds), tasks),
        urgent=_urgent(result.tasks),
        graph=graph.lay_out(result.tasks) if is_drawn else None,
        node=(graph.WIDTH, graph.HEIGHT),
        turns=turns,
        timeline=client.timeline(result.id, before, _JOURNAL_ENTRIES),
        before=before,
        missing_worker=client.missing_worker() if is_unattended else None,
    )


@router.get("/call")
def call(request: Request, client: AppClient, id: str, at: Offset) -> Response:
    if found := client.timeline(id, at + 1, 1).calls.get(at):
        return page(request, "opened/call.html", words=explained(found), parts=parts_of(found))
    raise HTTPException(404, "The journal has no such call.")


@router.get("/task")
def task(request: Request, client: AppClient, id: str, name: _Words) -> Response:
    for found in client.status(id).tasks:
        if found.id == name:
            return page(request, "opened/task.html", task=found)
    raise HTTPException(404, "That task is no longer planned.")


def _urgent(tasks: list[Task]) -> list[Task]:
    """Return the tasks to show above the rounds, when those take more than one page."""
    found = [task for state in _URGENT for task in tasks if task.state == state]
    return found[:PAGE_SIZE] if len(tasks) > PAGE_SIZE else []
