"""This module has the API's routes for confirming, correcting and auditing cells."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from taskmill.service.views import ReviewItem
from taskmill.web.dependencies import AppClient

router = APIRouter(prefix="/objectives/{id}")


class _OfATable(BaseModel):
    model_config = ConfigDict(extra="forbid")

    table: str | None = Field(default=None, description="Its name; by default, the main table")


class ReviewedCell(_OfATable):
    row: str = Field(description="A row's task or source")
    column: str | None = Field(default=None, description="Leave it out for a document of records")
    version: int | None = Field(
        default=None, description="That of the item you saw, so that you overrule nobody unseen"
    )


class Confirmation(ReviewedCell):
    note: str = ""


class Correction(Confirmation):
    column: str
    value: bool | int | float | str | list[str] | None = Field(description="null if not stated")
    unit: str | None = Field(default=None, description="Leave it out to keep a number's unit")


class Sample(_OfATable):
    sample: int | None = Field(default=None, description="How many cells; by default, 10 a column")


@router.post("/confirm")
def confirm(client: AppClient, id: str, body: Confirmation) -> ReviewItem:
    """Say that a cell is right as it stands, or accept a document's records."""
    return client.confirm(id, **body.model_dump())


@router.post("/correct")
def correct(client: AppClient, id: str, body: Correction) -> ReviewItem:
    """Set a cell. The model's value is kept as `was`."""
    return client.correct(id, **body.model_dump())


@router.post("/undo")
def undo(client: AppClient, id: str, body: ReviewedCell) -> ReviewItem:
    """Take back the latest confirmation or correction of a cell."""
    return client.undo(id, **body.model_dump())


@router.get("/review")
def review(
    client: AppClient,
    id: str,
    table: Annotated[str | None, Query(max_length=200)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[ReviewItem]:
    """List unverified cells, cells whose review is outdated, and documents that don't add up."""
    return client.review(id, table=table, limit=limit)


@router.post("/audit")
def audit(client: AppClient, id: str, body: Sample | None = None) -> list[ReviewItem]:
    """Draw random cells. Confirm or correct them in order, to give the table its `accuracy`."""
    return client.audit(id, **(body or Sample()).model_dump())
