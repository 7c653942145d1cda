"""Fill the templates, which escape all that they are given."""

import json
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from taskmill._api.exports.markup import in_its_passage, report_html
from taskmill._api.views import Result
from taskmill_config.durations import format_duration
from taskmill_planner.text.language import language_of
from taskmill_planner.text.strings import clean


def page(template: str, status: int = 200, **values: Any) -> Response:
    return HTMLResponse(clean(_TEMPLATES.get_template(template).render(values)), status)


def refusal(request: Request, status: int, message: str) -> Response:
    """As a page for a browser that opens one, and otherwise as JSON."""
    if "text/html" in request.headers.get("accept", ""):
        response = page("refusal.html", status, code=status, message=message)
    else:
        response = JSONResponse({"error": clean(message)}, status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _report_html(result: Result) -> Markup:
    def url_of(name: str) -> str | None:
        return f"/api/objectives/{result.id}/files/{quote(name)}" if name in result.files else None

    return report_html(result, url_of, top_level=3)


def _age(moment: datetime) -> str:
    seconds = max(0, (datetime.now(UTC) - moment).total_seconds())
    unit = next(size for size in (86400, 3600, 60, 1) if seconds >= size or size == 1)
    return format_duration(seconds // unit * unit)


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)


_TEMPLATES = Environment(
    loader=PackageLoader("taskmill.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "age": _age,
    "as_text": _as_text,
    "dollars": _dollars,
    "duration": format_duration,
    "in_its_passage": in_its_passage,
    "language": lambda text: language_of(text[:300]),
    "number": "{:,}".format,
    "report_html": _report_html,
}
