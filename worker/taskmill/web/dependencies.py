"""This module gives each route the application's client."""

from typing import Annotated

from fastapi import Depends, Request

from taskmill.service.dashboard import DashboardClient


async def _client(request: Request) -> DashboardClient:
    client: DashboardClient = request.app.state.client
    return client


AppClient = Annotated[DashboardClient, Depends(_client)]
