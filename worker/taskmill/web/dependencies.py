"""How a route gets the app's service."""

from typing import Annotated

from fastapi import Depends, Request

from taskmill.service.dashboard import DashboardService


async def _service(request: Request) -> DashboardService:
    service: DashboardService = request.app.state.service
    return service


AppService = Annotated[DashboardService, Depends(_service)]
