"""A report as HTML. Raw HTML stays text, and only the objective's own pictures are loaded."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

from taskmill._api.views import Result, phrases_of
from taskmill_planner.types import Citation

_BRACKETED = re.compile(r"\[([^\[\]\n]{1,30})\](?!\((?:https?://|mailto:))")
_SAFE_LINK = re.compile(r"(?:https?://|mailto:)", re.IGNORECASE)


def report_html(result: Result) -> Markup:
    return Markup(_PARSER.render(result.report or "", {"result": result}))


def in_its_passage(citation: Citation) -> Markup:
    before, found, after = citation.passage.partition(citation.quote)
    parts = (before, found, after) if found else ("", citation.quote, "")
    return Markup("{}<mark>{}</mark>{}").format(*parts)


def _marker(state: StateInline, silent: bool) -> bool:
    """A citation's number, or the mark of an unverified claim."""
    result: Result = state.env["result"]
    if not (match := _BRACKETED.match(state.src, state.pos, state.posMax)):
        return False
    if match[1] == phrases_of(result).unverified:
        html = Markup('<mark class="unverified">{}</mark>').format(match[1])
    elif match[1] in {str(citation.n) for citation in result.citations}:
        form = '<button class="cite" popovertarget="c-{0}-{1}" aria-label="Source {1}">{1}</button>'
        html = Markup(form).format(result.id, match[1])
    else:
        return False
    if not silent:
        state.push("html_inline", "", 0).content = str(html)
    state.pos = match.end()
    return True


def _file_url(result: Result, reference: str) -> str | None:
    name = unquote(reference)
    return f"/api/objectives/{result.id}/files/{quote(name)}" if name in result.files else None


class _Renderer(RendererHTML):
    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        source, label = str(tokens[idx].attrGet("src")), tokens[idx].content
        if source.endswith(".png") and (url := _file_url(env["result"], source)):
            return str(Markup('<img src="{}" alt="{}">').format(url, label))
        return str(Markup('<span class="muted">[{}: {}]</span>').format(label or "image", source))

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        target = str(tokens[idx].attrGet("href"))
        url = target if _SAFE_LINK.match(target) else _file_url(env["result"], target)
        form = '<a href="{0}" title="{0}" rel="noopener noreferrer nofollow">' if url else "<a>"
        return str(Markup(form).format(url))

    def heading_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """The page has its own two levels above a report's."""
        tokens[idx].tag = tokens[idx + 2].tag = "h3" if tokens[idx].tag <= "h2" else "h4"
        return f"<{tokens[idx].tag}>"

    def th_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """Alignment as a class, as the content security policy allows no style attribute."""
        side = str(tokens[idx].attrGet("style") or "").partition(":")[2]
        return f'<{tokens[idx].tag} class="{side}">'

    td_open = th_open


_PARSER = MarkdownIt("js-default", {"html": False, "breaks": True}, renderer_cls=_Renderer)
_PARSER.disable("reference")  # or a line such as "[1]: …" would vanish
_PARSER.inline.ruler.before("link", "marker", _marker)
