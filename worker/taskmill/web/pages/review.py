"""This module serves the pages on which a person checks cells: one cell, the queue, an audit."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from taskmill.service.review_pages import QueueStop
from taskmill.web.dependencies import AppClient
from taskmill.web.rendering import page

router = APIRouter(prefix="/objectives/{id}")
_Name = Annotated[str, Query(max_length=200)]


@router.get("/cell")
def cell(request: Request, client: AppClient, id: str, row: _Name, column: _Name) -> Response:
    item = client.review_item(id, row, column)
    return page(request, "opened/cell.html", id=id, item=item)


@router.get("/review")
def review(
    request: Request,
    client: AppClient,
    id: str,
    table: _Name = "",
    at: Annotated[str, Query(pattern=r"^[0-9]{1,20}-[0-9]{1,3}$")] = "0-0",
) -> Response:
    row, column = map(int, at.split("-"))
    stop = client.reviews.in_the_queue(id, table, (row, column))
    return _shown(request, client, id, table, stop, "Review")


@router.get("/audit")
def audit(request: Request, client: AppClient, id: str, table: _Name = "") -> Response:
    return _shown(request, client, id, table, client.reviews.in_the_audit(id, table), "Audit")


def _shown(
    request: Request, client: AppClient, id: str, name: str, stop: QueueStop, kind: str
) -> Response:
    result = client.status(id)
    result = client.status(result.about) if result.about else result
    table = next((t for t in result.tables if name in (t.task, t.name)), result.table)
    return page(request, "review.html", o=result, table=table, stop=stop, kind=kind)
