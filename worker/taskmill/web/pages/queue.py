"""This module serves the page of queues, workers and failed steps."""

from fastapi import APIRouter, Request, Response

from taskmill.service.queue_overview import FAILING_A_PAGE, MOST_FAILURES
from taskmill.web.dependencies import AppClient
from taskmill.web.pages.paging import Offset, Page
from taskmill.web.rendering import page

router = APIRouter()


@router.get("/queue")
def queue(request: Request, client: AppClient, offset: Offset = 0) -> Response:
    overview = client.overview(offset)
    return page(
        request,
        "queue.html",
        **dict(overview),
        failing=Page(overview.failed, offset, overview.failing_objectives, FAILING_A_PAGE),
        most_failures=MOST_FAILURES,
        missing_worker=client.missing_worker(),
    )
