"""This module judges whether a tool that raised an error may have done its work all the same."""

import re
from collections.abc import Iterator
from itertools import islice

_MOST_CAUSES = 50
# This is matched against both an error's class name and its message, because each library has its
# own classes, and MCP gives only a message.
_UNANSWERED = re.compile(
    r"time.?d?.?out|deadline|connection(?!.?refused)|disconnect|broken.?pipe|incomplete.?read"
    r"|ReadError|ProtocolError|ChunkedEncoding|SSLError|ServerError|Cancelled"
    r"|(?:error|status|code|http)\W{0,3}5\d\d\b|\b5\d\d\W{1,3}(?:server|internal|bad gate|service)"
    r"|Error executing tool \S+$",  # all that an MCP server says of an error that it didn't expect
    re.IGNORECASE,
)


def may_have_acted(error: BaseException) -> bool:
    """Return True if the error means a lost answer or a broken service, and False for a refusal."""
    return any(
        isinstance(cause, TimeoutError)
        or _UNANSWERED.search(type(cause).__name__)
        or _UNANSWERED.search(str(cause))
        for cause in islice(_causes(error), _MOST_CAUSES)
    )


def _causes(error: BaseException) -> Iterator[BaseException]:
    yield error
    grouped = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for cause in filter(None, (*grouped, error.__cause__ or error.__context__)):
        yield from _causes(cause)
