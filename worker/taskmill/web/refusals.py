"""This module turns an error into a reply: JSON for a program, or a page's words for a person."""

from typing import NamedTuple

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from taskmill.objectives.spec import public_name
from taskmill.service.dashboard import Unreachable
from taskmill.web.rendering import page
from taskmill.web.wording import LABELS, label_of
from taskmill_config.errors import NotFound, TaskmillError, UsageError
from taskmill_config.settings import Settings
from taskmill_config.urls import without_credentials
from taskmill_planner.text.strings import clean

EXPLAINED = (TaskmillError, HTTPException, RequestValidationError, ValidationError)
_HEADINGS = {401: "Sign in", 404: "Not found"}


class Refusal(NamedTuple):
    status: int
    message: str
    for_people: str = ""  # the message for a page, if that differs
    field: str | None = None
    heading: str = ""
    leads_to: str = ""  # the page to open after signing in


def refusal_of(error: Exception, settings: Settings) -> Refusal:
    message = settings.redact(str(error))
    for_people = (
        settings.redact(error.for_a_form(label_of)) if isinstance(error, TaskmillError) else ""
    )
    match error:
        case NotFound():
            return Refusal(404, message, for_people)
        case UsageError():
            return Refusal(400, message, for_people, error.option and public_name(error.option))
        case HTTPException():
            return Refusal(error.status_code, error.detail)
        case RequestValidationError() | ValidationError():
            found = [(_field(e["loc"]), e["msg"]) for e in error.errors()[:5]]
            said = "; ".join(f"{field}: {problem}" for field, problem in found)
            field, problem = found[0]
            field = field.partition(".")[0]
            for_people = f"“{LABELS.get(field, field)}”: {problem.partition(', unable')[0]}."
            return Refusal(400, f"{said[:1000]}. See /openapi.json.", for_people, field)
        case Unreachable():
            return Refusal(503, message, _outage(settings), heading="Redis is away")
        case _:
            return Refusal(503, message, for_people)


def reply(request: Request, refusal: Refusal) -> Response:
    words = clean(refusal.for_people or refusal.message)
    response: Response
    if "text/html" in request.headers.get("accept", ""):
        heading = refusal.heading or _HEADINGS.get(refusal.status, "That didn't work")
        shown = refusal._replace(message=words, heading=heading)
        response = page(request, "refusal.html", refusal.status, refusal=shown)
    elif "taskmill-page" in request.headers:
        response = JSONResponse({"error": words, "field": refusal.field}, refusal.status)
    else:
        response = JSONResponse({"error": clean(refusal.message)}, refusal.status)
    if refusal.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _outage(settings: Settings) -> str:
    if settings.redis_url:
        address = without_credentials(settings.redis_url.get_secret_value())
        return f"Can't reach Redis at {address}, where the work is kept."
    return "Taskmill's own Redis has been stopped. It starts again with a worker."


def _field(place: tuple[int | str, ...]) -> str:
    return ".".join(str(part) for part in place if part not in ("body", "query")) or "body"
