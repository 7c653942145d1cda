"""How a route gets the app's view of the store."""

from typing import Annotated

from fastapi import Depends, Request

from taskmill._api.oversight import Oversight


async def _oversight(request: Request) -> Oversight:
    oversight: Oversight = request.app.state.oversight
    return oversight


Overseen = Annotated[Oversight, Depends(_oversight)]
