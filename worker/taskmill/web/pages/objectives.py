"""This module serves the list of objectives, and the form for a new one."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response

from taskmill import State
from taskmill.objectives.checks import checked_text
from taskmill.objectives.inputs import MOST_FILES
from taskmill.objectives.submission import Submission
from taskmill.service.enqueue import enqueue
from taskmill.web import bodies
from taskmill.web.dependencies import AppClient
from taskmill.web.pages.paging import PAGE_SIZE, Offset, Page
from taskmill.web.rendering import page
from taskmill.web.uploads import largest_upload

router = APIRouter()


@router.get("/")
def objectives(
    request: Request,
    client: AppClient,
    state: State | Literal[""] = "",
    q: Annotated[str, Query(max_length=200)] = "",
    offset: Offset = 0,
) -> Response:
    found = client.page(state or None, q, offset, PAGE_SIZE)
    total = found.counts[state] if state else sum(found.counts.values())
    return page(
        request,
        "objectives.html",
        objectives=Page(found.objectives, offset, total),
        waiting_turns=found.waiting_turns,
        state=state,
        q=q,
        counts=found.counts,
        missing_worker=client.missing_worker(),
        indexes=client.indexes(),
        settings=client.settings,
        largest_mb=largest_upload() // 10**9 * 1000 or largest_upload() // 10**6,
        most_uploads=MOST_FILES,
    )


@router.post("/objectives", status_code=201)
def submit(
    client: AppClient, form: Annotated[bodies.Form, Depends(bodies.read_form)]
) -> dict[str, str]:
    """Queue the form's objective.

    Unlike the API, this first tries to read the files, as the user can still choose others.
    """
    skips_unreadable = form.fields.pop("skip_unreadable", None)
    new = bodies.NewObjective.model_validate(form.fields)
    text = checked_text(new.objective)
    submission = Submission(client.settings, new.options(client.settings, form.uploads))
    submission.require_readable(every_one=not skips_unreadable)
    return {"id": enqueue(client.database, submission, text)}
