"""This module reads Markdown as it is written, without what rendering would strike or hide."""

import re

from taskmill.documents.extract import Extract
from taskmill.documents.readers import text as prose
from taskmill_planner.evidence.markers import CODE

_CODE_OR_UNSEEN = re.compile(
    rf"{CODE.pattern}|(?P<unseen><!--(?s:.{{0,5000}}?)-->|~~[^\s~][^\n~]*~~ ?"
    r"|<(?P<tag>del|s|strike)>.{0,5000}?</(?P=tag)> ?)",
    re.MULTILINE,
)


def read(text: str) -> Extract:
    return prose.read(_CODE_OR_UNSEEN.sub(lambda found: "" if found["unseen"] else found[0], text))
