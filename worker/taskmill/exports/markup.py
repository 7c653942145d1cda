"""This module parses a report's Markdown into tokens and renders it as HTML.

Raw HTML stays text, and only the objective's own pictures are loaded.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any
from unicodedata import east_asian_width
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup

from taskmill.exports.markdown import phrases_of

if TYPE_CHECKING:
    from taskmill.service.views import Citation, Result

_BRACKETED = re.compile(r"\[([^\[\]\n]{1,30})\](?!\((?:https?://|mailto:))")
_SAFE_LINK = re.compile(r"(?:https?://|mailto:)", re.IGNORECASE)


def parsed(result: Result) -> list[Token]:
    """Return the report's Markdown tokens, with the extra types "citation" and "unverified"."""
    return _PARSER.parse(result.report or "", {"result": result})


def report_html(result: Result, url_of: Callable[[str], str | None], top_level: int) -> Markup:
    """Return the report as HTML, with its highest headings at `top_level`.

    `url_of` returns the URL of one of the objective's files, or None for any other name.
    """
    known = {"result": result, "url_of": url_of, "top_level": top_level}
    return Markup(_PARSER.renderer.render(parsed(result), _PARSER.options, known))


def text_html(markdown: str, *, inline: bool = False) -> Markup:
    """Return the HTML of a task's result or a claim, which has no citations or files of its own."""
    known = {"result": None, "url_of": lambda name: None, "top_level": 4}
    return Markup((_PARSER.renderInline if inline else _PARSER.render)(markdown, known))


def in_its_passage(citation: Citation) -> Markup:
    before, found, after = citation.passage.partition(citation.quote)
    parts = (before, found, after) if found else ("", citation.quote, "")
    return Markup("{}<mark>{}</mark>{}").format(*parts)


def _marker(state: StateInline, silent: bool) -> bool:
    """Parse a citation's number or the mark of an unverified claim, if one starts here."""
    result: Result | None = state.env["result"]
    if result is None or not (match := _BRACKETED.match(state.src, state.pos, state.posMax)):
        return False
    if match[1] == phrases_of(result).unverified:
        kind = "unverified"
    elif match[1] in {str(citation.n) for citation in result.citations}:
        kind = "citation"
    else:
        return False
    if not silent:
        state.push(kind, "", 0).content = match[1]
    state.pos = match.end()
    return True


def _times(state: StateInline, silent: bool) -> bool:
    """Keep a star between digits as text, so that 2*3*4 isn't read as emphasis."""
    if not re.fullmatch(r"\d\*\d", state.src[max(0, state.pos - 1) : state.pos + 2]):
        return False
    if not silent:
        state.pending += "*"
    state.pos += 1
    return True


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Parse emphasis, and also accept stars that touch East Asian text.

    Markdown wants a space outside **「this」**, which Japanese and Chinese don't write.
    """
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    if state.src[start] == "*" and (_is_east_asian(before) or _is_east_asian(after)):
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True


def _is_east_asian(character: str) -> bool:
    return east_asian_width(character) in ("W", "F", "H")


class _Renderer(RendererHTML):
    def citation(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        form = '<button class="cite" popovertarget="c-{0}-{1}" aria-label="Source {1}">{1}</button>'
        return str(Markup(form).format(env["result"].id, tokens[idx].content))

    def unverified(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return str(Markup('<mark class="unverified">{}</mark>').format(tokens[idx].content))

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        source, label = str(tokens[idx].attrGet("src")), tokens[idx].content
        if source.endswith(".png") and (url := env["url_of"](unquote(source))):
            return str(Markup('<img src="{}" alt="{}">').format(url, label))
        return str(Markup('<span class="muted">[{}: {}]</span>').format(label or "image", source))

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        target = str(tokens[idx].attrGet("href"))
        url = target if _SAFE_LINK.match(target) else env["url_of"](unquote(target))
        form = '<a href="{0}" title="{0}" rel="noopener noreferrer nofollow">' if url else "<a>"
        return str(Markup(form).format(url))

    def heading_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """Open a heading.

        Within a page that has headings of its own, a report uses only two levels.
        """
        if (top := env["top_level"]) > 1:
            level = top if tokens[idx].tag <= "h2" else top + 1
            tokens[idx].tag = tokens[idx + 2].tag = f"h{level}"
        return f"<{tokens[idx].tag}>"

    def th_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """Open a table cell, with its alignment as a class.

        The content security policy allows no style attribute.
        """
        side = str(tokens[idx].attrGet("style") or "").partition(":")[2]
        return f'<{tokens[idx].tag} class="{side}">'

    td_open = th_open


_PARSER = MarkdownIt("js-default", {"html": False, "breaks": True}, renderer_cls=_Renderer)
_PARSER.disable("reference")  # or a line such as "[1]: …" would vanish
_PARSER.inline.ruler.before("link", "marker", _marker)
_PARSER.inline.ruler.before("emphasis", "times", _times)
_PARSER.inline.ruler.at("emphasis", _emphasis)
