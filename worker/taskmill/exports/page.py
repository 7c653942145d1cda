"""This module exports a deliverable as one HTML page that needs no file, script or network."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from taskmill.exports.markdown import cited_in, origin, phrases_of
from taskmill.exports.markup import in_its_passage, report_html
from taskmill_planner.text.strings import visible

if TYPE_CHECKING:
    from taskmill.service.views import Result


def as_page(result: Result, pictures: Mapping[str, bytes]) -> bytes:
    def embedded(name: str) -> str | None:
        data = pictures.get(name)
        return f"data:image/png;base64,{base64.b64encode(data).decode()}" if data else None

    html = _template().render(
        result=result,
        body=report_html(result, embedded, top_level=1),
        citations=cited_in(result, None),
        phrases=phrases_of(result),
        origin=origin,
        in_its_passage=in_its_passage,
    )
    return visible(html).encode()


@cache
def _template() -> Template:
    loader = PackageLoader(__package__, ".")
    options = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return options.get_template("page.html")
