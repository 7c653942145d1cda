"""This module exports Markdown, in which nothing that a source or model wrote is live markup."""

import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING
from urllib.parse import unquote

from taskmill.exports.citations import is_verbatim, origin, shortened, words
from taskmill.store.outputs import SOURCES_FILE
from taskmill_planner.evidence.markers import CODE
from taskmill_planner.text.language import Phrases, language_of, phrases_in
from taskmill_planner.text.strings import escaped, one_line, shorten, visible

if TYPE_CHECKING:
    from taskmill.service.views import Citation, Result

_LIVE = re.compile(
    rf"{CODE.pattern}|\\.|(?P<picture>!)(?=\[)|\]\((?P<target>[^)\n]*)"
    r"|(?P<sign><(?!https?:)(?=\S)|(?<=\d)\*(?=\d)|(?<=\]):(?=\s*\S+\s*$))",
    re.MULTILINE,
)
_TARGET = re.compile(r"!\[[^\]\n]*\]\(([^)\n]*)")
_PAGE = re.compile(r"(?:page|slide) \d+")
_SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_QUOTES_BESIDE_ANY_REPORT = 1500  # characters


def phrases_of(result: "Result") -> Phrases:
    """Return the fixed phrases in the result's language.

    Detecting the language is slow, and is needed only for what an early release stored.
    """
    return phrases_in(result.language or language_of(result.objective))


def with_sources(result: "Result", text: str, file: str | None = None) -> str:
    """Return the text as Markdown, followed by its list of sources.

    Long quotes would bury the text, so they are left to a file of their own.
    """
    phrases, cited = phrases_of(result), cited_in(result, file)
    if file or SOURCES_FILE not in result.files:
        lines = _listed(result, cited, text)
    else:
        lines = _by_file(result, cited, phrases)
    listed = f"\n\n## {phrases.sources}\n\n" + "\n".join(lines) if cited else ""
    return visible(f"{without_live_markup(text, result.files)}{listed}\n")


def all_quotes(result: "Result") -> str:
    phrases = phrases_of(result)
    lines = _listed(result, result.citations)
    return visible("\n".join([f"# {phrases.sources}", "", *lines, ""]))


def would_bury(report: str, citations: Sequence["Citation"]) -> bool:
    size = sum(len(citation.quote) for citation in citations if not _is_quoted_in(report, citation))
    return size > max(_QUOTES_BESIDE_ANY_REPORT, len(report) // 2)


def cited_in(result: "Result", file: str | None) -> list["Citation"]:
    """Return the citations of the report, or of one written file. They share one numbering."""
    here = {n for claim in result.claims if claim.file == file for n in claim.citations}
    elsewhere = {n for claim in result.claims for n in claim.citations} - here
    rows = [row for table in result.tables for row in table.rows]
    elsewhere |= {n for row in rows for cell in row.cells.values() for n in cell.citations}
    return [c for c in result.citations if (c.n in here if file else c.n not in elsewhere)]


def without_live_markup(text: str, files: Collection[str]) -> str:
    """Return the text with HTML escaped, and links too unless to the web or one of `files`.

    A picture stays only if it is one of `files`.
    """

    def defused(found: re.Match[str]) -> str:
        if found["picture"]:
            target = _TARGET.match(text, found.start())
            return "!" if target and unquote(target[1]) in files else "\\!"
        if (link := found["target"]) is not None:
            is_safe = _SAFE_LINK.match(link) or unquote(link) in files
            return found[0] if is_safe else f"]\\({escaped(link)}"
        return f"\\{found[0]}" if found["sign"] else found[0]

    return _LIVE.sub(defused, text)


def _listed(result: "Result", cited: Sequence["Citation"], text: str = "") -> list[str]:
    """Return a line for each citation. Those that the text quotes share one for each place."""
    phrases, lines = phrases_of(result), []
    places: dict[str, list[int]] = {}
    for citation in cited:
        place = escaped(origin(citation, result.short_names, phrases))
        mark = "" if citation.verified else f" [{phrases.unverified}]"
        if _is_quoted_in(text, citation):
            places.setdefault(place + mark, []).append(citation.n)
        else:
            lines.append(([citation.n], f"{place}: {_quoted(result, citation)}{mark}"))
    lines = sorted([*lines, *((numbers, place) for place, numbers in places.items())])
    if len(lines) == len(cited):
        return [f"{numbers[0]}. {said}" for numbers, said in lines]
    return [f"- {' '.join(f'[{n}]' for n in numbers)} {said}" for numbers, said in lines]


def _quoted(result: "Result", citation: "Citation") -> str:
    said = escaped(words(citation, result.short_names, phrases_of(result)))
    return f'"{said}"' if is_verbatim(citation) else said


def _is_quoted_in(text: str, citation: "Citation") -> bool:
    """Return whether the text has the very words before the citation's number."""
    said = escaped(one_line(citation.quote)).removeprefix("- ")
    return any(f"{form} [{citation.n}]" in text for form in (said, said.removesuffix(".")))


def _by_file(result: "Result", cited: list["Citation"], phrases: Phrases) -> list[str]:
    """Return a line for each cited file, with its places, and then the failed claims' quotes."""
    files: dict[str, dict[str, list[str]]] = {}
    for citation in cited:
        page = _PAGE.match(citation.location)
        place = page[0] if page else shorten(citation.location, 50)
        source = shortened(citation.source, result.short_names)
        if citation.query:
            source, place = origin(citation, result.short_names, phrases), ""
        files.setdefault(source, {}).setdefault(place, []).append(f"[{citation.n}]")
    lines = []
    for source, places in files.items():
        listed = (" ".join([*markers, escaped(place)]).strip() for place, markers in places.items())
        lines.append(f"- {escaped(one_line(source))}: {'; '.join(listed)}")
    failed = [c for c in result.claims if c.verdict in ("contradicted", "unsupported")]
    doubted = [c for c in cited if any(c.n in claim.citations for claim in failed)]
    lines += [f"\n[{c.n}] {_quoted(result, c)}" for c in doubted]
    return [*lines, "", f"{phrases.quotes_in} [{SOURCES_FILE}]({SOURCES_FILE})."]
