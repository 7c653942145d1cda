"""Whether a tool that raised an error may have done its work all the same."""

import re
from collections.abc import Iterator
from itertools import islice

_MOST_CAUSES = 50
# In an error's class or its words, as each library has its own, and MCP gives only words.
_UNANSWERED = re.compile(
    r"time.?d?.?out|deadline|connection(?!.?refused)|disconnect|broken.?pipe|incomplete.?read"
    r"|ReadError|ProtocolError|ChunkedEncoding|SSLError|ServerError|Cancelled"
    r"|(?:error|status|code|http)\W{0,3}5\d\d\b|\b5\d\d\W{1,3}(?:server|internal|bad gate|service)"
    r"|Error executing tool \S+$",  # all that an MCP server says of an error that it didn't expect
    re.IGNORECASE,
)


def may_have_acted(error: BaseException) -> bool:
    """True if it lost an answer, or the service behind it broke down. False if it said no."""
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
