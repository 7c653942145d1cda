"""This module has the API's routes for the stored files that citations quote."""

from pathlib import PurePosixPath
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from taskmill.web.dependencies import AppClient

router = APIRouter(prefix="/documents/{document}")


class Pages(BaseModel):
    pages: int


@router.get("", response_class=Response)
def document(
    client: AppClient,
    document: str,
    name: Annotated[str, Query(max_length=2000, description="To save it under")] = "",
) -> Response:
    """Return the file that a citation's `document` names, as it was given."""
    suffix = PurePosixPath(document).suffix
    saved = PurePosixPath(name).name or "document"
    saved += "" if saved.lower().endswith(suffix) else suffix
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(saved)}"}
    return Response(client.document(document), 200, headers, "application/octet-stream")


@router.get("/pages")
def pages(client: AppClient, document: str) -> Pages:
    """Count the pages of a PDF or a picture file."""
    return Pages(pages=client.page_count(document))


@router.get("/pages/{page}", response_class=Response)
def page(client: AppClient, document: str, page: int) -> Response:
    """Return a page as JPEG. A citation's `boxes` are fractions of it."""
    return Response(client.document(document, page=page), media_type="image/jpeg")
