"""What the command line and the dashboard need in order to take in a user's bytes."""

from taskmill.documents.decoding import Unreadable, decode
from taskmill.documents.sources import Upload, is_url
from taskmill_config.errors import UsageError

__all__ = ["Upload", "is_url", "text_of"]


def text_of(data: bytes, name: object) -> str:
    try:
        return decode(data)
    except Unreadable as problem:
        raise UsageError(f"Can't read {name}: {problem}. Give plain text in UTF-8.") from None
