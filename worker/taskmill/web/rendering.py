"""This module fills the templates, which escape all that they are given."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from taskmill.exports.cells import for_reading
from taskmill.exports.citations import location, words
from taskmill.exports.markup import in_its_passage, report_html, text_html
from taskmill.service.views import Result
from taskmill.web import timeline, wording
from taskmill_config.durations import format_duration
from taskmill_planner.text.language import language_of, phrases_in
from taskmill_planner.text.strings import clean, visible


def page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    """Render a page. Its addresses are relative, so that a proxy may put it under any prefix."""

    def query(**changes: object) -> str:
        """Return this page's query string, with some changes. An empty value is left out."""
        merged = {**request.query_params, **changes}
        return "?" + urlencode({name: value for name, value in merged.items() if value})

    root = "../" * (request.scope["path"].count("/") - 1) or "./"
    html = _TEMPLATES.get_template(template).render(values, root=root, query=query)
    return HTMLResponse(clean(html), status)


def _file_url(result: Result, name: str, root: str) -> str:
    """Return a file's address. It names a version only if that isn't the latest."""
    is_earlier = result.version is not None and result.version < len(result.versions)
    query = f"?version={result.version}" if is_earlier else ""
    return f"{root}api/objectives/{result.id}/files/{quote(name)}{query}"


def _report_html(result: Result, root: str) -> Markup:
    def url_of(name: str) -> str | None:
        is_its_own = name in result.files
        return _file_url(result, name, root) if is_its_own else None

    return report_html(result, url_of, top_level=3)


def _age(moment: datetime) -> str:
    seconds = max(0, (datetime.now(UTC) - moment).total_seconds())
    unit = next(size for size in (86400, 3600, 60, 1) if seconds >= size or size == 1)
    return format_duration(seconds // unit * unit)


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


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
    "cell_text": for_reading,
    "dollars": _dollars,
    "duration": format_duration,
    "file_url": _file_url,
    "headline": timeline.headline,
    "in_its_passage": in_its_passage,
    "language": lambda text: language_of(text[:300]),
    "location": lambda citation: location(citation) or citation.location,
    "number": "{:,}".format,
    "quoted_words": lambda citation: words(citation, {}, phrases_in("en")),
    "report_html": _report_html,
    "text_html": text_html,
    "visible": visible,
}
_TEMPLATES.globals["wording"] = wording
