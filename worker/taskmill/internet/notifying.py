"""This module sends a notification through Apprise.

A target's URL holds secrets, so no part of it is returned or logged.
"""

import logging
import re
from typing import Any
from urllib.parse import unquote

from taskmill_config.errors import SetupError
from taskmill_config.settings import Settings
from taskmill_planner.text.strings import one_line, visible

_TIMEOUT_S = 60
_SHORTEST_SECRET = 4
_MOST_PARTS = 10
# Chat services read these as mentions of people. A zero-width space keeps them plain text.
_MENTION = re.compile(r"(?<![\w.+-])@(?=\w)|<(?=[!@#])")


def require_usable_targets(settings: Settings) -> None:
    for name, url in settings.notify.items():
        if not _service(url.get_secret_value()):
            mend = "Write it as Apprise's documentation says, such as mailto://USER:PASSWORD@HOST."
            raise SetupError(f"The URL of the target {name} can't be read. {mend}")


def send(url: str, title: str, body: str) -> str | None:
    """Send a message, and return None if it was delivered, or else the reason why not.

    A message that is too long for its service is split, and shortened if it needs many parts.
    """
    service = _service(url)
    text = _MENTION.sub(lambda sign: f"{sign[0]}\u200b", visible(body))
    for target in service:
        text = _within(text, _MOST_PARTS * target.body_maxlen)
    options = {"body_format": "text", "interpret_escapes": False, "timeout": _TIMEOUT_S}
    with service.notify(text, title, log_level=logging.WARNING, **options) as result:
        if result:
            return None
        why = " ".join(dict.fromkeys(entry.message for entry in result.logs()))
    for piece in sorted(re.split(r"[/:@?&=]", url.partition("://")[2]), key=len, reverse=True):
        if len(piece) >= _SHORTEST_SECRET:
            why = why.replace(piece, "…").replace(unquote(piece), "…")
    return one_line(why)[:300] or "It didn't answer."


def last_paragraph(body: str) -> str:
    """Return the end of a notice, which has the command that shows all of it."""
    return body.rpartition("\n\n")[2]


def _within(body: str, characters: int) -> str:
    if not 0 < characters < len(body):
        return body
    end = f"…\n\n{last_paragraph(body)[: characters // 2]}"
    return body[: characters - len(end)] + end


def _service(url: str) -> Any:
    import apprise

    logging.getLogger("apprise").propagate = False
    service = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Taskmill", async_mode=False))
    service.add(url)
    for target in service:
        if "overflow=" not in url:
            target.overflow_mode = apprise.OverflowMode.SPLIT
    return service
