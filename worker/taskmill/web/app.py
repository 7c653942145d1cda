"""Put the routes together, and turn errors into replies."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from taskmill._api.dashboard import DashboardService
from taskmill.web import api, metrics, pages
from taskmill.web.guard import Guard
from taskmill.web.rendering import refusal
from taskmill_config.errors import NotFound, TaskmillError, UsageError
from taskmill_config.settings import Settings


def create_app(settings: Settings, token: str) -> FastAPI:
    app = FastAPI(
        title="Taskmill",
        summary="An objective in, a cited deliverable out.",
        version=version("taskmill"),
        docs_url=None,  # its pages load scripts from a CDN
        redoc_url=None,
    )
    app.state.service = DashboardService(settings)
    app.include_router(api.router)
    app.include_router(metrics.router)
    app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
    app.add_middleware(Guard, token=token)

    def explain(request: Request, error: Exception) -> Response:
        status, message = _explained(error)
        return refusal(request, status, settings.redact(message))

    for kind in (TaskmillError, HTTPException, RequestValidationError, ValidationError):
        app.add_exception_handler(kind, explain)
    return app


def _explained(error: Exception) -> tuple[int, str]:
    match error:
        case NotFound():
            return 404, str(error)
        case UsageError():
            return 400, str(error)
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError() | ValidationError():
            problems = (f"{_field(found['loc'])}: {found['msg']}" for found in error.errors()[:5])
            return 400, f"{'; '.join(problems)[:1000]}. See /openapi.json."
        case _:
            return 503, str(error)


def _field(place: tuple[int | str, ...]) -> str:
    return ".".join(str(part) for part in place if part not in ("body", "query")) or "body"
