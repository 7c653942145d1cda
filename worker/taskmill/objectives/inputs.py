"""This module has the helpers with which the command line and the dashboard take in files."""

import logging

from taskmill.documents.decoding import Unreadable, decode
from taskmill.documents.gathered import MOST_FILES
from taskmill.documents.sources import Upload, is_url
from taskmill_config.errors import UsageError

__all__ = ["MOST_FILES", "Upload", "is_url", "text_of"]

log = logging.getLogger("taskmill")


def text_of(data: bytes, name: object) -> str:
    try:
        text, assumed = decode(data)
    except Unreadable:
        raise UsageError(f"Can't read {name}: it isn't text. Give plain text in UTF-8.") from None
    if assumed:
        log.warning("%s was read as %s. If that is wrong, give it in UTF-8.", name, assumed)
    return text
