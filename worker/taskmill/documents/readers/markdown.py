"""This module reads Markdown as it is written, without what rendering would strike or hide."""

import re

from taskmill.documents.extract import Extract
from taskmill.documents.readers import text as prose
from taskmill_planner.evidence.markers import CODE

_CODE_OR_UNSEEN = re.compile(
    rf"{CODE.pattern}|(?P<unseen><!--(?s:.{{0,5000}}?)-->|~~[^\s~][^\n~]*~~ ?"
    r"|<(?P<tag>del|s|strike)>.{0,5000}?</(?P=tag)> ?)"
    r"|(?P<styled><(?P<name>span|font|div|p) [^<>]{1,500}>[^<>]{1,5000}</(?P=name)>)",
    re.MULTILINE,
)


def read(text: str) -> Extract:
    has_a_ground = bool(re.search("background|bgcolor", text))

    def shown(found: re.Match[str]) -> str:
        is_unseen = found["unseen"] or (found["styled"] and _is_hidden(found[0], has_a_ground))
        return "" if is_unseen else found[0]

    return prose.read(_CODE_OR_UNSEEN.sub(shown, text))


def _is_hidden(element: str, has_a_ground: bool) -> bool:
    """Return whether an element of HTML shows nothing, where a ground may be painted around it."""
    from taskmill.documents.readers import html

    return not html.read(
        f"<div background=any>{element}</div>" if has_a_ground else element
    ).passages
