"""This module builds the application from its routes, its guard and its error handlers."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

from taskmill.service.dashboard import DashboardClient
from taskmill.web import api, metrics, pages, refusals
from taskmill.web.guard import Guard
from taskmill_config.settings import Settings


def create_app(settings: Settings, token: str) -> FastAPI:
    app = FastAPI(
        title="Taskmill",
        summary="An objective in, a cited deliverable out.",
        version=version("taskmill"),
        docs_url=None,  # its pages load scripts from a CDN
        redoc_url=None,
    )
    app.state.client = DashboardClient(settings)
    app.include_router(api.router)
    app.include_router(metrics.router)
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
    app.add_middleware(Guard, token=token)

    def explain(request: Request, error: Exception) -> Response:
        return refusals.reply(request, refusals.refusal_of(error, settings))

    for kind in refusals.EXPLAINED:
        app.add_exception_handler(kind, explain)
    return app
