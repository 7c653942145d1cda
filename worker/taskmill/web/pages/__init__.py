"""This package has the dashboard's pages.

Each is rendered whole. The browser fetches it again, and patches in what changed.
"""

from fastapi import APIRouter

from taskmill.web.pages import objective, objectives, queue, review, schedules

router = APIRouter(include_in_schema=False)
for module in (objectives, objective, review, schedules, queue):
    router.include_router(module.router)
