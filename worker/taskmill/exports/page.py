"""This module exports a deliverable as one HTML page that needs no file, script or network."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from functools import cache, partial
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from taskmill.exports import citations
from taskmill.exports.markup import in_its_passage, report_html, text_html
from taskmill.exports.memo import Memo
from taskmill_planner.deliverable import Verdict
from taskmill_planner.text.strings import visible

if TYPE_CHECKING:
    from taskmill.service.views import Citation

_AROUND_A_QUOTE = 160  # characters, so that the quote is in view on a phone


def as_page(memo: Memo, pictures: Mapping[str, bytes]) -> bytes:
    def embedded(name: str) -> str | None:
        data = pictures.get(name)
        return f"data:image/png;base64,{base64.b64encode(data).decode()}" if data else None

    names = memo.text.short_names
    html = _template().render(
        memo=memo,
        result=memo.text,
        body=report_html(memo.text, embedded, top_level=2),
        checks=report_html(memo.checks, embedded, top_level=2),
        phrases=memo.phrases,
        verdicts=dict(zip(Verdict, memo.phrases.verdicts, strict=True)),
        origin=partial(citations.origin, names=names, phrases=memo.phrases),
        quoted=partial(citations.quoted, names=names, phrases=memo.phrases),
        in_context=partial(_in_context, memo),
        text_html=text_html,
    )
    return visible(html).encode()


def _in_context(memo: Memo, citation: Citation) -> Markup:
    """Return the marked quote between the words around it. A row stands alone."""
    if not citations.is_verbatim(citation):
        said = citations.words(citation, memo.text.short_names, memo.phrases)
        return Markup("<mark>{}</mark>").format(said)
    before, found, after = citation.passage.partition(citation.quote)
    if len(before) > _AROUND_A_QUOTE:
        before = f"… {before[-_AROUND_A_QUOTE:].split(' ', 1)[-1]}"
    if len(after) > _AROUND_A_QUOTE:
        after = f"{after[:_AROUND_A_QUOTE].rsplit(' ', 1)[0]} …"
    return in_its_passage(citation.model_copy(update={"passage": before + found + after}))


@cache
def _template() -> Template:
    loader = PackageLoader(__package__, ".")
    options = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return options.get_template("page.html")
